"""The manual is true: its programs run, its links lead somewhere, and it lists every setting.

A fenced block of code is one of two things:

- A program, whose first line is a comment with its file's name. A `console` block of that page
  runs it: the lines after `$ ` go to the shell, and the others are the output, in any order.
- An excerpt of a file in test/manual, apart from white space. That file is run here.

Those that cannot be run are in NOT_RUN, and are only compiled or parsed.
"""

import ast
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from bindings.api.settings import SETTINGS
from jobs import LOOPBACK, ROOT, output_of
from marks import need, need_fortran
from outcomes import refusal, success

pytestmark = pytest.mark.plain_only

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *DOCS]
SURROUNDINGS = ROOT / "test" / "manual"
SUFFIXES = {"c": ".c", "cpp": ".cpp", "fortran": ".f90", "python": ".py"}
FENCED = re.compile(r"^ *```(.*)\n((?:.*\n)*?) *```$", re.MULTILINE)

NOT_RUN = {
    "gpu.c": "needs a GPU",
    "with_mpi.c": "needs an MPI job",
    "weights.py": "needs PyTorch",
    "meeting.c": "names other hosts and their certificates",
    "meeting.py": "names other hosts and their certificates, and needs mpi4py",
}
# The PEs of each file in test/manual that is run.
PES = {"excerpts.c": 4, "excerpts.cpp": 2, "excerpts.f90": 2}


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def file_name(self):
        named = re.match(r"(?://|#|!) (\w+\.\w+)\n", self.text)
        return named[1] if named and self.language in SUFFIXES else None

    @property
    def commands(self):
        return re.findall(r"^\$ (.*)", self.text, re.MULTILINE)


def blocks_of(page):
    text = page.read_text()
    for found in FENCED.finditer(text):
        yield Block(page, text.count("\n", 0, found.start()) + 1, *found.groups())


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
CONSOLES = [block for block in BLOCKS if block.language == "console"]
PROGRAMS = [block for block in BLOCKS if block.file_name]


def squeezed(code):
    return "".join(code.split())


def is_checked(block):
    if block.file_name:
        commands = (line for each in CONSOLES if each.page == block.page for line in each.commands)
        return block.file_name in NOT_RUN or any(block.file_name in c.split() for c in commands)
    if block.language in SUFFIXES:
        files = SURROUNDINGS.glob(f"*{SUFFIXES[block.language]}")
        return any(squeezed(block.text) in squeezed(file.read_text()) for file in files)
    # Code must not get past by naming another language, or none.
    if block.language == "":
        return not re.search(r"\)(;| {)$|^ *(#include|import|call) ", block.text, re.MULTILINE)
    return block.language in ("sh", "console")


def test_every_block_of_code_is_checked():
    assert [str(block) for block in BLOCKS if not is_checked(block)] == []
    files = {file.name for file in SURROUNDINGS.glob("*.*")}
    assert files | {block.file_name for block in PROGRAMS} >= NOT_RUN.keys()
    assert files - NOT_RUN.keys() == PES.keys()


@pytest.fixture(scope="module")
def users_environment(isomem):
    if isomem.sanitized:
        pytest.skip("the manual's commands do not link a sanitizer")
    folders = (isomem.folder("bindir"), Path(sys.executable).parent, os.environ["PATH"])
    return {
        **LOOPBACK,
        **isomem.python_environment,
        "PATH": os.pathsep.join(map(str, folders)),
        # A warning would be output that the page does not show.
        "SHMEM_CC": f"{isomem.settings['CC']} -Wall -Wextra",
        "SHMEM_CXX": f"{isomem.settings['CXX']} -Wall -Wextra",
    }


@pytest.mark.parametrize("console", CONSOLES, ids=str)
def test_commands_print_what_the_page_shows(isomem, users_environment, tmp_path, console):
    script = "\n".join(console.commands)
    if "oshfort" in script:
        need_fortran(isomem)
    if "python3" in script:
        pytest.importorskip("numpy")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for block in PROGRAMS:
        if block.page == console.page and block.file_name in script.split():
            (tmp_path / block.file_name).write_text(block.text)

    done = isomem.run(None, "sh", "-ec", script, env=users_environment, cwd=tmp_path, timeout=240)
    shown = [line for line in console.text.splitlines() if not line.startswith("$ ")]
    printed = done.stdout.splitlines() + done.stderr.splitlines()
    assert (done.returncode, sorted(printed)) == (0, sorted(shown))


def run_excerpts(isomem, name, *args, env=None):
    if name.endswith(".f90"):
        need_fortran(isomem)
    program = isomem.compile(SURROUNDINGS / name, "-O0")
    return isomem.run(PES[name], program, *args, env=env)


@pytest.mark.parametrize("name", PES)
def test_excerpts_run(isomem, name):
    assert success(run_excerpts(isomem, name)) == []


@pytest.mark.parametrize(
    ("page", "name", "mistake"),
    [
        ("programming.md", "excerpts.c", "pe"),
        ("troubleshooting.md", "excerpts.c", "overrun"),
        ("tensors.md", "excerpts.c", "shape"),
        ("kernels.md", "excerpts.cpp", "pe"),
        ("channels.md", "excerpts.cpp", "offset"),
        ("fortran.md", "excerpts.f90", "section"),
    ],
)
def test_a_mistake_gives_the_line_that_the_page_quotes(isomem, page, name, mistake):
    env = {"ISOMEM_CHECK": "1"} if mistake == "overrun" else None
    line = refusal(run_excerpts(isomem, name, mistake, env=env))
    assert line in (ROOT / "docs" / page).read_text().splitlines()


@pytest.mark.parametrize("name", NOT_RUN)
def test_what_cannot_be_run_compiles(isomem, tmp_path, name):
    shown = [block.text for block in PROGRAMS if block.file_name == name]
    (code,) = shown or [(SURROUNDINGS / name).read_text()]
    if name.endswith(".py"):
        ast.parse(code)
        return
    flags = []
    if "cuda" in code:
        if not isomem.settings["NVCC"]:
            pytest.skip("the CUDA Toolkit was not found")
        flags = shlex.split(isomem.settings["CUDA_CFLAGS"])
    compiler = [isomem.bin("oshcc")]
    if "MPI_" in code:
        need("mpicc")
        compiler = ["mpicc", "-I", isomem.folder("includedir")]
    source = tmp_path / name
    source.write_text(code)
    output_of(*compiler, *flags, "-Wall", "-Werror", "-fsyntax-only", source)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose_of(page))
    return [target for target in targets if "://" not in target]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    def resolves(page, link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    pages = [*PAGES, ROOT / "bench" / "README.md"]
    links = [(page, link) for page in pages for link in links_of(page)]
    assert len(links) > 100
    assert [f"{page.name}: {link}" for page, link in links if not resolves(page, link)] == []


def test_the_readme_has_a_row_for_every_page():
    rows = re.findall(r"^\|.*", prose_of(ROOT / "README.md"), re.MULTILINE)
    listed = re.findall(r"\]\(docs/([^)#]+)\)", "\n".join(rows))
    assert set(listed) == {page.name for page in DOCS}


def test_the_page_of_settings_agrees_with_their_description():
    page = (ROOT / "docs" / "settings.md").read_text().replace("`", "")
    rows = re.findall(r"^\| ([A-Z_]+)(?: ([†‡]))? \| (.*?) \| (.*?) \| .+ \|$", page, re.MULTILINE)

    def row_of(setting):
        mark = "†" if "PE 0's value holds." in setting.doc else ""
        mark = "‡" if "holds for PEs that have none" in setting.doc else mark
        return (setting.name, mark, re.split(",? such as ", setting.values)[0], setting.default)

    assert sorted(rows) == sorted(map(row_of, SETTINGS))
    assert {alias for each in SETTINGS for alias in each.aliases} <= set(re.findall(r"\w+", page))
