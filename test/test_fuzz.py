"""A short, seeded run of libFuzzer on the frames of the TCP transport and of the store.

For a longer one, set FUZZ_SECONDS.
"""

import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs import ROOT, output_of
from marks import need

pytestmark = pytest.mark.timeout(900 + int(os.environ.get("FUZZ_SECONDS", "0")))

TARGETS = {
    "frames": ("transport", ("tcp/executor", "tcp/requester", "tcp/send_queue", "wire/exposure")),
    "store": ("bootstrap/store", ("ledger", "protocol")),
}
SANITIZERS = "-fsanitize=fuzzer,address,undefined"
LONG = 2 * 16384 + 8


def frame(kind, detail=0, region=0, offset=0, size=0, rest=b""):
    return struct.pack("=BBHIQQ", kind, detail, 0, region, offset, size) + rest


def pair(first, second):
    return struct.pack("=qq", first, second)


def patch(shape, counts, adds):
    """The last corner of a tensor of int32 with two axes, and tiles of 2 by 8."""
    offsets = [length - count for length, count in zip(shape, counts, strict=True)]
    axes = [*[1] * 6, *shape, *[1] * 6, 2, 8, *[0] * 6, *offsets, *[1] * 6, *counts]
    return struct.pack("=33QiiQ", *axes, 4 * shape[0] * shape[1], 3, 3, adds)


def seeds():
    """Valid streams with each kind of frame, of which many touch the edge of a region."""
    replies = frame(10, offset=1) + frame(11, offset=2, size=8, rest=bytes(8))
    replies += frame(11, offset=3, size=32, rest=bytes(32)) + frame(11, offset=4, size=LONG)
    return [
        frame(0, region=1, offset=56, size=8, rest=b"12345678") + frame(9) + frame(12),
        frame(0, size=LONG),
        frame(0, region=16, size=LONG),
        frame(1, region=1, offset=48, size=16, rest=pair(2, -48) + bytes(32)),
        frame(1, region=1, size=16, rest=pair(2, 48) + bytes(32)),
        frame(1, region=16, size=7, rest=pair(3000, 8)),
        frame(2, region=2, size=64) + frame(2, size=LONG),
        frame(3, region=2, size=16, rest=pair(3, 24)) + frame(3, size=3, rest=pair(30000, 1)),
        frame(4, 4, region=1, offset=56, size=8, rest=pair(1, 0)),
        frame(5, 3, offset=4, size=4, rest=pair(1, 0)),
        frame(6, region=1, size=24, rest=patch((3, 5), (2, 3), adds=0) + bytes(24)),
        frame(6, size=18000, rest=patch((60, 101), (45, 100), adds=1)),
        frame(7, region=2, size=24, rest=patch((3, 5), (2, 3), adds=0)),
        frame(8, size=5, rest=b"hello"),
        replies,
    ]


def store_seeds():
    """Whole meetings, in the pieces that test/fuzz/store.cpp takes."""

    def says(pes, kind, number=0, body=b""):
        message = struct.pack("=IiI", kind, number, len(body)) + body
        return b"".join(bytes([pe, len(message)]) + message for pe in pes)

    def comes(rank, size=3):
        return bytes([3, 104]) + struct.pack("=ii96x", rank, size)

    everyone = range(3)
    begun = comes(1) + comes(2) + says(everyone, 2, body=b"value")
    begun += says([1], 3, body=struct.pack("=ii", 2, 0))
    endings = [says(everyone, 4), says([2], 2) + says([2], 5), says([0], 6, 7)]
    endings += [says([1], 7, body=b"why"), says([2], 8), bytes([10, 0])]
    failures = [comes(1) + comes(1), comes(2, 4), comes(2) + says([2], 5)]
    return [begun + ending + says([1, 2], 9) for ending in endings] + failures


def fuzz(isomem, tmp_path, target, inputs):
    if isomem.sanitized:
        pytest.skip("it brings its own sanitizers, so one run on a plain build is enough")
    need("clang++")
    trial = ["clang++", SANITIZERS, "-x", "c++", os.devnull, "-o", str(tmp_path / "trial")]
    if "LLVMFuzzerTestOneInput" not in subprocess.run(trial, capture_output=True, text=True).stderr:
        pytest.skip("libFuzzer is not installed; it is in libclang-rt-dev")
    isomem.make("generate")
    isomem.make("libcore.la", "libbase.la")

    def compile_one(source):
        made = tmp_path / f"{(ROOT / source).stem}.o"
        flags = ["-std=c++20", "-O1", "-gline-tables-only", SANITIZERS]
        flags += [f"-I{ROOT / folder}" for folder in ("src", "include")]
        output_of("clang++", *flags, "-c", ROOT / source, "-o", made)
        return made

    folder, names = TARGETS[target]
    sources = [f"test/fuzz/{target}.cpp", *(f"src/{folder}/{name}.cpp" for name in names)]
    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compile_one, sources))
    archives = [isomem.build / ".libs" / name for name in ("libcore.a", "libbase.a")]
    output_of(
        "clang++",
        SANITIZERS,
        *objects,
        *archives,
        *isomem.settings["HWLOC_LIBS"].split(),
        "-o",
        tmp_path / target,
    )

    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for index, stream in enumerate(inputs):
        (corpus / f"seed{index}").write_bytes(stream)
    seconds = os.environ.get("FUZZ_SECONDS")
    extent = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=40000"]
    output_of(tmp_path / target, *extent, "-max_len=512", corpus, cwd=tmp_path)


def test_no_stream_leaves_its_regions_or_depends_on_how_it_is_cut(isomem, tmp_path):
    inputs = [bytes([2 * index]) + stream for index, stream in enumerate(seeds())]
    fuzz(isomem, tmp_path, "frames", inputs)


def test_no_messages_upset_the_store_or_keep_news_from_a_pe(isomem, tmp_path):
    fuzz(isomem, tmp_path, "store", store_seeds())
