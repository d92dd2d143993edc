"""Keeps a test bed running, and starts jobs in it under each of the real launchers."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from jobs import ROOT, output_of
from marks import need

SSH = "/run/netns/bin/fake-ssh"
SLURM_PROGRAMS = ("munged", "slurmctld", "slurmd", "srun", "salloc")


def open_mpi_5(name):
    """A program of Open MPI 5: under $OPEN_MPI_5, where ./dev installs it, or beside prterun."""
    folders = [Path(os.environ.get("OPEN_MPI_5", ROOT / "build" / "openmpi5")) / "bin"]
    folders += [Path(found).parent for found in [shutil.which("prterun")] if found]
    return str(next((path for path in folders if (path / "prterun").exists()), folders[0]) / name)


@dataclass(frozen=True)
class Launcher:
    command: tuple[str, ...]  # with what it needs in order to reach the test bed's hosts
    compiler: str  # of the MPI that goes with it
    speaks_pmix: bool

    @property
    def is_slurm(self):
        return self.command[0] == "srun"

    def placing(self, layout):
        """Its own options for so many PEs on node1 and on node2."""
        hosts = {f"node{number}": pes for number, pes in enumerate(layout, 1)}
        listed = ",".join(f"{name}:{pes}" for name, pes in hosts.items())
        if self.is_slurm:
            names = ",".join(name for name, pes in hosts.items() for _ in range(pes))
            return ["-n", sum(layout), "--distribution=arbitrary", f"--nodelist={names}"]
        if self.speaks_pmix:
            return ["-n", sum(layout), "--allow-run-as-root", "--bind-to", "none", "-H", listed]
        return ["-n", sum(layout), "-hosts", listed]


LAUNCHERS = {
    "openmpi4": Launcher(("mpirun.openmpi", "--mca", "plm_rsh_agent", SSH), "mpicc.openmpi", True),
    "openmpi5": Launcher(
        (open_mpi_5("mpirun"), "--prtemca", "plm_ssh_agent", SSH), open_mpi_5("mpicc"), True
    ),
    "prterun": Launcher(
        (open_mpi_5("prterun"), "--prtemca", "plm_ssh_agent", SSH), open_mpi_5("mpicc"), True
    ),
    "hydra": Launcher(
        ("mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", SSH), "mpicc.mpich", False
    ),
    "srun-pmix": Launcher(("srun", "--quiet", "--mpi=pmix"), "mpicc.openmpi", True),
    "srun-pmi2": Launcher(("srun", "--quiet", "--mpi=pmi2"), "mpicc.mpich", False),
}


class Cluster:
    """The two hosts, with Slurm on them if it is installed."""

    def __init__(self, isomem):
        need("ip", "unshare", "nsenter")
        if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
            pytest.skip("the test beds need root, with the right to make namespaces")
        self._isomem = isomem
        self.has_pmix = "no PMIx" not in output_of(isomem.bin("oshinfo"))
        name = "with-slurm" if all(map(shutil.which, SLURM_PROGRAMS)) else "with-two-hosts"
        self._bed = subprocess.Popen(
            [ROOT / "test" / "testbeds" / name, "sh", "-c", 'echo "up $SLURM_CONF"; read -r _'],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        greeting = self._bed.stdout.readline()
        assert greeting.startswith("up "), f"{name} did not start"
        self._settings = {"SLURM_CONF": greeting.removeprefix("up ").strip()}

    def close(self):
        self._bed.communicate("\n")

    def launcher(self, name):
        """Skips the test if that one cannot be used here."""
        launcher = LAUNCHERS[name]
        need(*(SLURM_PROGRAMS if launcher.is_slurm else launcher.command[:1]))
        if launcher.speaks_pmix and not self.has_pmix:
            pytest.skip("this build has no PMIx")
        return launcher

    def run(self, *command, env=None, **how):
        """Runs a command on the front host, as Isomem.run does."""
        spaces = f"/proc/{self._bed.pid}/ns"
        enter = [f"--{kind}={spaces}/{kind}" for kind in ("net", "uts")]
        enter += [f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children", "--wd=."]
        # Its nested allocation would confuse ours, if these tests run in a cluster's job.
        outer = dict.fromkeys(name for name in os.environ if name.startswith(("SLURM", "PMI")))
        settings = outer | self._settings | (env or {})
        return self._isomem.run(None, "nsenter", *enter, *command, env=settings, **how)

    def launch(self, launcher, layout, *command, **how):
        """Runs a job with the launcher itself."""
        # libpmix and the MPIs do not free all that they allocate.
        tolerant = ["env", "ASAN_OPTIONS=detect_leaks=0"] if self._isomem.sanitized else []
        return self.run(*launcher.command, *launcher.placing(layout), *tolerant, *command, **how)

    def oshrun(self, launcher, *words, env=None, under=(), **how):
        """Runs a job with oshrun, which hands it to the launcher. It is `under` that command."""
        chosen = {"ISOMEM_LAUNCH_WITH": shlex.join(launcher.command)}
        options = ["--allow-run-as-root", "-x", "ASAN_OPTIONS=detect_leaks=0"]
        return self.run(
            *under, self._isomem.bin("oshrun"), *options, *words, env=chosen | (env or {}), **how
        )
