"""Plain shmem_init with the variables that torchrun gives its workers on one host."""

import pytest

from meetings import TIMEOUT, assert_met, assert_refused, ended
from outcomes import refusal, success


def worker(party, rank, size=2, env=None, scenario="plain", **options):
    variables = {
        "RANK": rank,
        "WORLD_SIZE": size,
        "LOCAL_WORLD_SIZE": size,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": party.port,
        "TORCHELASTIC_RUN_ID": "none",
        "TORCHELASTIC_RESTART_COUNT": 0,
    }
    settings = {name: str(value) for name, value in (variables | (env or {})).items()}
    return party.start(scenario, env=settings, **options)


def test_workers_meet_again_and_again_without_torchs_port_or_a_key(party):
    torch = party.reserve(port=party.port)
    torch.listen()
    torch.setblocking(False)
    assert_met([worker(party, rank, 3, rounds=20) for rank in range(3)])
    with pytest.raises(BlockingIOError):
        torch.accept()
    assert list(party.home.iterdir()) == []


def test_runs_and_restarts_keep_apart(party):
    other_port = party.reserve().getsockname()[1]
    runs = [{}, {"MASTER_PORT": other_port}, {"TORCHELASTIC_RUN_ID": "b"}]
    runs += [{"TORCHELASTIC_RESTART_COUNT": 1}]
    firsts = [worker(party, 0, env=run) for run in runs]
    for first, run in zip(firsts, runs, strict=True):
        assert_met([first, worker(party, 1, env=run)])


def test_it_comes_before_the_launcher_that_started_it(party):
    outer = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0, "PMIX_NAMESPACE": "outer"}
    assert_met([worker(party, rank, env=outer) for rank in range(2)])


def test_a_child_of_a_pe_runs_alone(party):
    pes = [worker(party, rank, run=f"{party.program} plain") for rank in range(2)]
    for rank, pe in enumerate(pes):
        assert success(ended(pe)) == ["met 0 beside 1", f"met {rank} beside 2"]


def test_a_worker_that_never_comes(party):
    alone = worker(party, 0, 3, env={"ISOMEM_RENDEZVOUS_TIMEOUT": 2})
    refusal(ended(alone), "PE 0", "PEs 1-2", "ISOMEM_RENDEZVOUS_TIMEOUT")


def test_the_attribute_comes_before_the_setting(party):
    env = {"ISOMEM_RENDEZVOUS_TIMEOUT": 600}
    alone = worker(party, 0, env=env, scenario="launched", timeout=1)
    assert_refused(alone, TIMEOUT, "PE 1", "rendezvous_timeout")


def test_a_numeric_master_address_is_not_widened_to_the_interfaces(party):
    env = {"LOCAL_WORLD_SIZE": 1, "ISOMEM_NET_IFACE": "nowhere0", "ISOMEM_RENDEZVOUS_TIMEOUT": 2}
    refusal(ended(worker(party, 0, env=env)), "PE 1", "never came")


def test_an_error_before_the_start_does_not_wait_for_the_others(party):
    refusal(ended(worker(party, 1, env={"RANK": "one"})), "RANK")
    refusal(ended(worker(party, 1, env={"RANK": "1x"})), "RANK")
    refusal(ended(worker(party, 1, too_early="yes"), 30), "PE 1", "shmem_init")
