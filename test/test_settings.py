"""Environment variables: how they are read, refused, and listed."""

import re

import pytest

from bindings.api.settings import SETTINGS
from outcomes import assert_names, from_each, only_line, refusal, success

pytestmark = pytest.mark.timeout(120)

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
SIZE = "SHMEM_SYMMETRIC_SIZE"


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/memory.c")


@pytest.fixture
def assert_cap(isomem, program):
    def check(env, cap):
        done = isomem.run(None, program, "allocate", cap, cap + 1, env=env)
        assert (done.returncode, done.stdout) == (0, "block 0\nnull 0\n"), done

    return check


@pytest.fixture
def oshinfo(isomem):
    return lambda *args, env=None: isomem.run(None, isomem.bin("oshinfo"), *args, env=env)


@pytest.mark.parametrize(
    ("written", "cap"),
    [
        ("1000", 1000),
        ("1000B", 1000),
        ("010k", 10 * KIB),
        ("64K", 64 * KIB),
        ("20m", 20 * MIB),
        ("20M", 20 * MIB),
        ("20MB", 20 * MIB),
        ("20MiB", 20 * MIB),
        ("20 MB", 20 * MIB),
        ("20kk", 20 * KIB),
        (" 20M\r", 20 * MIB),
        ('"20M"', 20 * MIB),
        ("3.1M", 3250586),
        ("10.2", 11),
        (".5m", MIB // 2),
        ("2.M", 2 * MIB),
        ("1e6", 1000000),
        ("1g", GIB),
        ("0.25G", GIB // 4),
        ("0.0001t", 109951163),
        ("0.0001T", 109951163),
    ],
)
def test_a_size_as_people_write_it(assert_cap, written, cap):
    assert_cap({SIZE: written}, cap)


def test_a_size_of_zero_allows_nothing(isomem, program):
    done = isomem.run(2, program, "allocate", 1, env={SIZE: "0"})
    assert (done.returncode, sorted(done.stdout.splitlines())) == (0, from_each(2, "null"))


@pytest.mark.parametrize("written", ["", "99999999999999999999999T"])
def test_an_empty_or_endless_size_is_no_cap(isomem, program, written):
    done = isomem.run(2, program, "allocate", GIB, env={SIZE: written})
    assert success(done) == from_each(2, "block")


@pytest.mark.parametrize("alias", ["SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE"])
def test_another_name_for_the_size_counts_when_the_standard_one_is_unset(assert_cap, alias):
    assert_cap({alias: "1M"}, MIB)
    assert_cap({alias: "1M", SIZE: "2M"}, 2 * MIB)
    assert_cap({alias: "unreadable", SIZE: "2M"}, 2 * MIB)


UNREADABLE = [
    *((SIZE, value) for value in ("lots", "-1M", "M", "1,5G", "12X", "0x1000", "nan", "inf")),
    ("SMA_SYMMETRIC_SIZE", "lots"),
    ("ISOMEM_WAIT", "fast"),
    ("ISOMEM_STATIC_DATA", "1"),
    *(("ISOMEM_TRANSPORTS", value) for value in ("udp", "shm,tpc", ",")),
    *(("ISOMEM_PES_PER_NODE", value) for value in ("0", "-2", "1.5", "two")),
    *(("ISOMEM_PEER_TIMEOUT", value) for value in ("0", "1s", "25h", "soon", "5 days")),
]


@pytest.mark.parametrize(("name", "value"), UNREADABLE)
def test_an_unreadable_value_is_refused(isomem, program, oshinfo, name, value):
    for pes in (None, 3):
        done = isomem.run(pes, program, "allocate", 8, env={name: value})
        refusal(done, "shmem_init", f'{name}="{value}"', "give")
        assert done.stdout == ""
    refusal(oshinfo(env={name: value}), f'{name}="{value}"')


def test_a_value_with_a_line_break_is_still_reported_in_one_line(isomem, program):
    refusal(isomem.run(2, program, "idle", env={"ISOMEM_WAIT": "a\nb"}), "ISOMEM_WAIT")


def test_a_value_that_one_pe_cannot_read_ends_all(isomem, program):
    script = 'if [ "$ISOMEM_PE" = 2 ]; then export ISOMEM_WAIT=fast; fi; exec "$@"'
    done = isomem.run(3, "sh", "-c", script, "sh", program, "idle")
    refusal(done, "PE 2: shmem_init", "ISOMEM_WAIT")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ISOMEM_WIAT", "ISOMEM_WAIT"),
        ("isomem_wait", "ISOMEM_WAIT"),
        ("ISOMEM_STATICDATA", "ISOMEM_STATIC_DATA"),
        ("ISOMEM_SYMMETRIC_SIZE", SIZE),
        ("SHMEM_SYMETRIC_SIZE", SIZE),
        ("SHMEM_DEBUGG", "SHMEM_DEBUG"),
        ("ISOMEM_NOTHING_LIKE_IT", "oshinfo"),
    ],
)
def test_a_misspelt_name_gets_one_warning(isomem, program, oshinfo, name, advice):
    env = {name: "1"}
    for done in (isomem.run(4, program, "allocate", 8, env=env), oshinfo(env=env)):
        assert done.returncode == 0
        only_line(done, "warning", name, advice)


def test_the_settings_of_other_libraries_get_no_warning(isomem, program):
    names = ("SHMEM_OFI_PROVIDER", "SHMEM_F77", "SHMEM_LD", "SHMEM_HOME", "SMA_OTHER")
    success(isomem.run(2, program, "idle", env=dict.fromkeys(names, "1")))


@pytest.mark.parametrize("value", ["1", ""])
@pytest.mark.parametrize("name", ["SHMEM_VERSION", "SMA_VERSION"])
def test_the_version_is_printed_once(isomem, program, name, value):
    (line,) = success(isomem.run(3, program, "idle", env={name: value}))
    assert_names(line, "Isomem", isomem.settings["VERSION"], "1.6")


@pytest.mark.parametrize("name", ["SHMEM_INFO", "SMA_INFO"])
def test_the_settings_are_printed_once(isomem, program, name):
    lines = success(isomem.run(3, program, "idle", env={name: "1", SIZE: "20M"}))
    assert f'  {SIZE} = "20M"' in lines
    listed = [line.split()[0] for line in lines if re.match(r"  [A-Z]", line)]
    assert listed == sorted(setting.name for setting in SETTINGS)


@pytest.mark.parametrize("name", ["SHMEM_DEBUG", "SMA_DEBUG"])
def test_debugging_makes_each_pe_report(isomem, program, name):
    done = isomem.run(3, program, "idle", env={name: "1"})
    assert (done.returncode, done.stdout) == (0, "")
    assert sorted(re.findall(r"^isomem: PE (\d) of 3: ", done.stderr, re.M)) == ["0", "1", "2"]


@pytest.mark.parametrize("mode", ["auto", "spin", "sleep", "SLEEP", ""])
def test_every_way_of_waiting_works(isomem, program, mode):
    done = isomem.run(3, program, "allocate", 8, env={"ISOMEM_WAIT": mode})
    assert success(done) == from_each(3, "block")


def test_oshinfo_tells_of_the_build_and_the_machine(isomem, oshinfo):
    done = oshinfo(env={"SMA_SYMMETRIC_SIZE": "20M"})
    assert f'  {SIZE} = "20M", from SMA_SYMMETRIC_SIZE' in success(done)
    assert_names(done.stdout, isomem.settings["VERSION"], "shared memory", "CPUs", "heap limit")
    assert success(oshinfo("--version")) == done.stdout.splitlines()[:1]


def test_oshinfo_explains_its_options(oshinfo):
    assert any(line.startswith("usage: oshinfo") for line in success(oshinfo("--help")))
    refusal(oshinfo("--all"), '"--all"', "--help")


def test_oshinfo_and_the_manual_list_every_setting(isomem, oshinfo):
    printed = " ".join(oshinfo(env={"ISOMEM_DEVICE": None}).stdout.split())
    manual = (isomem.folder("mandir") / "man7" / "isomem.7").read_text()
    for setting in SETTINGS:
        assert f"{setting.name} {setting.doc}" in printed
        assert_names(re.sub(r"\\f[BIRP]", "", manual), setting.name, *setting.aliases)
