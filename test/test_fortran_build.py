"""The Fortran module lacks nothing of the C interface, and programs can be built with it."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from jobs import ROOT, output_of, symbols
from marks import need, need_fortran
from outcomes import success

pytestmark = pytest.mark.plain_only

# Fortran ignores case, and a name begins with a letter.
RENAMED = {
    "shmem_signal_set": "shmem_signal_set_f",
    "shmem_signal_add": "shmem_signal_add_f",
    "_my_pe": "my_pe",
    "_num_pes": "num_pes",
}
# Valid in both source forms, and with a unit for each binding.
BOTH_BINDINGS = """\
      program both
      use shmem
      integer, save :: word
      call shmem_init()
      call shmem_put(word, 5, 1, 1 - shmem_my_pe())
      call old(word)
      call shmem_finalize()
      end
      subroutine old(word)
      include 'shmem.fh'
      integer word
      call shmem_barrier_all()
      print '(i0, 1x, a)', word, trim(SHMEM_VENDOR_STRING)
      end
"""


@pytest.fixture(scope="module", autouse=True)
def _need_fortran(isomem):
    need_fortran(isomem)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "both.f90").write_text(BOTH_BINDINGS)
    return tmp_path / "both.f90"


def assert_runs(isomem, program):
    assert success(isomem.run(2, program, env={"LD_LIBRARY_PATH": None})) == ["5 Isomem"] * 2


def write_program(path, *lines):
    head = ("use, intrinsic :: iso_c_binding", "use shmem", "implicit none")
    path.write_text("\n".join([*head, *lines, "end", ""]))
    return path


def test_every_exported_function_is_in_the_module(isomem, tmp_path):
    exported = symbols(isomem.folder("libdir") / "libisomem.so", "--defined-only")
    twins = {f"p{name}" for name in exported}
    wanted = {name for name in exported - twins - {"isomem_refuse"} if not name.endswith("_")}
    assert len(wanted) > 2000
    uses = (f"address = c_funloc({RENAMED.get(name, name)})" for name in sorted(wanted))
    path = write_program(tmp_path / "all.f90", "type(c_funptr), volatile :: address", *uses)
    assert wanted - symbols(isomem.compile(path, "-O0"), "--undefined-only") == set()


def preprocessed_header(isomem, option):
    return output_of(isomem.bin("oshcc"), "-E", option, isomem.folder("includedir") / "shmemx.h")


def test_constants_and_structures_are_those_of_the_headers(isomem, tmp_path):
    """A C and a Fortran program print the bytes of each constant and the place of each member."""
    macros = re.findall(r"#define (SHMEMX?_\w+) (.*)", preprocessed_header(isomem, "-dM"))
    header = preprocessed_header(isomem, "-P")
    structures = re.findall(r"typedef struct \{([^}]*)\} (shmemx?_\w+);", header)
    assert len(macros) > 80
    assert len(structures) >= 5

    c, declared, fortran = [], [], []
    for name, value in macros:
        if value.startswith('"'):
            c.append(f"puts({name});")
            fortran.append(f"print '(a)', {name}")
            continue
        is_structure = value.startswith("{")
        c_type = name.replace("INITIALIZER", "t").lower() if is_structure else f"__typeof__({name})"
        c.append(f'{{ static {c_type} value = {name}; show("{name}", &value, sizeof value); }}')
        fortran.append(f"print '(a, *(1x, i0))', '{name}', &\ntransfer({name}, [0])")
    for body, name in structures:
        declared.append(f"type({name}), target :: a_{name}")
        c.append(f'printf("{name} %zu\\n", sizeof({name}));')
        fortran.append(f"print '(a, 1x, i0)', '{name}', c_sizeof(a_{name})")
        for member in re.findall(r"(\w+)(?:\[\d+\])*;", body):
            facts = f"offsetof({name}, {member}), sizeof(({name}*)0)->{member}"
            c.append(f'printf("{member} %zu %zu\\n", {facts});')
            fortran.append(
                f"print '(a, 2(1x, i0))', '{member}', &\n"
                f"loc(a_{name}%{member}) - loc(a_{name}), &\nsizeof(a_{name}%{member})"
            )
    others = set(re.findall(r"\bshmemx?_\w+_t\b", header))
    (tmp_path / "types.f90").write_text(
        "".join(f"use shmem, only: {name}\n" for name in others) + "end\n"
    )
    output_of(isomem.bin("oshfort"), "-fsyntax-only", tmp_path / "types.f90")

    (tmp_path / "facts.c").write_text(
        "#include <shmemx.h>\n#include <stdio.h>\n#include <string.h>\n"
        "static void show(const char* name, const void* value, size_t size) {\n"
        '  printf("%s", name);\n'
        "  for (int word, *at = (int*)value; size; size -= sizeof word) {\n"
        '    memcpy(&word, at++, sizeof word); printf(" %d", word);\n  }\n  puts("");\n}\n'
        "int main(void) {\n" + "\n".join(c) + "\n}\n"
    )
    in_fortran = isomem.compile(write_program(tmp_path / "facts.f90", *declared, *fortran), "-O0")
    assert output_of(in_fortran) == output_of(isomem.compile(tmp_path / "facts.c"))


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("call shmem_put(numbers, reals, 2, 0)", "no specific subroutine"),
        ("call shmem_put(numbers, numbers, 2.0, 0)", "no specific subroutine"),
        ("call shmem_put(SHMEM_TEAM_WORLD, numbers, numbers, 2, 0)", "no specific subroutine"),
        ("call shmem_int_put_nbi(numbers, numbers([2, 1]), 2, 0)", "no specific subroutine"),
        (
            "call shmemx_put_on_stream(numbers, 2 * numbers, 2, 0, shmemx_stream_t())",
            "no specific subroutine",
        ),
        (
            "type(shmemx_memory_t) memory; print *, shmemx_memory_register((numbers), 8, memory)",
            "no specific function",
        ),
        ("print *, SHMEM_TEAM_WORLD == SHMEM_CTX_DEFAULT", "Operands of comparison"),
    ],
)
def test_the_compiler_refuses(isomem, tmp_path, statement, complaint):
    path = write_program(tmp_path / "bad.f90", "integer numbers(2)", "real reals(2)", statement)
    done = isomem.run(None, isomem.bin("oshfort"), "-fsyntax-only", path, env={"LC_ALL": "C"})
    assert done.returncode != 0
    assert complaint in done.stderr


@pytest.mark.parametrize(
    "form", ["-ffixed-form", "-ffixed-form -ffixed-line-length-none", "-ffree-form"]
)
def test_the_include_file_is_standard_in_each_form(isomem, tmp_path, form):
    (tmp_path / "a.f").write_text("      include 'shmem.fh'\n      end\n")
    flags = ("-std=f95", "-Wall", "-Werror", "-fsyntax-only", *form.split())
    output_of(isomem.bin("oshfort"), *flags, tmp_path / "a.f")


def test_the_include_file_refuses_default_integers_of_64_bits(isomem, tmp_path):
    def check(name):
        (tmp_path / "a.f").write_text(f"      include '{name}'\n      end\n")
        flags = ("-fdefault-integer-8", "-w", "-fsyntax-only")
        return isomem.run(None, isomem.bin("oshfort"), *flags, tmp_path / "a.f")

    refused = check("shmem.fh")
    assert refused.returncode != 0
    assert "needs_32_bit_integers" in refused.stderr
    assert check("shmem_constants.fh").returncode == 0


def test_the_library_needs_no_fortran_run_time(isomem):
    assert (
        "fortran"
        not in output_of("objdump", "-p", isomem.folder("libdir") / "libisomem.so").partition(
            "Dynamic"
        )[2]
    )


def test_only_gnu_fortran_gets_its_flags(isomem):
    def flags(compiler):
        done = isomem.run(
            None, isomem.bin("oshfort"), "--showme:compile", env={"SHMEM_FC": compiler}
        )
        return shlex.split(done.stdout)[1:]

    assert flags(None) == ["-fcray-pointer", "-fallow-argument-mismatch"]
    assert flags("true") == flags(str(isomem.bin("oshfort"))) == []


def test_a_moved_tree_builds_a_program(isomem, source, tmp_path):
    moved = tmp_path.resolve() / "it's here, now"
    for folder in map(isomem.folder, ("bindir", "includedir", "libdir")):
        shutil.copytree(folder, moved / folder.relative_to(isomem.prefix), symlinks=True)
    wrapper = moved / isomem.bin("oshfort").relative_to(isomem.prefix)
    for step in (["-std=f2008", "-c", source], ["both.o"]):
        output_of(wrapper, *isomem.flags("FORTRAN_TEST_FLAGS"), *step, cwd=tmp_path)
    assert f"{moved}/" in output_of("ldd", tmp_path / "a.out")
    assert_runs(isomem, tmp_path / "a.out")


def test_pkg_config_builds_a_program(isomem, source, tmp_path):
    env = {**os.environ, "PKG_CONFIG_PATH": str(isomem.folder("libdir") / "pkgconfig")}
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "isomem-fortran", env=env))
    compiler = [*shlex.split(isomem.settings["FC"]), *isomem.flags("FORTRAN_TEST_FLAGS")]
    output_of(*compiler, source, *flags, cwd=tmp_path)
    assert_runs(isomem, tmp_path / "a.out")


def test_cmake_builds_a_program(isomem, source, tmp_path):
    need("cmake")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(both Fortran)
        find_package(isomem REQUIRED)
        add_executable(both {source.name})
        target_link_libraries(both isomem::fortran)
    """)
    flags = shlex.join(isomem.flags("FORTRAN_TEST_FLAGS"))
    env = {**os.environ, "FC": isomem.settings["FC"], "FFLAGS": flags}
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={isomem.prefix}", cwd=tmp_path, env=env)
    output_of("cmake", "--build", tmp_path / "build")
    assert_runs(isomem, tmp_path / "build" / "both")


@pytest.mark.full_only
def test_configure_says_why_there_is_no_module(isomem, tmp_path):
    if (ROOT / "config.status").exists():
        pytest.skip("the source tree is configured, so no other folder can be")

    def configure(*options):
        command = [ROOT / "configure", "--config-cache", "--disable-tests", "FC=false", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    reason = "false cannot build it; set FC to gfortran 12"
    assert re.search(rf"Fortran module +no \({reason}", configure().stdout)
    output_of("make", "bin/oshfort", cwd=tmp_path)
    assert output_of(tmp_path / "bin" / "oshfort", "--showme:libs") == "isomem\n"
    required = configure("--with-fortran")
    assert required.returncode != 0
    assert reason in required.stderr
