"""Jobs of which one PE is killed at a random moment, under each way to start."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest

from cluster import LAUNCHERS, Cluster
from jobs import LAYOUTS
from meetings import ended

pytestmark = pytest.mark.timeout(3600)

PES = 3
SECONDS = 5
# Without a launcher, a PE that dies before it has been heard of looks like one that is late.
UNLAUNCHED = {"ISOMEM_RENDEZVOUS_TIMEOUT": "3", "ISOMEM_PES_PER_NODE": "2"}


def processes_of(folder):
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if b"\0%s\0" % bytes(folder) in (words := command.read_bytes()):
                found.append(words)
    return found


@pytest.fixture
def kill_jobs(isomem, tmp_path, seed, is_long):
    """`start(words, env)` runs a job to its end."""
    program = isomem.compile("test/stress/victim.c")
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    env = {"TMPDIR": str(scratch), "HOME": str(scratch)}

    def run(start, name, *moment):
        folder = tmp_path / str(name)
        folder.mkdir()
        return folder, start((program, folder, *moment), env)

    def kill_one(start, phases, number):
        chance = random.Random(f"{seed} {number}")
        phase = number % len(phases)
        moment = (chance.randrange(PES), phase, chance.randrange(phases[phase] + 1))
        folder, done = run(start, number, *moment)
        death = int((folder / "time").read_text()) / 1e6
        while (left := processes_of(folder)) and time.monotonic() < death + SECONDS:
            time.sleep(0.01)
        took = time.monotonic() - death
        assert done.returncode != 0 and not left, (moment, left, done)
        assert "check on line" not in done.stderr, (moment, done)
        # On a busy machine the time says nothing.
        assert took < SECONDS or not is_long, (moment, took, done)
        return took

    def kill_many(start, at_once=4):
        _, whole = run(start, "whole", -1, 0, 0)
        assert whole.returncode == 0, whole
        phases = list(map(int, whole.stdout.split()))
        with ThreadPoolExecutor(at_once) as pool:
            numbers = range(200 if is_long else 3)
            times = list(pool.map(lambda number: kill_one(start, phases, number), numbers))
        print(f"{len(times)} jobs; the slowest ended {max(times):.2f} s after its kill")
        names = (each.name for each in (*Path("/dev/shm").iterdir(), *scratch.rglob("*")))
        assert [name for name in names if "isomem" in name] == []

    return kill_many


@pytest.mark.parametrize("layout", ["one_node", "pairs"])
def test_under_oshrun(isomem, kill_jobs, layout):
    kill_jobs(lambda words, env: isomem.run(PES, *words, env=env | LAYOUTS[layout]))


@pytest.mark.long_only
@pytest.mark.parametrize("name", LAUNCHERS)
def test_under_a_launcher(isomem, kill_jobs, name):
    with closing(Cluster(isomem)) as cluster:
        launcher = cluster.launcher(name)
        shared = {"SLURM_OVERLAP": "1", "SLURM_KILL_BAD_EXIT": "1"}
        kill_jobs(lambda words, env: cluster.launch(launcher, (2, 1), *words, env=env | shared))


def torchrun_variables(rank, port):
    return {
        "RANK": str(rank),
        "WORLD_SIZE": str(PES),
        "LOCAL_WORLD_SIZE": str(PES),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "TORCHELASTIC_RUN_ID": str(os.getpid()),
    }


@pytest.mark.parametrize("way", ["id", "address", "torchrun"])
def test_with_no_launcher(isomem, party, kill_jobs, way):
    def start(words, env):
        port = party.reserve().getsockname()[1]
        env = env | UNLAUNCHED | party.env
        place = "id" if way == "id" else f"tcp://127.0.0.1:{port}"
        pes = [
            isomem.start(None, *words, env=env | torchrun_variables(rank, port))
            if way == "torchrun"
            else isomem.start(None, *words, rank, place, env=env)
            for rank in range(PES)
        ]
        each = [ended(pe) for pe in pes]
        # Only the victim is killed, and a survivor that fails says why.
        assert sum(done.returncode < 0 for done in each) <= 1, each
        assert all(done.stderr for done in each if done.returncode > 0), each
        status = max(abs(done.returncode) for done in each)
        return subprocess.CompletedProcess(
            each, status, each[0].stdout, "".join(done.stderr for done in each)
        )

    kill_jobs(start)
