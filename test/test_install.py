"""The installed tree: what the library exports, its packages and manual, and its removal."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from bindings.api import FAMILIES, fortran14
from jobs import ROOT, output_of
from marks import need
from outcomes import success

pytestmark = pytest.mark.plain_only

API = {function.name for family in FAMILIES for function in family.functions()}
ENTRIES = API | {function.name for function in fortran14.FAMILY.functions()}
RING = ROOT / "test" / "programs" / "install_ring.c"
RING_OUTPUT = ["0 got 101", "1 got 100"]


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]


def run_ring(isomem, program):
    return success(isomem.run(2, program, env={"LD_LIBRARY_PATH": None}))


@pytest.fixture(scope="module")
def library(isomem):
    return isomem.folder("libdir") / "libisomem.so"


@pytest.fixture(scope="module")
def exports(library):
    """The kind that nm gives each exported name."""
    rows = map(str.split, output_of("nm", "--dynamic", "--defined-only", library).splitlines())
    return {name.partition("@")[0]: kind for _, kind, name in rows if kind != "A"}


def test_the_exports_are_the_api_and_its_twins(exports):
    assert set(exports) == ENTRIES | {f"p{name}" for name in ENTRIES} | {"isomem_refuse"}


def test_a_profiler_may_replace_every_plain_name(exports):
    assert {(exports[name], exports[f"p{name}"]) for name in ENTRIES} == {("W", "T")}


def test_the_library_is_versioned_and_stays_loaded(library):
    dynamic = output_of("readelf", "--dynamic", library)
    assert "[libisomem.so.1]" in dynamic
    assert "NODELETE" in dynamic
    assert " shmem_init@@ISOMEM_1.0\n" in output_of("nm", "-D", "--with-symbol-versions", library)


def test_only_the_shared_library_is_installed(library):
    names = {path.name for path in library.parent.glob("lib*")} - {"libisomem_fortran.a"}
    assert names == {"libisomem.so", "libisomem.so.1", library.resolve().name}


@pytest.mark.parametrize("program", ["oshrun", "oshinfo"])
def test_the_programs_do_not_load_the_library(isomem, program):
    assert "libisomem" not in output_of("readelf", "--dynamic", isomem.bin(program))


def test_every_function_has_a_manual_page(isomem):
    manual = isomem.folder("mandir")
    for name in API:
        page = (manual / "man3" / f"{name}.3").read_text()
        if link := re.fullmatch(r"\.so (\S+)\n", page):
            page = (manual / link[1]).read_text()
        assert ".SH DESCRIPTION" in page, name


def test_every_program_and_the_settings_have_a_manual_page(isomem):
    manual = isomem.folder("mandir")
    programs = {path.name for path in isomem.folder("bindir").iterdir()}
    assert programs == {"oshcc", "oshc++", "oshcxx", "oshCC", "oshfort", "oshrun", "oshinfo"}
    assert programs == {path.stem for path in (manual / "man1").iterdir()}
    assert "SHMEM_SYMMETRIC_SIZE" in (manual / "man7" / "isomem.7").read_text()


def test_the_html_reference_builds_without_a_warning(isomem):
    need("doxygen")
    isomem.make("doc")
    assert "shmem_long_put" in (isomem.build / "html" / "shmem_8h.html").read_text()


def test_pkg_config_gives_a_program_that_runs(isomem, tmp_path):
    need("pkg-config")
    env = {**os.environ, "PKG_CONFIG_PATH": str(isomem.folder("libdir") / "pkgconfig")}
    version = output_of("pkg-config", "--modversion", "isomem", env=env)
    assert version.strip() == isomem.settings["VERSION"]
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", "isomem", env=env))
    compiler = shlex.split(isomem.settings["CC"])
    output_of(*compiler, *isomem.flags(), RING, "-o", tmp_path / "ring", *flags)
    assert run_ring(isomem, tmp_path / "ring") == RING_OUTPUT


def configure_with_cmake(isomem, folder, version):
    need("cmake")
    shutil.copy(RING, folder / "ring.c")
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(ring C)
        find_package(isomem {version} REQUIRED)
        add_executable(ring ring.c)
        target_link_libraries(ring isomem::isomem)
        install(TARGETS ring DESTINATION bin)
    """)
    env = {**os.environ, "CC": isomem.settings["CC"], "CFLAGS": shlex.join(isomem.flags())}
    command = ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={isomem.prefix}"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_cmake_gives_a_program_that_runs_after_its_own_install(isomem, tmp_path):
    configured = configure_with_cmake(isomem, tmp_path, isomem.settings["VERSION"])
    assert configured.returncode == 0, configured.stderr
    output_of("cmake", "--build", tmp_path / "build")
    output_of("cmake", "--install", tmp_path / "build", "--prefix", tmp_path)
    assert run_ring(isomem, tmp_path / "bin" / "ring") == RING_OUTPUT


def test_cmake_refuses_a_request_for_a_later_version(isomem, tmp_path):
    configured = configure_with_cmake(isomem, tmp_path, "999")
    assert configured.returncode != 0
    assert f"version: {isomem.settings['VERSION']}" in configured.stderr


def test_a_profiler_sees_the_programs_calls_and_none_of_the_librarys(isomem):
    program = isomem.compile(RING, RING.with_name("install_profiler.c"))
    assert run_ring(isomem, program) == [*RING_OUTPUT, *["puts: 1, barriers: 1"] * 2]


def test_uninstall_leaves_nothing_of_two_installs(isomem, tmp_path):
    stage = tmp_path / "stage"
    for _ in range(2):
        isomem.make("install", f"DESTDIR={stage}")
    assert len(files_under(stage)) > len(API)
    isomem.make("uninstall", f"DESTDIR={stage}")
    assert files_under(stage) == []


def test_no_kernel_fuses_a_multiplication_with_an_addition(isomem):
    """That would make a result depend on the CPU, which no test on one machine can see."""
    code = output_of("objdump", "-d", isomem.folder("libdir") / "libisomem.so")
    assert "ret" in code
    assert re.findall(r"\bvfn?m(?:add|sub)\w+", code) == []
