"""The installed headers suit every compiler and language that programs use."""

import subprocess

import pytest

from marks import need

pytestmark = pytest.mark.plain_only

HEADERS = ("shmem.h", "shmemx.h", "pshmem.h", "pshmemx.h", "mpp/shmem.h", "mpp/shmemx.h")
DIALECTS = [
    (compiler, standard)
    for compiler in ("gcc", "clang")
    for standard in ("c99", "c11", "c++11", "c++20")
]
DEPRECATED_CALLS = """
    #include <shmem.h>
    long old(long* word) { start_pes(0); return (shmem_swap)(word, 1, _my_pe()); }
"""


@pytest.fixture(params=DIALECTS, ids="-".join)
def complaints(request, isomem):
    """What a strict compiler says about a source, which is nothing if it accepts it."""
    compiler, standard = request.param
    need(compiler)
    command = [compiler, f"-std={standard}", "-x", "c++" if "++" in standard else "c"]
    command += ["-Wall", "-Wextra", "-Wundef", "-pedantic", "-Werror", "-fsyntax-only"]
    command += ["-I", isomem.folder("includedir"), "-"]

    def compile_source(source):
        done = subprocess.run(command, input=source + "\n", capture_output=True, text=True)
        assert (done.returncode == 0) == (done.stderr == "")
        return done.stderr

    return compile_source


def test_each_header_stands_alone_and_may_be_included_twice(complaints):
    for header in HEADERS:
        source = f"#include <{header}>\n" * 2 + "int pe(void) { return shmem_my_pe(); }\n"
        assert complaints(source) == "", header


def test_the_names_of_complex_h_stay_free(complaints):
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    assert complaints(source + "int I, complex;\nenum { creal, conj };\n") == ""


def test_the_preprocessor_can_test_the_version(complaints):
    source = """
        #include <shmem.h>
        #if SHMEM_MAJOR_VERSION != 1 || SHMEM_MINOR_VERSION != 6
        #error wrong version
        #endif
        #if _SHMEM_MAJOR_VERSION != 1 || _SHMEM_MINOR_VERSION != 6
        #error wrong version under the old names
        #endif
    """
    assert complaints(source) == ""


def test_deprecated_routines_warn_only_on_request(complaints):
    assert complaints(DEPRECATED_CALLS) == ""
    warned = complaints("#define ISOMEM_WARN_DEPRECATED\n" + DEPRECATED_CALLS)
    assert "is deprecated: use shmem_init" in warned


def test_asking_for_deprecation_warnings_spares_a_modern_program(complaints):
    source = "#define ISOMEM_WARN_DEPRECATED\n#include <shmemx.h>\n#include <pshmemx.h>\n"
    assert complaints(source) == ""
