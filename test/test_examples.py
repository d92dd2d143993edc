"""The examples give the right answers on any number of PEs, and over a network."""

import random
from collections import Counter

import pytest

from jobs import LAYOUTS, LOOPBACK, ROOT
from marks import full_only, need_fortran
from outcomes import success

NETWORKS = [("tcp", 3), ("triples", 7), ("reordered", 4), ("reordered_pairs", 5)]
CHECKED = [("checked", 3), ("checked_and_held_back", 3)]
JOBS = [("one_node", pes) for pes in (1, 2, 3, 4, 7)] + NETWORKS + CHECKED
STENCIL_CHECKSUM = "7FEF69E9BC72FD10"
AGREES = "Every count agrees with sort | uniq -c.\n"
TENSOR_EXAMPLES = {
    "collectives": ("all_gather", "one_shot_all_reduce", "reduce_scatter", "two_shot_all_reduce"),
    "matmul": ("matrix_product",),
    "experts": ("experts",),
}

TEXTS = {
    "empty": [b""],
    "only white space": [b" \t\r\n\v\f" * 50],
    "one word": [b"word"],
    "no newline between files": [b"ab", b"cd", b"", b"ab"],
    "CRLF": [b"one two\r\ntwo one\r\n\r\none\r\n"],
    "prefixes of each other": [b" ".join(b"a" * (length % 40) for length in range(400))],
    "long words": [b"x" * 300_000 + b" y " + b"x" * 300_000 + b" " + b"x" * 299_999 + b"z"],
    "as long as a read": [b"ab " * 21845 + b"c", b"d" * 65535, b"e" * 65536],
    "any bytes": [random.Random(1).randbytes(100_000), b"\0 \0\0 a\0b a\0c \xff\x85\xa0 \0"],
    "all different": [b" ".join(b"%d" % number for number in range(30_000))],
    "all the same": [b"same " * 30_000],
}


@pytest.fixture
def word_count(isomem):
    return isomem.compile("examples/word_count.c")


def write_files(folder, texts):
    paths = [folder / f"it's file $number {number}.txt" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    return paths


def check_with_uniq(isomem, program, *files, **how):
    script = ROOT / "examples" / "check_word_count.sh"
    return isomem.run(None, script, isomem.bin("oshrun"), 3, program, *files, **how)


@pytest.mark.parametrize(
    ("kind", "layout", "pes"),
    [(kind, "one_node", pes) for kind in TEXTS for pes in (1, 2, 7)]
    + [
        (kind, *job)
        for kind in ("prefixes of each other", "long words", "any bytes")
        for job in NETWORKS
    ]
    + [("any bytes", *job) for job in CHECKED],
)
def test_word_count_matches_a_serial_count(isomem, word_count, tmp_path, kind, layout, pes):
    job = isomem.run(pes, word_count, *write_files(tmp_path, TEXTS[kind]), env=LAYOUTS[layout])
    success(job)
    counts = Counter(word for text in TEXTS[kind] for word in text.split())
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    printed = job.stdout.encode(errors="surrogateescape").splitlines()
    assert printed == [b"%7d %s" % (count, word) for word, count in ranked]


@pytest.mark.parametrize("kind", TEXTS)
def test_word_count_agrees_with_uniq(isomem, word_count, tmp_path, kind):
    job = check_with_uniq(isomem, word_count, *write_files(tmp_path, TEXTS[kind]))
    success(job)
    assert f" words: {sum(len(text.split()) for text in TEXTS[kind])}," in job.stdout
    assert job.stdout.endswith(AGREES)


def test_word_count_can_be_checked_on_a_pipe(isomem, word_count):
    job = check_with_uniq(isomem, word_count, "/dev/stdin", stdin="b a b\n")
    assert job.stdout.startswith("      2 b\n      1 a\n")
    assert job.stdout.endswith(AGREES)


def test_a_wrong_word_count_is_noticed(isomem, tmp_path):
    job = check_with_uniq(isomem, "true", *write_files(tmp_path, [b"word"]))
    assert (job.returncode, job.stderr) == (1, "The counts differ from those of sort | uniq -c.\n")


@pytest.mark.parametrize(
    ("name", "reason"), [("absent", "No such file or directory"), (".", "Is a directory")]
)
def test_word_count_names_a_file_that_it_cannot_read(isomem, word_count, tmp_path, name, reason):
    job = check_with_uniq(isomem, word_count, ROOT / "LICENSE", tmp_path / name)
    assert (job.returncode, job.stdout) == (1, "")
    assert job.stderr.splitlines()[0] == f"word_count: {tmp_path / name}: {reason}"


def stencil_output(pes):
    return (
        f"checksum {STENCIL_CHECKSUM}\n"
        f"200 steps on 257 x 128 cells, {pes} PEs: 0 cells differ from a serial run\n"
    )


@pytest.mark.parametrize(("layout", "pes"), JOBS)
@pytest.mark.parametrize("source", ["stencil.c", "stencil.f90"])
def test_stencil_has_one_result_in_every_language(isomem, source, layout, pes):
    if source.endswith(".f90"):
        need_fortran(isomem)
    job = isomem.run(pes, isomem.compile(f"examples/{source}"), env=LAYOUTS[layout])
    assert (job.returncode, job.stdout, job.stderr) == (0, stencil_output(pes), "")


@pytest.mark.plain_only
@pytest.mark.parametrize(("layout", "pes"), [("one_node", 1), ("one_node", 4), CHECKED[1]])
def test_stencil_has_that_result_in_python(isomem, layout, pes):
    pytest.importorskip("numpy")
    job = isomem.python(pes, ROOT / "examples/stencil.py", env=LAYOUTS[layout])
    assert (job.returncode, job.stdout, job.stderr) == (0, stencil_output(pes), "")


@pytest.mark.plain_only
@pytest.mark.parametrize(("layout", "pes"), [("one_node", 1), CHECKED[1]])
def test_rows_go_around_the_ring_on_a_stream(isomem, layout, pes):
    pytest.importorskip("numpy")
    job = isomem.python(pes, ROOT / "examples/stream_ring.py", env=LAYOUTS[layout])
    assert (job.returncode, job.stdout, job.stderr) == (0, f"{pes} rows went around the ring\n", "")


@pytest.mark.plain_only
@pytest.mark.parametrize(
    ("layout", "pes", "rounds"),
    [
        *(("one_node", pes, 1000 if pes == 2 else 100) for pes in (1, 2, 5)),
        ("reordered_pairs", 3, 100),
        ("checked_and_held_back", 2, 10),
        *(full_only("one_node", pes, 1000) for pes in (1, 3, 4, 5)),
        *(full_only(layout, 5, 1000) for layout in ("tcp", "reordered_pairs")),
    ],
)
@pytest.mark.parametrize("example", TENSOR_EXAMPLES)
def test_what_is_built_from_tensors_matches_numpy(isomem, example, layout, pes, rounds):
    pytest.importorskip("numpy")
    program = ROOT / f"examples/tensor_{example}.py"
    assert success(isomem.python(pes, program, rounds, env=LAYOUTS[layout], timeout=240)) == [
        f"{name}: {rounds} rounds on {pes} PEs match NumPy" for name in TENSOR_EXAMPLES[example]
    ]


@pytest.mark.parametrize(("layout", "pes"), JOBS)
def test_sample_sort_matches_a_serial_sort(isomem, layout, pes):
    job = isomem.run(pes, isomem.compile("examples/sample_sort.cpp"), env=LAYOUTS[layout])
    success(job)
    assert job.stdout.startswith(f"{50_000 * pes} keys on {pes} PEs")
    assert job.stdout.endswith(": 0 PEs differ from a serial sort\n")


def test_threads_are_pes_without_a_launcher(isomem):
    program = isomem.compile("examples/thread_pes.c", "-pthread")
    job = isomem.run(None, program, env=LOOPBACK)
    assert (job.returncode, job.stdout, job.stderr) == (
        0,
        "4 of 4 threads have the right sum\n",
        "",
    )
