"""Fills a wheel from `make install` and an sdist from `make distdir`, in a copy of the sources."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The folder among the packages that serves as the prefix. See wheel_wrapper.in.
NATIVE = "isomem_native"
# These need no other file, so they go among the scripts as they are.
PROGRAMS = ("oshrun", "oshinfo")

SOURCES = (
    *("*.am", "*.md", "configure.ac", "autogen.sh", "dev", "pyproject.toml", "LICENSE", ".clang-*"),
    *("bench", "bindings", "docs", "examples", "include", "man", "packaging", "src", "test"),
)
# What autogen.sh makes. Only a release's are used, since a checkout's may be out of date.
PREPARED = ("configure", "*.in", "aclocal.m4", "build-aux", "m4", "generated")
LEFT_BY_BUILDS = shutil.ignore_patterns(
    "*.o", "*.lo", "*.la", "*.mod", ".deps", ".libs", ".dirstamp", "__pycache__", "bin"
)


def refuse(reason: str) -> NoReturn:
    sys.exit(f"Isomem cannot be built: {reason}")


def require(what: str, variable: str, names: tuple[str, ...]) -> None:
    chosen = shlex.split(os.environ.get(variable, ""))[:1]
    if chosen and not shutil.which(chosen[0]):
        refuse(f"{variable} names {chosen[0]}, which was not found; correct it or unset it")
    if not chosen and not any(map(shutil.which, names)):
        refuse(f"{what} was not found; install {names[0]}")


def copy_sources(root: Path, copy: Path, patterns: tuple[str, ...]) -> None:
    copy.mkdir()
    for path in {path for pattern in patterns for path in root.glob(pattern)}:
        if path.is_dir():
            shutil.copytree(path, copy / path.name, ignore=LEFT_BY_BUILDS)
        else:
            shutil.copy(path, copy)
    # With equal times, make finds nothing to generate again.
    then = time.time() - 10
    for path in copy.rglob("*"):
        path.chmod(path.stat().st_mode | 0o200)
        os.utime(path, (then, then))


def job_count() -> int:
    """A compiler takes up to 1 GiB, and more of them than there are files gain nothing."""
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    return max(1, min(len(os.sched_getaffinity(0)), gibibytes, 16))


def files_in(folder: Path) -> dict[str, str]:
    """Maps each file to its name in the archive. The installer makes its own byte code."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path): str(path.relative_to(folder)) for path in files}


def replace_library_links(lib: Path) -> None:
    """A wheel holds no links. The linker reads libisomem.so as a script that names the library."""
    (lib / "libisomem.so").unlink()
    (lib / "libisomem.so.1").resolve().replace(lib / "libisomem.so.1")
    (lib / "libisomem.so").write_text("INPUT(libisomem.so.1)\n")


class Autotools(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            refuse("the module needs the compiled library, so install it without --editable")
        if sys.platform != "linux":
            refuse("it runs on 64-bit Linux only")
        require("GNU make", "MAKE", ("make",))
        require("a C compiler", "CC", ("gcc", "cc", "clang"))
        require("a C++ compiler", "CXX", ("g++", "c++", "clang++"))
        # If the build fails, this goes when the interpreter ends.
        self._scratch = tempfile.TemporaryDirectory(prefix="isomem-")
        self._build = self._configure()
        if self.target_name == "sdist":
            self._fill_sdist(build_data)
        else:
            self._fill_wheel(build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _run(self, folder: Path, *command: str | Path) -> None:
        """An installer shows the output only on failure, and the cause is in its last lines."""
        # make cannot take a path with a space, which the interpreter's may have.
        python = Path(self._scratch.name) / "python"
        python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        python.chmod(0o755)
        env = os.environ | {"PYTHON": str(python), "MAKEFLAGS": ""}
        if subprocess.run(command, cwd=folder, env=env).returncode != 0:
            refuse(f"{Path(command[0]).name} failed, for the reason above")

    def _make(self, *arguments: str) -> None:
        make = shlex.split(os.environ.get("MAKE") or "make")
        self._run(self._build, *make, "--silent", f"-j{job_count()}", *arguments)

    def _configure(self) -> Path:
        root, source = Path(self.root), Path(self._scratch.name) / "source"
        released = (root / "generated" / "released").exists()
        copy_sources(root, source, SOURCES + PREPARED if released else SOURCES)
        if not released:
            self._run(source, "sh", "autogen.sh")
        build = source / "build" / "python"
        build.mkdir(parents=True)
        options = [f"{name}=-O2 {os.environ.get(name, '')}" for name in ("CFLAGS", "CXXFLAGS")]
        options += shlex.split(os.environ.get("CONFIGURE_FLAGS", ""))
        options += ["--disable-tests", f"--prefix=/site/{NATIVE}", "--with-pythondir=/site"]
        options += ["--libdir=${prefix}/lib", "--mandir=/data/share/man"]
        self._run(build, "../../configure", *options)
        return build

    def _fill_sdist(self, build_data: dict[str, Any]) -> None:
        self._make("distdir", "distdir=release")
        build_data["force_include"] = files_in(self._build / "release")

    def _fill_wheel(self, build_data: dict[str, Any]) -> None:
        stage = self._build / "stage"
        self._make("install", f"DESTDIR={stage}")
        native, scripts = stage / "site" / NATIVE, stage / "scripts"
        scripts.mkdir()
        replace_library_links(native / "lib")
        for name in PROGRAMS:
            (native / "bin" / name).rename(scripts / name)
        template = (Path(self.root) / "packaging" / "wheel_wrapper.in").read_text()
        template = template.replace("@VERSION@", self.metadata.version).replace("@NATIVE@", NATIVE)
        for wrapper in (native / "bin").iterdir():
            (scripts / wrapper.name).write_text(template.replace("@NAME@", wrapper.name))
            (scripts / wrapper.name).chmod(0o755)
        build_data["shared_scripts"] = files_in(scripts)
        build_data["shared_data"] = files_in(stage / "data")
        build_data["force_include"] = files_in(stage / "site")
        # The module uses ctypes, so any Python will do, but only on this platform.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(tag=f"py3-none-{platform}", pure_python=False)
