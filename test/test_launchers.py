"""Jobs under the real launchers, on one host and on two."""

import json
import shlex
import sys

import pytest

from cluster import LAUNCHERS, Cluster
from jobs import ROOT, output_of
from marks import need
from outcomes import assert_names, from_each

pytestmark = [pytest.mark.timeout(180), pytest.mark.xdist_group("testbeds")]

ONE_HOST, TWO_HOSTS = (3,), (1, 2)


def under(*names):
    return pytest.mark.parametrize("launcher", names, indirect=True)


under_all = under(*LAUNCHERS)
# Open MPI 5's mpirun is prterun under another name.
under_each_kind = under(*(name for name in LAUNCHERS if name != "prterun"))


@pytest.fixture(scope="module")
def cluster(isomem):
    running = Cluster(isomem)
    yield running
    running.close()


@pytest.fixture
def launcher(request, cluster):
    failures = request.session.testsfailed
    launcher = cluster.launcher(request.param)
    yield launcher
    # A job that hung would keep the nodes from the next test.
    if launcher.is_slurm and request.session.testsfailed > failures:
        cluster.run("scancel", "--partition=all")


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/launch_cluster.c")


@pytest.fixture(scope="module")
def lifecycle(isomem):
    return isomem.compile("test/programs/lifecycle.c")


def success(done):
    """The sorted output. Open MPI warns now and then of a race of its own with ssh."""
    complaints = [line for line in done.stderr.splitlines() if "setpgid" not in line]
    assert (done.returncode, complaints) == (0, []), done
    return sorted(done.stdout.splitlines())


def own_lines(done):
    """What Isomem said about a failed job, without what the launcher adds."""
    assert done.returncode != 0, done
    return [line for line in done.stderr.splitlines() if line.startswith("isomem: ")]


@under_all
@pytest.mark.parametrize(
    ("layout", "lines"),
    [
        (ONE_HOST, ["0 3 3", "1 3 3", "2 3 3"]),
        (TWO_HOSTS, ["0 3 1", "1 3 2", "2 3 2"]),
    ],
    ids=["one host", "two hosts"],
)
def test_a_job_starts_again_and_again(cluster, launcher, program, layout, lines):
    assert success(cluster.launch(launcher, layout, program, "starts")) == lines


@under("openmpi4", "prterun", "hydra", "srun-pmix")
def test_a_job_may_have_one_pe(cluster, launcher, program):
    assert success(cluster.launch(launcher, (1,), program, "starts")) == ["0 1 1"]


@pytest.mark.parametrize(
    ("launcher", "options"),
    [
        ("openmpi4", "--allow-run-as-root --bind-to none -H node1:3,node2:3 --map-by node"),
        ("hydra", "-hosts node1,node2"),
        ("srun-pmix", "--ntasks-per-node 3 -m cyclic"),
        ("srun-pmi2", "--ntasks-per-node 3 -m cyclic"),
    ],
    indirect=["launcher"],
)
def test_pes_may_be_dealt_out_in_turn(cluster, launcher, program, options):
    command = ["env", "ASAN_OPTIONS=detect_leaks=0", program, "starts"]
    done = cluster.run(*launcher.command, *options.split(), "-n", 6, *command)
    assert success(done) == [f"{pe} 6 3" for pe in range(6)]


@under("openmpi4", "hydra")
@pytest.mark.parametrize("scenario", ["no_finalize return", "handler_set_before_init"])
def test_the_launcher_is_left_only_after_the_exit_handlers(cluster, launcher, lifecycle, scenario):
    done = cluster.launch(launcher, TWO_HOSTS, lifecycle, *scenario.split())
    assert success(done) == from_each(3, "done")


@under_each_kind
def test_a_child_of_a_pe_is_a_job_of_its_own(cluster, launcher, program):
    done = cluster.launch(
        launcher, (2,), program, "children", f"{shlex.quote(str(program))} starts"
    )
    assert success(done) == ["0 1 1", "0 1 1", "done 0", "done 1"]


@under_each_kind
@pytest.mark.parametrize(
    ("layout", "status", "others"),
    [(ONE_HOST, 0, "barrier"), (TWO_HOSTS, 0, "compute"), (TWO_HOSTS, 42, "sleep")],
)
@pytest.mark.plain_only
def test_a_global_exit_flushes_every_pe(
    cluster, launcher, lifecycle, tmp_path, layout, status, others
):
    file = tmp_path / "written"
    done = cluster.launch(launcher, layout, lifecycle, "global_exit", status, others, "now", file)
    assert done.returncode == status, done
    assert (own_lines(done) if status else success(done)[3:]) == []
    assert sorted(done.stdout.splitlines()) == from_each(3, "buffered")
    assert sorted(file.read_text().splitlines()) == from_each(3, "buffered")


@under("openmpi4")
@pytest.mark.parametrize(
    ("stream", "ending", "status"),
    [("reading", "exit", 0), ("locked", "mistake", 1), ("full", "mistake", 1)],
)
@pytest.mark.plain_only
def test_a_stuck_stream_keeps_no_job_alive(cluster, launcher, program, stream, ending, status):
    done = cluster.launch(launcher, (2,), program, "stuck", stream, ending, timeout=40)
    assert done.returncode == status, done


@under("openmpi4", "srun-pmix", "srun-pmi2")
@pytest.mark.plain_only
def test_a_global_exit_lets_its_callers_handlers_finish(cluster, launcher, program):
    done = cluster.oshrun(launcher, "-H", "node1,node2", "-n", 3, program, "slow_handler")
    assert (done.returncode, done.stdout) == (4, "handled 2\n"), done


@under("srun-pmi2")
def test_oshrun_ends_a_slurm_job_whose_pe_fails_before_init(cluster, launcher, program):
    script = 'if [ "$ISOMEM_PE" = 1 ]; then exit 3; fi; exec "$0" starts'
    command = ["sh", "-c", script, program]
    done = cluster.oshrun(launcher, "-H", "node1,node2", "-n", 2, *command, timeout=60)
    assert "task 1: Exited with exit code 3" in done.stderr
    assert done.returncode != 0


@under_each_kind
def test_a_mistake_ends_the_job_with_its_line(cluster, launcher, program):
    done = cluster.launch(launcher, TWO_HOSTS, program, "fails", "mistake")
    assert_names(own_lines(done)[0], "PE 2", "shmem_long_p", 99)
    assert "went on" not in done.stdout


@under_each_kind
def test_a_nonzero_exit_ends_the_job(cluster, launcher, program):
    done = cluster.launch(launcher, ONE_HOST, program, "fails", "exit")
    assert own_lines(done) == ["isomem: PE 2 exited with status 5"]
    # Slurm's PMI-1 server drops the status.
    assert done.returncode == 5 or launcher is LAUNCHERS["srun-pmi2"]


@under_each_kind
@pytest.mark.plain_only
def test_a_killed_pe_ends_the_job(cluster, launcher, program):
    done = cluster.launch(launcher, ONE_HOST, program, "fails", "killed", timeout=30)
    assert done.returncode != 0
    assert "before 2" in done.stdout
    assert "went on" not in done.stdout


@under("openmpi4", "hydra")
def test_a_call_before_init_names_its_pe(cluster, launcher, program):
    # PE 0 does not join, since Open MPI 4's mpirun may hang after it kills a joining PE.
    script = 'if [ "$PMIX_RANK$PMI_RANK" = 1 ]; then exec "$0" too_early; fi; exec sleep 600'
    done = cluster.launch(launcher, (2,), "sh", "-c", script + " ", program)
    assert_names(own_lines(done)[0], "PE 1", "before shmem_init")


@under("openmpi4", "hydra")
def test_the_launchers_thread_hides_no_deadlock(cluster, launcher, program):
    done = cluster.launch(launcher, (2,), program, "deadlock")
    assert "deadlock" in own_lines(done)[0]


@under("openmpi4")
def test_libpmix_is_loaded_only_under_its_launchers(isomem, cluster, launcher, program):
    assert "0" not in success(cluster.launch(launcher, (2,), program, "libraries"))
    assert success(isomem.run(2, program, "libraries")) == ["0", "0"]


@pytest.mark.parametrize(
    ("launcher", "command", "cure"),
    [
        ("srun-pmi2", ["srun", "--mpi=none", "-n", 2], "--mpi=pmix or --mpi=pmi2"),
        ("hydra", ["mpiexec.hydra", "-pmi-port", "-n", 2], "leave out mpiexec's -pmi-port"),
        (
            "hydra",
            ["mpiexec.hydra", "-n", 2, "bash", "-c", 'exec "$@" {PMI_FD}>&-', "bash"],
            "leave it open",
        ),
    ],
    indirect=["launcher"],
    ids=["plain srun", "PMI_PORT", "closed socket"],
)
def test_a_pe_that_cannot_talk_to_its_launcher_says_so(cluster, launcher, program, command, cure):
    done = cluster.run(*command, program, "starts")
    assert cure in own_lines(done)[0]
    assert done.stdout == ""


@under("srun-pmi2")
@pytest.mark.parametrize("command", ["salloc -Q -N 2 -n 4", "srun -Q --mpi=none -n 1"])
def test_a_slurm_shell_or_single_task_is_a_job_of_one(cluster, launcher, program, command):
    assert success(cluster.run(*command.split(), program, "starts")) == ["0 1 1"]


@pytest.fixture
def hybrid(isomem, launcher):
    need(launcher.compiler)
    flags = shlex.split(output_of(launcher.compiler, "-show"))[1:]
    # Open MPI has a shmem.h of its own.
    flags = [flag.replace("-I", "-isystem", 1) if flag[:2] == "-I" else flag for flag in flags]
    return isomem.compile("test/programs/launch_hybrid.c", *flags)


# Over UCX's TCP, MPICH 4.0 by itself often hangs in MPI_Finalize. The hosts share System V memory.
MPI_SETTINGS = ("env", "UCX_TLS=sysv,self", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=tcp,self")


@under_each_kind
@pytest.mark.parametrize("order", ["MSmsSs", "SsMSsm"])
@pytest.mark.plain_only
def test_mpi_and_openshmem_in_any_order(cluster, launcher, hybrid, order):
    done = cluster.launch(launcher, (2, 2), *MPI_SETTINGS, hybrid, "order", order)
    assert success(done) == from_each(4, "done")


@under("hydra", "srun-pmi2")
@pytest.mark.plain_only
def test_a_first_start_after_mpi_finalize_is_refused(cluster, launcher, hybrid):
    done = cluster.launch(launcher, (2,), *MPI_SETTINGS, hybrid, "order", "MmSs")
    assert own_lines(done)[0].endswith("call shmem_init before MPI_Finalize")


@under("hydra")
@pytest.mark.plain_only
def test_mpi_abort_reaches_the_launcher(cluster, launcher, hybrid):
    assert cluster.launch(launcher, (2,), *MPI_SETTINGS, hybrid, "mpi_aborts").returncode == 7


@under_each_kind
@pytest.mark.plain_only
def test_the_examples_run_across_two_hosts(isomem, cluster, launcher):
    def run(example, *arguments):
        program = isomem.compile(f"examples/{example}")
        return success(cluster.oshrun(launcher, "-H", "node1,node2", "-n", 4, program, *arguments))

    assert run("stencil.c")[0].endswith(" 4 PEs: 0 cells differ from a serial run")
    assert run("sample_sort.cpp")[0].endswith(": 0 PEs differ from a serial sort")
    counts = {word: int(count) for count, word in map(str.split, run("word_count.c", ROOT / "dev"))}
    words = (ROOT / "dev").read_text().split()
    assert counts == {word: words.count(word) for word in words}


REPORT = """if True:
    import json, os, sys
    names = "ISOMEM_PE ISOMEM_NPES SMA_INFO ISOMEM_WAIT GIVEN NAMED PYTHONPATH".split()
    facts = [*map(os.environ.get, names), os.uname().nodename, os.getcwd(), sys.argv[1:]]
    os.write(1, json.dumps([*facts, sys.stdin.read() if facts[0] == "0" else ""]).encode() + b"\\n")
"""
AWKWARD = [":", "--mca", "a", "b", "", '"quoted"', "it's", "$HOME `id` *", "two\nlines", "-n", "é"]


@under_all
def test_oshrun_hands_over_the_placement_settings_and_words(cluster, launcher, tmp_path):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbfnode1 slots=2 # first\r\nnode2:5\r\n")
    value = "a b;\"c\",'d' $e"
    options = ["-f", "hosts", "-n", 3, "-x", f"GIVEN={value}", "-x", "NAMED", "--bind-to", "core"]
    settings = {"SMA_INFO": value, "ISOMEM_WAIT": "sleep", "NAMED": "kept"}
    settings["PYTHONPATH"] = "/nowhere"
    command = [sys.executable, "-c", REPORT, *AWKWARD]
    done = cluster.oshrun(launcher, *options, *command, env=settings, cwd=tmp_path, stdin="typed")
    assert done.returncode == 0, done
    assert sorted(map(json.loads, done.stdout.splitlines())) == [
        [
            str(pe),
            "3",
            value,
            "sleep",
            value,
            "kept",
            "/nowhere",
            host,
            str(tmp_path),
            AWKWARD,
            typed,
        ]
        for pe, (host, typed) in enumerate([("node1", "typed"), ("node1", ""), ("node2", "")])
    ]


@under("srun-pmi2")
def test_oshrun_fills_a_slurm_allocation(isomem, cluster, launcher, program):
    def run(*command):
        allocation = ["salloc", "-Q", "-N", 2, "--ntasks-per-node", 2]
        return success(cluster.run(*allocation, *command, env={"ASAN_OPTIONS": "detect_leaks=0"}))

    oshrun = isomem.bin("oshrun")
    assert run(oshrun, "-n", 4, program, "starts") == [f"{pe} 4 2" for pe in range(4)]
    assert run(oshrun, "-n", 1, "hostname") == ["node1"]
    assert run(oshrun, "-n", 1, "-H", "localhost", "hostname") == ["front"]
    # A task's own oshrun stays on its node.
    assert run("srun", "-Q", oshrun, "-n", 1, "hostname") == ["node1", "node1", "node2", "node2"]
