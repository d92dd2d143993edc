"""Two network namespaces as hosts, made afresh for each command."""

import os
import subprocess

import pytest

from jobs import ROOT

TWO_HOSTS = ROOT / "test" / "testbeds" / "with-two-hosts"

LAUNCH = """
    $AWAIT_LINKS
    exec mpiexec.hydra -launcher ssh -launcher-exec "$FAKE_SSH" -iface br0 -hosts node1,node2 "$@"
"""


def need_two_hosts():
    if os.geteuid() != 0 or subprocess.run([TWO_HOSTS, "true"], capture_output=True).returncode:
        pytest.skip("network namespaces need root and iproute2")


def launch(isomem, setup, *words, **how):
    return isomem.run(None, TWO_HOSTS, "bash", "-ec", setup + LAUNCH, "launch", *words, **how)
