"""Starts the PEs of test/programs/meeting.c one by one, as a framework would."""

import socket
import subprocess
import time
from contextlib import ExitStack

from outcomes import assert_names, success

MISUSE, MISMATCH, SETTING, EXHAUSTED, SYSTEM, BROKEN, TIMEOUT, DENIED = range(1, 9)


class Party(ExitStack):
    """One test's PEs, with a home folder and a port of their own."""

    def __init__(self, isomem, home):
        super().__init__()
        self._isomem = isomem
        self.home = home
        self.program = isomem.compile("test/programs/meeting.c", "-pthread")
        self.env = {"HOME": str(home), "ISOMEM_NET_IFACE": "lo"}
        self.port = self.reserve().getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.id_file = home / "id"

    def reserve(self, host="127.0.0.1", port=0):
        """A bound socket, which keeps the port from all but a PE 0 that is told to use it."""
        holder = self.enter_context(
            socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        )
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((host, port))
        return holder

    def connect(self):
        """To PE 0, once it listens."""
        while True:
            caller = socket.socket()
            if caller.connect_ex(("127.0.0.1", self.port)) == 0:
                caller.settimeout(60)
                return self.enter_context(caller)
            caller.close()
            time.sleep(0.01)

    def start(self, scenario="ring", env=None, then=None, how=None, **options):
        words = [f"{name}={value}" for name, value in options.items()]
        if then is not None:
            words += ["then", "again=1", *(f"{name}={value}" for name, value in then.items())]
        settings = self.env | (env or {})
        return self._isomem.start(None, self.program, scenario, *words, env=settings, **(how or {}))

    def pe(self, rank, size=2, way="address", **options):
        if way == "address":
            place = {"address": self.address}
        else:
            place = {"id": self.id_file, "make": "yes" if rank == 0 else ""}
        return self.start(rank=rank, size=size, **(place | options))

    def all(self, size, **options):
        return [self.pe(rank, size, **options) for rank in range(size)]


def ended(pe, timeout=60):
    stdout, stderr = pe.communicate(timeout=timeout)
    return subprocess.CompletedProcess(pe.args, pe.returncode, stdout, stderr)


def assert_met(pes, beside=None):
    """The PEs are in the order of their ranks."""
    for rank, done in enumerate(map(ended, pes)):
        success(done)
        assert done.stdout.splitlines()[-1] == f"met {rank} beside {beside or len(pes)}"


def assert_error(line, code, *values):
    assert line.startswith(f"error {code} "), line
    assert_names(line, *values)


def assert_refused(pe, code, *values):
    """Its start returned that code, with a message that it gives back."""
    done = ended(pe)
    assert (done.returncode, done.stderr) == (1, ""), done
    assert_error(done.stdout, code, *values)
    return done.stdout
