"""Writes every generated file into one folder: python3 -m bindings.generate FOLDER."""

import argparse
from itertools import chain
from pathlib import Path

from . import fortran, headers, library, manual, python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    root = Path(__file__).resolve().parents[2]

    written: set[Path] = set()
    for name, text in chain(
        headers.files(root),
        library.files(),
        manual.files(root),
        fortran.files(root),
        python.files(),
    ):
        path = folder / name
        if path in written:
            raise SystemExit(f"two entries in bindings/api both give {name}; rename one")
        written.add(path)
        # An unchanged file keeps its time, so that make does not rebuild what depends on it.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    for stale in set(folder.glob("man3/*.3")) - written:
        stale.unlink()


if __name__ == "__main__":
    main()
