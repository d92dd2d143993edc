"""Keeps the emulated machine with two RDMA devices running, and runs commands in it."""

import os
import platform
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from jobs import ROOT, Environment, Word

TESTBEDS = ROOT / "test" / "testbeds"
THOROUGH = bool(os.environ.get("SOFT_ROCE_ALL"))
MIXED = {"ISOMEM_TRANSPORTS": "shm,verbs", "ISOMEM_PES_PER_NODE": "2"}
DIES_WITH_US = ("setpriv", "--pdeathsig", "TERM")

# The machine has no standard input, so commands come as numbered files.
AGENT = """
    for ((n = 0; ; n++)); do
        until [ -e "$1/$n.sh" ]; do sleep 0.05; done
        [ -s "$1/$n.sh" ] || exit 0
        bash "$1/$n.sh" >/tmp/out 2>/tmp/err
        echo $? >"$1/$n.new"
        cp /tmp/out "$1/$n.out"; cp /tmp/err "$1/$n.err"; mv "$1/$n.new" "$1/$n.status"
    done
"""


class SoftRoce:
    """Of the temporary files, the machine sees only those in `shared`."""

    def __init__(self, shared: Path, is_large: bool) -> None:
        path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
        for tool in ("qemu-system-x86_64", "busybox", "cpio", "modprobe", "rdma", "apt-get"):
            if not shutil.which(tool, path=path):
                pytest.skip(f"{tool} is not installed")
        if platform.machine() != "x86_64":
            pytest.skip("the emulated machine runs this one's programs, and is an x86-64")
        self._folder = shared / "soft-roce"
        self._folder.mkdir()
        self._log = self._folder / "log"
        self._count = 0
        # A second CPU more than doubles the work of emulating.
        size = (
            {"SOFT_ROCE_MEM": "6G", "SOFT_ROCE_CPUS": "2"} if is_large else {"SOFT_ROCE_CPUS": "1"}
        )
        with self._log.open("w") as log:
            self._machine = subprocess.Popen(
                [*DIES_WITH_US, TESTBEDS / "with-soft-roce", "bash", "-c", AGENT, "", self._folder],
                cwd=shared,
                env=os.environ | {"SOFT_ROCE_TIMEOUT": "7200"} | size,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def close(self) -> None:
        self._submit("")
        try:
            self._machine.wait(20)
        except subprocess.TimeoutExpired:
            self._machine.terminate()
            self._machine.wait()

    def bring(self, program: Path) -> Path:
        """A copy that the machine sees wherever the original is."""
        copy = self._folder / program.name
        return copy if copy.exists() else Path(shutil.copy(program, copy))

    def _submit(self, script: str) -> Path:
        stem = self._folder / str(self._count)
        self._count += 1
        stem.write_text(script)
        stem.rename(stem.with_suffix(".sh"))
        return stem

    def run(
        self, *command: Word, env: Environment | None = None, timeout: int = 240
    ) -> subprocess.CompletedProcess[str]:
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        words = ["timeout", "-k", "5", str(timeout), "env", *settings, *map(str, command)]
        stem = self._submit(shlex.join(words))
        while not stem.with_suffix(".status").exists():
            if self._machine.poll() is not None:
                log = self._log.read_text()
                if "cannot download" in log:
                    pytest.skip("Debian's kernel package cannot be downloaded")
                pytest.fail(f"the emulated machine has stopped\n{log}")
            time.sleep(0.05)
        status, out, err = (
            stem.with_suffix(end).read_text() for end in (".status", ".out", ".err")
        )
        assert int(status) != 124, f"{command} still ran after {timeout} s\n{out}{err}"
        return subprocess.CompletedProcess(words, int(status), out, err)
