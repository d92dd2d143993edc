"""oshcc and oshc++: the commands that they run, and the programs that come out."""

import shlex
import shutil

import pytest

from jobs import ROOT, output_of
from marks import need
from outcomes import success

pytestmark = pytest.mark.plain_only

PROGRAMS = ROOT / "test/programs"
CXX_NAMES = ["oshc++", "oshcxx", "oshCC"]


@pytest.fixture(scope="module")
def include(isomem):
    return isomem.folder("includedir").resolve()


@pytest.fixture(scope="module")
def lib(isomem):
    return isomem.folder("libdir").resolve()


def link_flags(lib):
    return [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lisomem"]


def passed_on(isomem, *arguments):
    """What oshcc gives its compiler."""
    done = isomem.run(None, isomem.bin("oshcc"), *arguments, env={"SHMEM_CC": r"printf %s\0"})
    return done.stdout.split("\0")[:-1]


@pytest.mark.parametrize(
    "arguments",
    [
        "a.c",
        "a.o -o a",
        "-MD a.c",
        "-shared a.o",
        "-x c -",
        "-lmain",
        "a.o -Xlinker -E",
        "-o -c a.c",
    ],
)
def test_link_flags_come_after_the_users(isomem, include, lib, arguments):
    words = arguments.split()
    assert passed_on(isomem, *words) == [f"-I{include}", *words, *link_flags(lib)]


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"a.c {flag}" for flag in ("-c", "-E", "-M", "-MM", "-S", "-fsyntax-only")),
        *("-r a.o", "", "-v", "--version", "-v -I folder", "a.h -o a.h.gch"),
    ],
)
def test_no_link_flags_when_nothing_is_linked(isomem, include, arguments):
    words = arguments.split()
    assert passed_on(isomem, *words) == [f"-I{include}", *words]


def test_arguments_stay_text_when_run_and_when_shown(isomem):
    words = ["-c", "a b.c", "", "*", '-DA="$HOME `id`"', "it's", "two\nlines\n", "back\\n"]
    assert passed_on(isomem, *words)[1:] == words
    shown = output_of(isomem.bin("oshcc"), "-show", *words)
    assert shlex.split(shown)[-len(words) :] == words


@pytest.mark.parametrize("option", ["-show", "-showme", "--showme"])
@pytest.mark.parametrize("name", ["oshcc", *CXX_NAMES])
def test_show_prints_the_whole_command(isomem, include, lib, name, option):
    compiler = shlex.split(isomem.settings["CC" if name == "oshcc" else "CXX"])
    shown = shlex.split(output_of(isomem.bin(name), option))
    macros = output_of(*compiler, "-dM", "-E", "-xc++", "/dev/null")
    is_old = name != "oshcc" and "__cplusplus 201402L" in macros
    assert shown == [*compiler, f"-I{include}", *["-std=gnu++17"] * is_old, *link_flags(lib)]


def test_showme_prints_one_part(isomem, include, lib):
    parts = {
        "compile": [f"-I{include}"],
        "link": link_flags(lib),
        "command": shlex.split(isomem.settings["CC"]),
        "incdirs": [str(include)],
        "libdirs": [str(lib)],
        "libs": ["isomem"],
    }
    for part, expected in parts.items():
        assert shlex.split(output_of(isomem.bin("oshcc"), f"--showme:{part}")) == expected


@pytest.mark.parametrize(
    ("compiler", "flags", "standard"),
    [
        ("clang++", [], 201703),
        ("clang++", ["-std=c++11"], 201103),
        ("clang++ -std=c++14", [], 201402),
        ("clang++ -std=c++20", [], 202002),
    ],
)
def test_cxx_is_new_enough_for_kernels_unless_the_user_says_otherwise(
    isomem, compiler, flags, standard
):
    need(compiler.split()[0])

    def preprocess(*words):
        command = (isomem.bin("oshc++"), *flags, "-dM", "-E", *words, "-x", "c++", "/dev/null")
        return isomem.run(None, *command, env={"SHMEM_CXX": compiler})

    assert f"#define __cplusplus {standard}L" in success(preprocess())
    refused = "need C++17" in preprocess("-include", "isomem/channel.hpp").stderr
    assert refused == (standard < 201703)


@pytest.mark.parametrize("language", ["-x c", "-xc", "-x c-header", "--language=c"])
def test_cxx_compiles_c_when_told_to(isomem, language):
    need("clang++")
    command = (isomem.bin("oshc++"), "-dM", "-E", *language.split(), "/dev/null")
    macros = success(isomem.run(None, *command, env={"SHMEM_CXX": "clang++"}))
    assert any(line.startswith("#define __STDC_VERSION__ ") for line in macros)


def test_a_compiler_command_that_runs_the_wrapper_again_ends(isomem):
    def version(compiler):
        env = {"SHMEM_CXX": compiler}
        return isomem.run(None, "./oshc++", "--version", env=env, cwd=isomem.folder("bindir"))

    assert success(version("env ./oshc++")) == success(version(None))
    assert "SHMEM_CXX names this wrapper itself" in version(" ./oshc++").stderr


def test_each_language_has_its_own_setting_and_a_blank_one_is_unset(isomem):
    def compiler(name, **env):
        return isomem.run(None, isomem.bin(name), "--showme:command", env=env).stdout.strip()

    assert compiler("oshcc", SHMEM_CC="one", SHMEM_CXX="two") == "one"
    assert compiler("oshCC", SHMEM_CC="one", SHMEM_CXX="two") == "two"
    assert compiler("oshcc", SHMEM_CC=" ") == isomem.settings["CC"]


@pytest.mark.parametrize(
    ("compiler", "argument", "status", "cure"),
    [
        ("no-such-compiler -O2", "a.c", 127, '"no-such-compiler"; install it, or set SHMEM_CC'),
        ("./oshcc", "a.c", 1, "SHMEM_CC names this wrapper itself"),
        (None, "--showme:everything", 2, "give compile, link"),
    ],
)
def test_bad_input_gets_one_line(isomem, compiler, argument, status, cure):
    wrapper = isomem.bin("oshcc")
    done = isomem.run(None, wrapper, argument, env={"SHMEM_CC": compiler}, cwd=wrapper.parent)
    [line] = done.stderr.splitlines()
    assert done.returncode == status
    assert line.startswith("oshcc: ")
    assert cure in line


def test_the_compilers_status_is_the_wrappers(isomem, tmp_path):
    (tmp_path / "bad.c").write_text("#error on purpose\n")
    done = isomem.run(None, isomem.bin("oshcc"), "bad.c", cwd=tmp_path)
    assert done.returncode == 1
    assert "on purpose" in done.stderr


def test_oshfort_says_when_the_module_was_left_out(isomem, tmp_path):
    shutil.copytree(isomem.folder("bindir"), tmp_path / "bin")
    done = isomem.run(None, tmp_path / "bin/oshfort", "a.f90", env={"SHMEM_FC": "false"})
    assert done.returncode == 1 and "not the module shmem" in done.stderr


def test_cxx_programs_compile_and_link_in_two_steps(isomem, tmp_path):
    (tmp_path / "a.cpp").write_text(
        "#include <shmem.h>\n#include <iostream>\n"
        "int main() { shmem_init(); std::cout << shmem_n_pes() << '\\n'; shmem_finalize(); }\n"
    )
    for step in (["-c", "a.cpp"], ["a.o"]):
        output_of(isomem.bin("oshcxx"), *isomem.flags("CXXFLAGS"), *step, cwd=tmp_path)
    assert isomem.run(2, tmp_path / "a.out", env={"LD_LIBRARY_PATH": None}).stdout == "2\n2\n"


def test_a_shared_module_finds_the_library_by_itself(isomem, tmp_path):
    source = PROGRAMS / "launch_module.c"
    module, host = isomem.compile(source, "-shared", "-fPIC"), tmp_path / "host"
    compiler = shlex.split(isomem.settings["CC"])
    output_of(*compiler, *isomem.flags(), "-DHOST", source, module, "-o", host)
    assert isomem.run(3, host, env={"LD_LIBRARY_PATH": None}).stdout == "3\n" * 3


def test_a_moved_tree_works_through_a_link_and_under_an_awkward_name(isomem, tmp_path):
    moved = tmp_path.resolve() / "it's here, now"
    for folder in map(isomem.folder, ("bindir", "includedir", "libdir")):
        shutil.copytree(folder, moved / folder.relative_to(isomem.prefix), symlinks=True)
    link = tmp_path / "cc"
    link.symlink_to(moved / isomem.bin("oshcc").relative_to(isomem.prefix))
    output_of(link, *isomem.flags(), PROGRAMS / "launch_job.c", cwd=tmp_path)
    assert f"{moved}/" in output_of("ldd", tmp_path / "a.out")
    assert isomem.run(None, tmp_path / "a.out").stdout == "PE 0 of 1\n"
