"""Isomem's library, headers and compiler wrappers, laid out as under a prefix.

A wheel carries this file as isomem_native/__init__.py. Installers disagree on the path from their
scripts to their packages, so each wrapper is an entry point that finds the real one from here.
"""

import os
import signal
import sys
from pathlib import Path


def run_wrapper() -> None:
    name = Path(sys.argv[0]).resolve().name
    # The real wrapper does not know this entry point for itself, and would run it for ever.
    mark = f"{name} {os.getpid()}"
    if os.environ.get("_ISOMEM_WRAPPER") == mark:
        sys.exit(f"{name}: SHMEM_CC, SHMEM_CXX or SHMEM_FC names this wrapper itself; unset it")
    os.environ["_ISOMEM_WRAPPER"] = mark
    # Python ignores these two, and the compiler would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv("/bin/sh", ("sh", Path(__file__).parent / "bin" / name, *sys.argv[1:]))
