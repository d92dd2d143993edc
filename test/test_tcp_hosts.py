"""How PEs on two hosts choose a network, and what they do when it is cut."""

import pytest

from marks import need
from outcomes import assert_names
from two_hosts import TWO_HOSTS, launch, need_two_hosts

pytestmark = [pytest.mark.timeout(180), pytest.mark.xdist_group("testbeds")]


# A second cable, straight from host to host. The launcher does not use it.
CABLE = """
    ip link add eth1 netns node1 type veth peer name eth1 netns node2
    for i in 1 2; do ip -n node$i link set eth1 up; done
"""
CABLE4 = CABLE + "for i in 1 2; do ip -n node$i address add 10.79.0.$i/24 dev eth1; done\n"
CABLE6 = CABLE + "for i in 1 2; do ip -n node$i address add fd79::$i/64 dev eth1 nodad; done\n"

# On eth0 the hosts reach only the launcher, and both have one address on a bridge of their own.
DECOYS = """
    for i in 1 2; do
        ip link set v$i type bridge_slave isolated on
        ip -n node$i link add docker0 up type veth peer name container
        ip -n node$i link set container up
        ip -n node$i address add 172.17.0.1/16 dev docker0
    done
"""


@pytest.fixture(scope="module")
def program(isomem):
    need("mpiexec.hydra")
    need_two_hosts()
    return isomem.compile("test/programs/network.c")


@pytest.mark.parametrize(
    ("setup", "interface", "subnet"),
    [
        pytest.param("", None, "10.78.0.", id="the only one"),
        pytest.param(CABLE4, "eth1", "10.79.0.", id="the one that is named"),
        pytest.param(CABLE4, "absent0,eth1", "10.79.0.", id="the one of a list that is there"),
        pytest.param(DECOYS + CABLE4, None, "10.79.0.", id="the one that works"),
        pytest.param(DECOYS + CABLE6, None, "fd79::", id="IPv6 if IPv4 fails"),
        pytest.param(CABLE6, "eth1", "fd79::", id="IPv6 alone"),
    ],
)
def test_the_network_that_is_chosen(isomem, program, setup, interface, subnet):
    done = launch(isomem, setup, "-n", 2, program, "peers", env={"ISOMEM_NET_IFACE": interface})
    assert done.returncode == 0, done
    assert set(done.stdout.split()) >= {f"{subnet}1", f"{subnet}2"}


def test_pes_of_one_host_use_loopback(isomem, program):
    done = launch(isomem, "", "-n", 4, program, "peers", env={"ISOMEM_TRANSPORTS": "tcp"})
    assert done.returncode == 0, done
    launcher = "10.78.0.254"  # whose socket the PEs inherit
    assert set(done.stdout.split()) - {launcher} == {"127.0.0.1", "10.78.0.1", "10.78.0.2"}


def test_hosts_that_cannot_reach_each_other_say_what_they_tried(isomem, program):
    done = launch(isomem, DECOYS, "-n", 2, program, "peers", env={"ISOMEM_PEER_TIMEOUT": "2"})
    assert done.returncode != 0
    assert_names(done.stderr, "cannot connect to PE", "at 10.78.0", "ISOMEM_NET_IFACE")
    assert "172.17" not in done.stderr


@pytest.mark.parametrize(
    ("state", "wait"), [("idle", "auto"), ("sending", "auto"), ("sending", "spin")]
)
def test_a_silent_partition_ends_the_job(isomem, program, state, wait):
    # PE 1 would wait for an hour, so it is PE 0 that must notice.
    each = ("-n", 1, program, "partition", state, "ip -n node2 address flush dev eth1")
    words = (
        "-env",
        "ISOMEM_PEER_TIMEOUT",
        3,
        *each,
        ":",
        "-env",
        "ISOMEM_PEER_TIMEOUT",
        3600,
        *each,
    )
    env = {"ISOMEM_NET_IFACE": "eth1", "ISOMEM_WAIT": wait}
    done = launch(isomem, CABLE4, *words, env=env, timeout=40)
    assert done.returncode != 0
    assert_names(done.stderr, "PE 1 on host node2 has stopped answering", "ISOMEM_PEER_TIMEOUT")


@pytest.mark.plain_only
def test_no_pe_outlives_a_partition_that_also_cuts_off_the_launcher(isomem, program, tmp_path):
    need("mpirun.openmpi")
    # Only PE 0 is given the timeout. mpirun itself may wait for the lost host.
    script = """
        mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent "$FAKE_SSH" --bind-to none \\
            --host node1:2,node2:2 -n 1 env ISOMEM_PEER_TIMEOUT=3 "$@" : -n 3 "$@" >/dev/null 2>&1 &
        until [ -e "$CUT" ]; do sleep 0.1; done
        ip link set v2 nomaster
        while pgrep -x -r R,S,D network >/dev/null; do sleep 0.1; done
    """
    cut = tmp_path / "cut"
    command = (TWO_HOSTS, "bash", "-ec", script, "bash", program, "partition_in_barriers")
    done = isomem.run(None, *command, f"touch {cut}", env={"CUT": str(cut)}, timeout=45)
    assert done.returncode == 0, done
