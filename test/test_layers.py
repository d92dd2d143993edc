"""The source tree keeps its shape: includes point downwards, and make knows every file."""

import re

from jobs import ROOT

# A folder of src/ may include itself and the folders on lower lines.
LAYERS = """
    tools
    capi
    session
    world
    channel tensor
    stream
    collective
    core
    transport
    bootstrap memory
    launch
    device net
    kernels
    base
"""
HEIGHT = {
    folder: height
    for height, line in enumerate(reversed(LAYERS.splitlines()))
    for folder in line.split()
}
SOURCE = ROOT / "src"


def includes():
    """Each (file, header) in src/, where the header is one of src/ too."""
    for path in sorted(SOURCE.rglob("*.[ch]pp")):
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE):
            for header in (path.parent / name, SOURCE / name):
                if header.is_file():
                    yield path.relative_to(SOURCE), header.resolve().relative_to(SOURCE)


def test_every_folder_has_a_layer():
    assert {path.relative_to(SOURCE).parts[0] for path in SOURCE.rglob("*.[ch]pp")} == set(HEIGHT)


def test_a_folder_includes_only_lower_ones():
    found = list(includes())
    assert found
    upward = [
        f"{path} includes {header}"
        for path, header in found
        if header.parts[0] != path.parts[0] and HEIGHT[header.parts[0]] >= HEIGHT[path.parts[0]]
    ]
    assert upward == []


def test_every_source_is_listed_for_make():
    patterns = ("src/**/*.cpp", "generated/src/*.cpp", "man/*.1")
    patterns += ("test/api/*.c", "test/api/*.cpp", "test/unit/*.cpp")
    present = [str(path.relative_to(ROOT)) for pattern in patterns for path in ROOT.glob(pattern)]
    listed = re.findall(r"^    (\S+)", (ROOT / "sources.am").read_text(), re.MULTILINE)
    assert set(listed) == set(present)
