"""The release tarball and the wheel each work alone, far from the checkout."""

import email
import platform
import shutil
import zipfile

import pytest

from user import AUTOTOOLS

pytestmark = pytest.mark.timeout(1500)


def contents(folder):
    files = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in files}


def test_the_tarball_needs_neither_python_nor_autotools(user):
    source = user.unpacked(user.tarball())
    user.lack("python*", *AUTOTOOLS)
    prefix, said = user.make_install(source)
    assert "no (Python 3.10 or later was not found" in said
    assert list(prefix.rglob("*.py")) == []
    user.try_everything(prefix / "bin")


def test_a_wheel_gives_everything_and_takes_it_away_again(isomem, user):
    tools, checkout = user.environment(), user.checkout()
    before = contents(checkout)
    user.do(tools / "pip", "wheel", "--no-deps", checkout)
    assert contents(checkout) == before
    shutil.rmtree(checkout)

    release = f"isomem-{isomem.settings['VERSION']}"
    wheel = user.home / f"{release}-py3-none-linux_{platform.machine()}.whl"
    with zipfile.ZipFile(wheel) as opened:
        assert b"Root-Is-Purelib: false" in opened.read(f"{release}.dist-info/WHEEL")
        assert f"{release}.dist-info/licenses/LICENSE" in opened.namelist()
        metadata = email.message_from_bytes(opened.read(f"{release}.dist-info/METADATA"))
    assert metadata["License-Expression"] == "BSD-3-Clause"

    user.do(tools / "pip", "install", "--no-compile", wheel)
    user.try_everything(tools, tools / "python")
    assert (tools.parent / "share" / "man" / "man3" / "shmem_init.3").exists()
    for name in ("oshc++", "oshcxx", "oshCC"):
        assert "++ " in user.do(tools / name, "--showme")
    looped = user.failure_of("env", "-C", tools, "SHMEM_CC=./oshcc", "./oshcc", "x.c")
    assert "names this wrapper itself" in looped
    looped = user.failure_of("env", "-C", tools, "SHMEM_FC=./oshfort", "./oshfort", "x.f90")
    assert "names this wrapper itself" in looped

    # Like this pip hides the environment's packages while it builds one that needs oshcc.
    (user.home / "sitecustomize.py").write_text(
        "import sys\nsys.path[:] = [each for each in sys.path if 'site-packages' not in each]\n"
    )
    (user.home / "linked").symlink_to(tools / "oshcc")
    assert "-lisomem" in user.do("env", f"PYTHONPATH={user.home}", "./linked", "--showme")

    user.do(tools / "pip", "uninstall", "--yes", "isomem")
    left = [path for path in tools.parent.rglob("*") if path.is_file()]
    assert [path for path in left if "isomem" in str(path.relative_to(tools.parent))] == []
    assert list(tools.glob("osh*")) == []
