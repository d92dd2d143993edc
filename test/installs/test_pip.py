"""The other ways of pip, and what it says when something is missing."""

import shutil
import sys

import pytest

from user import AUTOTOOLS

pytestmark = pytest.mark.timeout(1500)


@pytest.mark.parametrize("way", ["folder", "git"])
def test_from_a_checkout(user, way):
    tools, checkout = user.environment(), user.checkout()
    place = "." if way == "folder" else f"git+{checkout.as_uri()}"
    user.do(tools / "pip", "install", place, cwd=checkout)
    shutil.rmtree(checkout)
    user.try_everything(tools, tools / "python")
    user.run_example(tools, "sample_sort.cpp", "oshc++")


def test_an_sdist_is_a_release_tarball_too(user):
    builder, tools = user.environment("builder"), user.environment()
    user.do(builder / "pip", "install", "build")
    checkout = user.checkout()
    user.do(builder / "python", "-m", "build", "--sdist", "--outdir", user.home, checkout)
    shutil.rmtree(checkout)
    [sdist] = user.home.glob("isomem-*.tar.gz")
    user.lack(*AUTOTOOLS)
    user.do(tools / "pip", "install", sdist)
    user.try_everything(tools, tools / "python")

    prefix, _ = user.make_install(user.unpacked(sdist))
    [module] = prefix.glob("lib/python*/*/isomem")
    user.env["PYTHONPATH"] = str(module.parent)
    user.try_everything(prefix / "bin", sys.executable)


def test_the_tarball_installs_for_a_user_and_in_a_target(user):
    tools = user.environment("shared", "--system-site-packages")
    tarball = user.tarball()
    user.lack(*AUTOTOOLS)
    user.do(tools / "pip", "wheel", "--no-deps", tarball)
    [wheel] = user.home.glob("*.whl")

    user.env["PYTHONUSERBASE"] = str(user.home / "local")
    user.do(tools / "pip", "install", "--user", wheel)
    user.try_everything(user.home / "local" / "bin", tools / "python")
    shutil.rmtree(user.home / "local")

    user.env["PYTHONPATH"] = str(user.home / "target")
    user.do(tools / "pip", "install", "--target", "target", wheel)
    user.try_everything(user.home / "target" / "bin", tools / "python")


@pytest.mark.parametrize(
    ("missing", "cure"),
    [
        (["make"], "install make"),
        (["gcc", "cc", "clang"], "install gcc"),
        (["g++", "c++", "clang++"], "install g++"),
        (["autoreconf", "libtoolize"], "install autoconf libtool;"),
    ],
)
def test_a_missing_tool_is_named(user, missing, cure):
    tools, checkout = user.environment(), user.checkout()
    user.lack(*missing)
    assert cure in user.failure_of(tools / "pip", "install", checkout)


def test_missing_openssl_headers_are_named(user):
    user.env["CONFIGURE_FLAGS"] = "ac_cv_header_openssl_ssl_h=no"
    said = user.failure_of(user.environment() / "pip", "install", user.checkout())
    assert "install libssl-dev" in said


def test_an_editable_install_is_refused(user):
    said = user.failure_of(user.environment() / "pip", "install", "--editable", user.checkout())
    assert "without --editable" in said
