"""A short, seeded run of libFuzzer on the frames of the TCP transport.

For a longer one, set FUZZ_SECONDS.
"""

import os
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobs import ROOT, output_of

SOURCES = [
    "test/fuzz/frames.cpp",
    *(
        f"src/transport/tcp/{name}.cpp"
        for name in ("executor", "exposure", "requester", "send_queue")
    ),
]
SANITIZERS = "-fsanitize=fuzzer,address,undefined"
LONG = 2 * 16384 + 8


def frame(kind, detail=0, region=0, offset=0, size=0, rest=b""):
    return struct.pack("=BBHIQQ", kind, detail, 0, region, offset, size) + rest


def pair(first, second):
    return struct.pack("=qq", first, second)


def seeds():
    """Valid streams with each kind of frame, of which many touch the edge of a region."""
    replies = frame(9, offset=1) + frame(10, offset=2, size=8, rest=bytes(8))
    replies += frame(10, offset=3, size=32, rest=bytes(32)) + frame(10, offset=4, size=LONG)
    return [
        frame(0, region=1, offset=56, size=8, rest=b"12345678") + frame(8) + frame(11),
        frame(0, size=LONG),
        frame(0, region=16, size=LONG),
        frame(1, region=1, offset=48, size=16, rest=pair(2, -48) + bytes(32)),
        frame(1, region=1, size=16, rest=pair(2, 48) + bytes(32)),
        frame(1, region=16, size=7, rest=pair(3000, 8)),
        frame(2, region=2, size=64) + frame(2, size=LONG),
        frame(3, region=2, size=16, rest=pair(3, 24)) + frame(3, size=3, rest=pair(30000, 1)),
        frame(4, 4, region=1, offset=56, size=8, rest=pair(1, 0)),
        frame(5, 3, offset=4, size=4, rest=pair(1, 0)),
        frame(6, 3, region=1, offset=56, size=8, rest=bytes(8)) + frame(6, 12, size=LONG),
        frame(7, size=5, rest=b"hello"),
        replies,
    ]


@pytest.fixture
def fuzzer(isomem, tmp_path):
    if isomem.sanitized:
        pytest.skip("it brings its own sanitizers, so one run on a plain build is enough")
    if shutil.which("clang++") is None:
        pytest.skip("clang++ is not installed")
    trial = ["clang++", SANITIZERS, "-x", "c++", os.devnull, "-o", str(tmp_path / "trial")]
    if "LLVMFuzzerTestOneInput" not in subprocess.run(trial, capture_output=True, text=True).stderr:
        pytest.skip("libFuzzer is not installed; it is in libclang-rt-dev")
    isomem.make("generate")
    isomem.make("libcore.la", "libbase.la")

    def compile_one(source):
        made = tmp_path / f"{(ROOT / source).stem}.o"
        flags = ["-std=c++20", "-O1", "-gline-tables-only", SANITIZERS, f"-I{ROOT / 'src'}"]
        output_of("clang++", *flags, "-c", ROOT / source, "-o", made)
        return made

    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compile_one, SOURCES))
    archives = [isomem.build / ".libs" / name for name in ("libcore.a", "libbase.a")]
    output_of("clang++", SANITIZERS, *objects, *archives, "-o", tmp_path / "frames")
    return tmp_path / "frames"


@pytest.mark.timeout(900 + int(os.environ.get("FUZZ_SECONDS", "0")))
def test_no_stream_leaves_its_regions_or_depends_on_how_it_is_cut(fuzzer, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for index, stream in enumerate(seeds()):
        (corpus / f"seed{index}").write_bytes(bytes([2 * index]) + stream)
    seconds = os.environ.get("FUZZ_SECONDS")
    extent = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=40000"]
    output_of(fuzzer, *extent, "-max_len=512", corpus, cwd=tmp_path)
