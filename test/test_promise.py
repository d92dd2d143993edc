"""Nothing that abi/ records is removed or changed, and whatever is new gets recorded.

With --record, as in ./dev record, the tests write what is new, unless something is broken.
"""

import shutil

import pytest

import promise
from jobs import PYTHON_PROGRAMS, ROOT
from marks import need, needs_numpy
from outcomes import success

pytestmark = pytest.mark.plain_only

UNRECORDED = "the interface has grown: run ./dev record, and commit abi/"
BROKEN = "programs that work today would break:\n"


def fortran_sources():
    paths = ("fortran/shmem.f90", "include/shmem.fh")
    return [(ROOT / "generated" / path).read_text() for path in paths]


@pytest.fixture
def check_names(request):
    def check(file, present):
        record = promise.RECORDS / file
        recorded = promise.read_names(record.read_text())
        broken = promise.broken_names(recorded, present)
        assert not broken, BROKEN + "\n".join(broken)
        if request.config.getoption("--record"):
            record.write_text(promise.format_names(present))
        else:
            assert present == recorded, UNRECORDED

    return check


def test_the_abi(isomem, request, tmp_path):
    need("gcc", "abidw", "abidiff")
    record = promise.RECORDS / "libisomem.xml"
    present = promise.describe_abi(isomem.folder("includedir"), tmp_path)
    if changes := promise.abi_changes(record, present, only_breaking=False):
        broken = promise.abi_changes(record, present, only_breaking=True)
        assert not broken, BROKEN + broken
        assert request.config.getoption("--record"), f"{UNRECORDED}\n{changes}"
        shutil.copy(present, record)


def test_the_macros_settings_and_flags(isomem, check_names):
    headers = isomem.folder("includedir")
    check_names("c.txt", promise.c_names(headers, isomem.bin("oshrun")))


def test_the_fortran_names(check_names):
    check_names("fortran.txt", promise.fortran_names(*fortran_sources()))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    procedure shmem_int_put_n32\n", ""),
        ("integer(c_int), value :: pe", "integer(c_short), value :: pe"),
        ("lower", "first_index"),
        ("SHMEM_CMP_EQ = 1", "SHMEM_CMP_EQ = 9"),
    ],
)
def test_a_changed_fortran_module_is_noticed(old, new):
    changed = promise.fortran_names(*(text.replace(old, new) for text in fortran_sources()))
    recorded = promise.read_names((promise.RECORDS / "fortran.txt").read_text())
    assert promise.broken_names(recorded, changed)


@needs_numpy
def test_the_python_names(isomem, check_names):
    lines = success(isomem.python(None, PYTHON_PROGRAMS / "public_names.py"))
    check_names("python.txt", promise.read_names("\n".join(lines)))


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("()", "(a=1)", True),
        ("(a, b)", "(a, b=2, c=3)", True),
        ("(a, *, b=1)", "(a, *, c=2, b=1, **)", True),
        ("(a)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, b)", "(b, a)", False),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a, b)", "(a/, b)", False),
        ("(*, a=1)", "()", False),
        ("= 1", "= 2", False),
        ("(a)", "", False),
        ("", None, False),
    ],
)
def test_a_name_may_only_gain_what_can_be_omitted(old, new, is_kept):
    present = {"other": ""} if new is None else {"name": new}
    assert (promise.broken_names({"name": old}, present) == []) == is_kept


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("} shmemx_init_attr_t;", "int more; } shmemx_init_attr_t;", True),
        ("    int rank;", "int more; int rank;", False),
        ("    int rank;", "long rank;", False),
        ("    int rank;", "int my_rank;", False),
        ("const char *address;", "char *address;", False),
        ("} shmemx_tls_t;", "int more; } shmemx_tls_t;", True),
        ("} shmemx_uniqueid_t;", "int more; } shmemx_uniqueid_t;", False),
        ("typedef int (*shmemx_allgather_t)", "typedef long (*shmemx_allgather_t)", False),
    ],
)
def test_only_a_structure_with_its_size_may_grow(isomem, tmp_path, old, new, is_kept):
    need("gcc", "abidw", "abidiff")
    functions = [each for each in promise.FUNCTIONS if each.name == "shmemx_init_attr"]
    changed = shutil.copytree(isomem.folder("includedir"), tmp_path / "changed")
    header = changed / "shmemx.h"
    header.write_text(header.read_text().replace(old, new))
    before = promise.describe_abi(isomem.folder("includedir"), tmp_path, functions)
    after = promise.describe_abi(changed, changed, functions)
    assert promise.abi_changes(before, after, only_breaking=False)
    assert (promise.abi_changes(before, after, only_breaking=True) == "") == is_kept


def test_a_lost_function_breaks_the_abi_and_a_new_one_does_not(isomem, tmp_path):
    need("gcc", "abidw", "abidiff")
    (tmp_path / "more").mkdir()
    headers = isomem.folder("includedir")
    fewer = promise.describe_abi(headers, tmp_path, promise.FUNCTIONS[:2])
    more = promise.describe_abi(headers, tmp_path / "more", promise.FUNCTIONS[:3])
    assert promise.abi_changes(fewer, more, only_breaking=False)
    assert promise.abi_changes(fewer, more, only_breaking=True) == ""
    assert promise.FUNCTIONS[2].name in promise.abi_changes(more, fewer, only_breaking=True)
