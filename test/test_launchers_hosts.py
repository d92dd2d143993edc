"""Host lists, and the choice of a launcher. The launchers here are scripts that start nothing."""

import shlex
import socket

import pytest

from jobs import output_of
from outcomes import refusal, success

VERSIONS = {
    "openmpi4": "mpirun (Open MPI) 4.1.4",
    "hydra": "HYDRA build details:",
    "srun": "slurm 22.05.8",
    "stranger": "version 1",
}


@pytest.fixture
def install(tmp_path):
    """Adds a launcher that prints its name and its words."""

    def add(name, kind, protocols="none pmi2 pmix"):
        script = tmp_path / name
        script.write_text(
            f"#!/bin/sh\ncase $1 in\n--version) echo '{VERSIONS[kind]}' ;;\n"
            f"--mpi=list) printf '\\t%s\\n' {protocols} >&2 ;;\n"
            f"*) printf '%s\\n' {name} \"$@\" ;;\nesac\n"
        )
        script.chmod(0o755)

    return add


@pytest.fixture
def oshrun(isomem, tmp_path):
    """Finds only the launchers that the test installs."""

    def run(*words, **settings):
        outer = {"SLURM_JOB_NUM_NODES": None, "SLURM_STEP_ID": None, "SLURM_MPI_TYPE": None}
        env = outer | {"PATH": str(tmp_path)} | settings
        return isomem.run(None, isomem.bin("oshrun"), *words, env=env, cwd=tmp_path)

    return run


@pytest.fixture
def placement(oshrun, install):
    install("mpiexec", "hydra")

    def of(*options):
        words = words_of(oshrun(*options, "program"))
        return words[words.index("-hosts") + 1]

    return of


@pytest.fixture
def has_pmix(isomem):
    return "no PMIx" not in output_of(isomem.bin("oshinfo"))


def words_of(done):
    success(done)
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    ("options", "placed"),
    [
        ("-n 4 --host a,b", "a:2,b:2"),
        ("-n 5 -H a,b,c", "a:2,b:2,c:1"),
        ("-n 3 -Ha:2,b:8,c:8", "a:2,b:1"),
        ("-n 7 --host=a:2,b", "a:5,b:2"),
        ("-n 4 -hosts a,b,A,a", "a:3,b:1"),
        ("-n 3 -H 'a, b ,' -host c", "a:1,b:1,c:1"),
        ("-n 2 -H a:0,me@b.example", "me@b.example:2"),
        ("-n 9 -H 'n[08-10,12]:2,192.0.2.1'", "n08:2,n09:2,n10:2,n12:2,192.0.2.1:1"),
        ("-n 4 -H 'r[1-2]n[1,3]'", "r1n1:1,r1n3:1,r2n1:1,r2n3:1"),
        ("-n 100000 -H a,b", "a:50000,b:50000"),
    ],
)
def test_a_host_list(placement, options, placed):
    assert placement(*shlex.split(options)) == placed


@pytest.mark.parametrize(
    "contents",
    [
        b"a slots=3\nb slots=1\n",
        b"a max_slots=8 slots = 3\nb max-slots=1",
        b"# the rack\n\n  a:3  # new\n\tb\n",
        b"a\na\na\nb\n",
        b"\xef\xbb\xbfa : 3\r\nb: 1\r\n\r\n",
        b"a*3\rb\r",
        b"a 3 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\n",
        b'"a",3\n"b";1\n',
        b"a 3 b 1\n",
        b"a:3 ifhn=a-ib\nb ifhn=b-ib\n",
        b"a:3:ib0\nb:1:mlx5_0:1\n",
    ],
)
@pytest.mark.parametrize("option", ["--hostfile", "-f"])
def test_a_host_file(placement, tmp_path, option, contents):
    (tmp_path / "hosts").write_bytes(contents)
    assert placement("-n", 4, option, "hosts") == "a:3,b:1"


@pytest.mark.parametrize(
    ("contents", "named"),
    [
        (b"a\nb slots=two\n", ["line 2", "slots=two", "whole number"]),
        (b"a:-1", ["a:-1", "whole number"]),
        (b"a\n4\n", ["line 2", "after each host"]),
        (b"a:2 slots=4", ["one number"]),
        (b"a user=me", ["user=me", "only slots=N"]),
        (b"-oProxyCommand", ["name or address"]),
        (b"a$(id)", ["name or address"]),
        (b"n[4-1]", ["node[1-4,7]"]),
        (b"# nothing\n", ["names no host"]),
        (b"[2001:db8::1]:2", ["2001:db8::1", "give the host's name"]),
        ("a\nb\n".encode("utf-16"), ["UTF-8"]),
        (None, ["No such file or directory"]),
    ],
)
def test_a_wrong_host_file_gets_one_line(oshrun, tmp_path, contents, named):
    if contents is not None:
        (tmp_path / "hosts").write_bytes(contents)
    refusal(oshrun("-n", 2, "-hostfile", "hosts", "program"), *named)


@pytest.mark.parametrize(
    "hosts", ["localhost:2", f"{socket.gethostname()},127.0.0.1", "::1", "localhost:2,a"]
)
def test_a_job_on_this_machine_needs_no_launcher(oshrun, hosts):
    done = oshrun("-n", 2, "-H", hosts, "/bin/sh", "-c", "echo $ISOMEM_PE")
    assert success(done) == ["0", "1"]


def test_no_launcher_is_installed(oshrun, install):
    install("oshrun", "openmpi4")
    install("mpirun", "stranger")
    install("srun", "srun")  # which is for allocations
    refusal(oshrun("-n", 2, "-H", "a", "program"), "none is on PATH", "ISOMEM_LAUNCH_WITH")


@pytest.mark.parametrize(
    ("setting", "cure"),
    [
        ("oshrun", "is none of srun"),
        ("mpirun", "is none of srun"),
        ("absent -v", "was not found"),
        ("mpiexec 'open", "quoted as for a shell"),
        ("mpiexec $(true)", "quoted as for a shell"),
    ],
)
def test_a_wrong_choice_of_launcher(oshrun, install, setting, cure):
    install("oshrun", "openmpi4")
    install("mpirun", "stranger")
    refusal(oshrun("-n", 2, "-H", "a", "program", ISOMEM_LAUNCH_WITH=setting), cure)


def test_the_launcher_is_one_that_the_pes_can_talk_to(oshrun, install, has_pmix):
    install("mpirun", "openmpi4")
    install("mpiexec.hydra", "hydra")
    words = words_of(oshrun("-n", 2, "-H", "a", "program", ISOMEM_LAUNCH_WITH="-v 'a b'"))
    assert words[0] == ("mpirun" if has_pmix else "mpiexec.hydra")
    assert words[words.index("/bin/sh") - 2 :][:2] == ["-v", "a b"]


def test_srun_is_given_its_best_protocol(oshrun, install, has_pmix):
    def run(protocols, **settings):
        install("srun", "srun", protocols)
        return oshrun("-n", 2, "program", SLURM_JOB_NUM_NODES="2", **settings)

    assert ("--mpi=pmix" if has_pmix else "--mpi=pmi2") in words_of(run("none pmi2 pmix"))
    assert "--mpi=pmi2" in words_of(run("none pmi2"))
    assert "--mpi" not in run("pmi2 pmix", SLURM_MPI_TYPE="pmi2").stdout
    refusal(run("none"), "pmi2", "ISOMEM_LAUNCH_WITH")


def test_srun_can_be_given_the_hosts_of_a_large_job(oshrun, install):
    install("srun", "srun")
    options = ["-n", 16384, "-H", "node[0001-0128]:128"]
    assert "--nodes=128" in words_of(oshrun(*options, "program", ISOMEM_LAUNCH_WITH="srun"))


def test_a_user_is_refused_where_the_launcher_takes_none(oshrun, install):
    install("srun", "srun")
    refusal(oshrun("-n", 2, "-H", "me@a", "program", ISOMEM_LAUNCH_WITH="srun"), "me@a", "User")


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("openmpi4", "--map-by numa:oversubscribe --bind-to numa:overload-allowed"),
        ("hydra", "-bind-to numa"),
        ("srun", "--overcommit --cpu-bind=verbose,ldoms"),
    ],
)
def test_options_are_passed_on(oshrun, install, has_pmix, kind, expected):
    if kind == "openmpi4" and not has_pmix:
        pytest.skip("this build has no PMIx")
    install("chosen", kind)
    options = ["-n", 2, "-H", "a", "--bind-to", "numa", "--report-bindings", "--oversubscribe"]
    assert expected in " ".join(words_of(oshrun(*options, "program", ISOMEM_LAUNCH_WITH="chosen")))
