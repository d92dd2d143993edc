"""The symmetric heap: its cap, the memory that it takes, and life under limits."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from outcomes import from_each, only_line, refusal, success

pytestmark = pytest.mark.timeout(120)

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MACHINE = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/memory.c")


@pytest.fixture
def run_after(isomem, program):
    """Runs a job, oshrun included, from a shell that first runs `setup`."""

    def run(setup, pes, *args, inside=(), env=None):
        shell = (*inside, "bash", "-c", f'{setup} && exec "$@"', "bash")
        return isomem.run(None, *shell, isomem.bin("oshrun"), "-n", pes, program, *args, env=env)

    return run


@pytest.fixture
def unsanitized(isomem):
    if isomem.sanitized:
        pytest.skip("a sanitizer takes terabytes of address space and memory of its own")


@pytest.fixture(scope="module")
def own_mounts():
    """A command prefix under which mounts are private."""
    prefix = ("unshare", "--mount", *(() if os.geteuid() == 0 else ("--map-root-user",)))
    trial = (*prefix, "mount", "-t", "tmpfs", "tmpfs", "/dev/shm")
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode != 0:
        pytest.skip("a mount namespace is not permitted here")
    return prefix


def capped(size):
    return {"SHMEM_SYMMETRIC_SIZE": str(size)}


def assert_one_null(done, pes, *values):
    """The first request was met, the second was not, and the job went on to meet the third."""
    assert done.returncode == 0, done
    assert sorted(done.stdout.splitlines()) == from_each(pes, "block", "null", "block")
    only_line(done, "shmem_malloc", *values)


def skip_without_room(isomem, program, size):
    line = isomem.run(None, program, "allocate", size).stderr
    if "the machine's memory" in line or "the cgroup's memory limit" in line:
        pytest.skip(line.strip())


@pytest.mark.parametrize("cap", [1, 1000, 4097, 2 * MIB, 3 * MIB + 5, GIB + 1])
def test_the_whole_cap_is_one_block_and_no_more(isomem, program, cap):
    done = isomem.run(3, program, "allocate", cap, cap + 1, cap, env=capped(cap))
    assert_one_null(done, 3, cap + 1, "SHMEM_SYMMETRIC_SIZE")


@pytest.mark.parametrize(
    "args",
    [
        ("fill_with_blocks", 5003, 1),
        ("fill_with_blocks", 300007, 65),
        ("fill_with_blocks", 64 * MIB + 1, 100001),
        ("fill_after_fragmenting", 64 * MIB),
        ("fill_by_realloc", 8 * MIB + 3),
    ],
    ids=str,
)
def test_the_whole_cap_can_be_reached_in_steps(isomem, program, args):
    done = isomem.run(2, program, *args, env=capped(args[1]))
    assert done.returncode == 0, done
    only_line(done, "SHMEM_SYMMETRIC_SIZE")


def test_the_lowest_cap_holds_for_all(isomem, program):
    script = 'if [ "$ISOMEM_PE" = 2 ]; then export SHMEM_SYMMETRIC_SIZE=1M; fi; exec "$@"'
    done = isomem.run(4, "sh", "-c", script, "sh", program, "allocate", MIB, MIB + 1, 8)
    assert_one_null(done, 4, "PE 2", "SHMEM_SYMMETRIC_SIZE")


@pytest.mark.parametrize("env", [{}, capped("1000T")], ids=["no cap", "huge cap"])
@pytest.mark.parametrize("size", [MACHINE + 1, (1 << 64) - 1], ids=["machine", "SIZE_MAX"])
def test_a_request_past_the_memory_gives_null(isomem, program, size, env):
    done = isomem.run(3, program, "allocate", 8, size, 8, env=env)
    assert_one_null(done, 3, size)


def test_a_request_past_the_cgroup_limit_gives_null(run_after, own_mounts):
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    found = [
        (folder, "memory.max" if kind == "cgroup2" else "memory.limit_in_bytes")
        for _, folder, kind, options, *_ in mounts
        if kind == "cgroup2" or (kind == "cgroup" and "memory" in options.split(","))
    ]
    if not found:
        pytest.skip("no memory cgroup is mounted")
    # An ordinary file stands in for the limit, so no real cgroup changes.
    setup = f'mount -t tmpfs tmpfs "$FOLDER" && echo {64 * MIB} > "$FOLDER/$FILE"'
    env = dict(zip(("FOLDER", "FILE"), found[0], strict=True))
    done = run_after(setup, 2, "allocate", 16 * MIB, 65 * MIB, 8, inside=own_mounts, env=env)
    assert_one_null(done, 2, "cgroup's memory limit", "64 MiB")


def test_a_calloc_that_overflows_gives_null(isomem, program):
    count = (1 << 61) + 1
    done = isomem.run(3, program, "calloc_overflow", count)
    assert done.returncode == 0, done
    only_line(done, "shmem_calloc", count, "overflows")


@pytest.mark.parametrize("routine", ["malloc", "calloc"])
def test_untouched_pages_take_no_memory(isomem, program, routine):
    success(isomem.run(4, program, "untouched_gibibyte", routine))


def test_a_block_that_moves_stays_sparse(isomem, program):
    success(isomem.run(2, program, "moved_block_stays_sparse"))


def test_a_large_free_returns_memory(isomem, program):
    success(isomem.run(2, program, "free_returns_memory"))


@pytest.mark.parametrize("size", [1000, 3 * MIB + 5])
def test_calloc_clears_a_used_block_and_nothing_else(isomem, program, size):
    success(isomem.run(2, program, "calloc_clears_a_used_block", size))


def test_offsets_beyond_four_gibibytes(isomem, program):
    skip_without_room(isomem, program, 5 * GIB)
    success(isomem.run(2, program, "beyond_four_gibibytes"))


def test_large_alignments(isomem, program):
    done = isomem.run(3, program, "alignments")
    assert done.returncode == 0, done
    only_line(done, "shmem_align", "alignment")


@pytest.mark.plain_only
def test_a_million_live_blocks(isomem, program):
    success(isomem.run(None, program, "a_million_blocks", timeout=110))


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("pes", [2, 16])
def test_an_idle_pe_is_resident_in_ten_megabytes(isomem, program, pes):
    sizes = [int(line) * KIB for line in success(isomem.run(pes, program, "resident_kibibytes"))]
    assert len(sizes) == pes
    assert max(sizes) <= 10_000_000


@pytest.mark.usefixtures("unsanitized")
class TestUnderAnAddressSpaceLimit:
    LIMIT = f"ulimit -v {GIB // KIB}"

    @pytest.mark.parametrize(("pes", "size"), [(1, 256 * MIB), (4, 64 * MIB), (16, 8 * MIB)])
    def test_the_pes_share_what_there_is(self, run_after, pes, size):
        done = run_after(self.LIMIT, pes, "allocate", size, GIB // pes, size)
        assert_one_null(done, pes, "ulimit -v")

    def test_the_program_keeps_room_of_its_own(self, run_after):
        success(run_after(self.LIMIT, 4, "ordinary_malloc", 300 * MIB))

    def test_a_cap_of_more_than_the_usual_share_is_met(self, run_after):
        cap = 170 * MIB
        done = run_after(self.LIMIT, 4, "allocate", cap, cap + 1, cap, env=capped(cap))
        assert_one_null(done, 4, "SHMEM_SYMMETRIC_SIZE")

    def test_a_cap_may_be_reached_after_fragmenting(self, run_after):
        done = run_after(self.LIMIT, 4, "fill_after_fragmenting", 64 * MIB, env=capped("64M"))
        assert done.returncode == 0, done

    def test_a_cap_that_cannot_be_met_still_starts(self, run_after):
        done = run_after(self.LIMIT, 4, "allocate", MIB, GIB // 2, MIB, env=capped("1G"))
        assert_one_null(done, 4, "ulimit -v")

    def test_too_little_is_refused_at_the_start(self, run_after):
        refusal(run_after(f"ulimit -v {96 * KIB}", 32, "idle"), "shmem_init", "ulimit -v")


def test_under_a_file_size_limit(run_after):
    done = run_after(f"ulimit -f {64 * KIB}", 2, "allocate", 32 * MIB, 65 * MIB, 8)
    assert_one_null(done, 2, "ulimit -f")


@pytest.mark.parametrize("kibibytes", [0, 64, 4096])
def test_too_low_a_file_size_limit_is_refused_at_the_start(run_after, kibibytes):
    refusal(run_after(f"ulimit -f {kibibytes}", 2, "idle"), "shmem_init", "ulimit -f")


def test_with_a_tiny_dev_shm(run_after, own_mounts):
    setup = "mount -t tmpfs -o size=4k tmpfs /dev/shm"
    success(run_after(setup, 2, "free_returns_memory", inside=own_mounts))


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
def test_under_valgrind(isomem, program, tmp_path):
    # Its own remarks, such as on debug formats that it does not know, go to the log.
    log = f"--log-file={tmp_path}/valgrind.%p"
    done = isomem.run(2, "valgrind", log, "--error-exitcode=9", program, "allocate", 8, 8 * MIB)
    logs = "".join(path.read_text() for path in tmp_path.iterdir())
    if "debuginfo reader" in logs:
        pytest.skip("this valgrind cannot read the compiler's debug information")
    assert done.returncode == 0, logs
    assert success(done) == from_each(2, "block", "block")
