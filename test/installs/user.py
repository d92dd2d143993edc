"""Someone who installs Isomem in a folder of their own, and tries its examples there."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from fnmatch import fnmatch
from pathlib import Path

from jobs import ROOT, output_of
from outcomes import success

AUTOTOOLS = ("auto*", "aclocal*", "libtool*", "m4", "perl*")


class User:
    def __init__(self, isomem, home):
        self._isomem = isomem
        self.home = home
        # With the options of the build under test, ccache has the objects already.
        self.options = [f"{name}={isomem.settings[name]}" for name in ("CFLAGS", "CXXFLAGS")]
        self.options += ["--enable-werror"] * ("-Werror" in isomem.settings["WARNINGS"])
        self.env = os.environ | {"CONFIGURE_FLAGS": shlex.join(self.options)}
        for name in ("PYTHONPATH", "LD_LIBRARY_PATH"):
            self.env.pop(name, None)

    def do(self, *command, cwd=None):
        return output_of(*command, cwd=cwd or self.home, env=self.env)

    def failure_of(self, *command):
        done = subprocess.run(command, cwd=self.home, env=self.env, capture_output=True, text=True)
        assert done.returncode != 0, done
        return done.stdout + done.stderr

    def lack(self, *patterns):
        """Takes the programs of those names off the PATH."""
        mirrors = []
        for folder in filter(Path.is_dir, map(Path, self.env["PATH"].split(":"))):
            mirrors.append(self.home / f"path{len(list(self.home.glob('path*')))}")
            mirrors[-1].mkdir()
            for program in folder.iterdir():
                if not any(fnmatch(program.name, pattern) for pattern in patterns):
                    (mirrors[-1] / program.name).symlink_to(program)
        self.env["PATH"] = ":".join(map(str, mirrors))

    def checkout(self):
        """The working tree as a repository, with leftovers that no build may use."""
        folder = self.home / "a checkout"
        ignored = shutil.ignore_patterns(".git", "build", "generated", "autom4te.cache")
        shutil.copytree(ROOT, folder, ignore=ignored)
        for name in ("configure", "config.status", "generated/stamp", "generated/include/shmem.h"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("out of date\n")
        author = ("-c", "user.name=user", "-c", "user.email=user@localhost")
        for words in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=all"]):
            self.do("git", *author, *words, cwd=folder)
        return folder

    def tarball(self):
        self._isomem.make("dist")
        name = f"isomem-{self._isomem.settings['VERSION']}.tar.gz"
        return Path(shutil.move(self._isomem.build / name, self.home))

    def unpacked(self, archive):
        self.do("tar", "-xf", archive)
        with tarfile.open(archive) as opened:
            return self.home / opened.next().name.partition("/")[0]

    def make_install(self, source):
        """Gives the prefix and what configure said. The source is deleted, and the prefix moved."""
        build, prefix = source / "build" / "here", self.home / "prefix"
        build.mkdir(parents=True)
        said = self.do("../../configure", f"--prefix={prefix}", *self.options, cwd=build)
        self.do("make", f"-j{len(os.sched_getaffinity(0))}", "install", cwd=build)
        shutil.rmtree(source)
        return prefix.rename(self.home / "moved"), said

    def environment(self, name="an environment", *options):
        """The bin folder of a fresh virtual environment, which is never activated."""
        self.do(sys.executable, "-m", "venv", *options, self.home / name)
        return self.home / name / "bin"

    def run_example(self, tools, name, builder):
        """`builder` is an interpreter for a Python example, and else the name of a wrapper."""
        command = [shutil.copy(ROOT / "examples" / name, self.home)]
        if name.endswith(".py"):
            command.insert(0, builder)
        else:
            self.do(tools / builder, *command, "-o", "example")
            command = [self.home / "example"]
        env = dict.fromkeys(os.environ) | self.env
        job = self._isomem.run(None, tools / "oshrun", "-n", 2, *command, env=env, cwd=self.home)
        assert success(job)

    def try_everything(self, tools, python=None):
        assert self._isomem.settings["VERSION"] in self.do(tools / "oshinfo")
        self.run_example(tools, "stencil.c", "oshcc")
        if shutil.which("gfortran"):
            self.run_example(tools, "stencil.f90", "oshfort")
        if python:
            self.run_example(tools, "stencil.py", python)
