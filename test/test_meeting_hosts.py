"""Meetings of PEs on two hosts."""

import pytest

from cluster import LAUNCHERS
from jobs import ROOT, output_of
from marks import need
from meetings import SYSTEM, assert_error
from outcomes import assert_names, success
from two_hosts import TWO_HOSTS, need_two_hosts

pytestmark = pytest.mark.xdist_group("testbeds")

MET = [f"met {rank} beside 2" for rank in range(4)]

# `on HOST WORD...` starts a PE there. With `own_name`, node1 knows itself as Debian's hosts do.
FUNCTIONS = """
    on() { $FAKE_SSH "node$1" "${@:2}" & }
    echo '127.0.1.1 node1' >"$HOME/hosts"
    own_name="mount --bind $HOME/hosts /etc/hosts;"
"""


@pytest.fixture
def on_two_hosts(isomem, tmp_path):
    need_two_hosts()
    env = {"HOME": str(tmp_path), "PE": str(isomem.compile("test/programs/meeting.c", "-pthread"))}

    def run(script):
        return isomem.run(None, TWO_HOSTS, "bash", "-ec", f"{FUNCTIONS}{script}\nwait", env=env)

    return run


@pytest.mark.parametrize(
    ("way", "on_node1"),
    [
        ("id=$HOME/id", ""),
        ("address=tcp://10.78.0.1:7000", ""),
        ("address=node1:7000", "$own_name"),
    ],
)
def test_pes_meet_and_know_their_hosts(on_two_hosts, way, on_node1):
    script = f"""
        for rank in 1 3; do on 2 $PE ring rank=$rank size=4 {way}; done
        on 1 {on_node1} $PE ring rank=2 size=4 {way}
        on 1 {on_node1} $PE ring rank=0 size=4 {way} make=yes
    """
    assert success(on_two_hosts(script)) == MET


def test_an_id_leads_over_the_network_that_works(on_two_hosts):
    script = """
        ip link add eth1 netns node1 type veth peer name eth1 netns node2
        for i in 1 2; do
            ip link set v$i type bridge_slave isolated on
            ip -n node$i address add fd79::$i/64 dev eth1 nodad
            ip -n node$i link set eth1 up
        done
        $AWAIT_LINKS
        on 1 $PE ring rank=0 id=$HOME/id make=yes
        on 2 $PE ring rank=1 id=$HOME/id
    """
    assert success(on_two_hosts(script)) == ["met 0 beside 1", "met 1 beside 1"]


def test_pe_0_is_not_at_the_address(on_two_hosts):
    (line,) = success(on_two_hosts("on 2 $PE ring rank=0 address=node1:7000"))
    assert_error(line, SYSTEM, "node2", "10.78.0.1:7000")


def test_torchruns_workers_meet_although_another_run_has_their_port(on_two_hosts):
    """These two ids give the same first port. The first run waits there for its PE 1."""
    script = """
        run="MASTER_PORT=29500 LOCAL_WORLD_SIZE=2 WORLD_SIZE=4 TORCHELASTIC_RUN_ID"
        on 1 $run=run8025 MASTER_ADDR=node1 RANK=0 $PE plain
        until ip netns exec node1 ss -Hlt | grep -q .; do sleep 0.05; done
        for rank in 0 1; do
            on 1 $run=none MASTER_ADDR=localhost RANK=$rank $PE plain rounds=2
            ours+=($!)
            on 2 $run=none MASTER_ADDR=node1 TORCHELASTIC_RESTART_COUNT=1 RANK=$((rank + 2)) \\
                $PE plain rounds=2
            ours+=($!)
        done
        wait "${ours[@]}"
        exit
    """
    assert success(on_two_hosts(script)) == sorted(MET * 2)


def test_silence_is_a_loss(on_two_hosts):
    script = """
        for rank in 0 1; do
            on $((rank + 1)) ISOMEM_PEER_TIMEOUT=2 $PE end rank=$rank address=node1:7000 >>$HOME/out
        done
        until [ "$(cat $HOME/out | wc -l)" = 2 ]; do sleep 0.05; done
        ip link set v2 nomaster
    """
    lines = sorted(on_two_hosts(script).stderr.splitlines())
    assert len(lines) == 2
    assert_names(lines[0], "PE 1", "node2", "ISOMEM_PEER_TIMEOUT")
    assert_names(lines[1], "PE 0", "node1", "ISOMEM_PEER_TIMEOUT")


@pytest.mark.plain_only
@pytest.mark.parametrize("name", ["openmpi4", "hydra"])
def test_worlds_from_mpi_communicators(isomem, on_two_hosts, tmp_path, name):
    launcher = LAUNCHERS[name]
    need(launcher.compiler, launcher.command[0])
    program, libraries = tmp_path / "program", isomem.folder("libdir")
    flags = [*isomem.flags(), f"-I{isomem.folder('includedir')}", f"-L{libraries}", "-lisomem"]
    source = ROOT / "test" / "programs" / "meeting_mpi.c"
    output_of(launcher.compiler, source, *flags, f"-Wl,-rpath,{libraries}", "-o", program)
    command = " ".join(map(str, (*launcher.command, *launcher.placing((2, 2)), program)))
    done = on_two_hosts(command)
    assert done.returncode == 0, done
    wholes = [f"{pe} is {pe} of 4, beside 2, sum 6" for pe in range(4)]
    halves = [f"{pe} is {1 - pe % 2} of 2, beside 2, sum {pe // 2 * 4 + 1}" for pe in range(4)]
    assert sorted(done.stdout.splitlines()) == sorted(wholes + halves)
