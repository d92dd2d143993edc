"""Prints where below a prefix a Python package belongs: python3 site_folder.py PREFIX."""

import site
import sys
from pathlib import Path


def site_folder(prefix: Path) -> Path:
    """A folder that this interpreter searches, if the prefix has one, and else the usual name."""
    for searched in (*site.getsitepackages(), site.getusersitepackages()):
        for lib in ("lib", "lib64"):
            if Path(searched).is_relative_to(prefix / lib):
                return Path(searched).relative_to(prefix)
    return Path(f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages")


if __name__ == "__main__":
    print(site_folder(Path(sys.argv[1])))
