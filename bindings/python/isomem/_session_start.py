"""Starts sessions, and sees to it that each is closed."""

import _thread
import atexit
import ctypes
import math
import os
import traceback
from collections.abc import Sequence
from contextlib import suppress

from isomem import _ending, _session_script, _session_worker, _worlds, capi
from isomem._errors import Error, MisuseError
from isomem._library import heed_signals, require_success
from isomem._session_pickling import forget_loans
from isomem._types import c_int

KINDS = {
    "thread": capi.SHMEMX_WORKERS_THREADS,
    "process": capi.SHMEMX_WORKERS_PROCESSES,
    "job": capi.SHMEMX_WORKERS_JOB,
}
# The seconds for which a controller that is failing waits for its workers' calls.
PATIENCE = 1.0

_open: set[int] = set()
os.register_at_fork(after_in_child=_open.clear)


def kind_named(given: str) -> str:
    name = {"threads": "thread", "processes": "process"}.get(str(given).lower(), str(given).lower())
    if name not in KINDS:
        raise ValueError(f"kind is {given!r}; give 'thread', 'process' or 'job'")
    return name


def _bind(attr: capi.shmemx_session_attr_t, devices: Sequence[int | None], workers: int) -> object:
    if len(devices) != workers:
        raise ValueError(
            f"devices has {len(devices)} entries; give one for each of {workers} workers"
        )
    listed = (ctypes.c_int * workers)(
        *(-1 if each is None else c_int(each, "device") for each in devices)
    )
    attr.devices = ctypes.addressof(listed)
    return listed


def start(kind: str, workers: int | None, groups: int, devices: Sequence[int | None] | None) -> int:
    """Gives the handle. On a PE that has served, it is 0."""
    _session_script.note_session()
    heed_signals()
    _ending.watch_for_exceptions()
    attr = capi.SHMEMX_SESSION_ATTR_INITIALIZER
    if kind == "job":
        if not capi.shmemx_world_get_current():
            _worlds.init()
        count = _worlds.n_pes() - 1 if workers is None else workers
    elif workers is None:
        raise TypeError(f"a session of the kind {kind!r} needs the number of workers")
    else:
        count = workers
    if c_int(groups, "groups") < 1 or (workers is not None and c_int(workers, "workers") < 1):
        raise MisuseError(f"there are {count} workers in {groups} groups; each must be at least 1")
    attr.kind, attr.workers, attr.groups = KINDS[kind], count, groups
    needed = [_bind(attr, devices, count)] if devices is not None else []

    failures: list[BaseException] = []
    if kind == "thread":
        attr.start_thread = capi.shmemx_start_worker_t(_session_worker.start_thread(failures))
    elif kind == "process":
        words = [*map(os.fsencode, _session_worker.process_command()), None]
        needed.append(command := (ctypes.c_char_p * len(words))(*words))
        attr.command = ctypes.addressof(command)
    made = ctypes.c_size_t()
    try:
        if kind == "job" and _worlds.my_pe() != 0:
            with _session_worker.as_worker():
                require_success(capi.shmemx_session_create(ctypes.byref(attr), ctypes.byref(made)))
            return 0
        require_success(capi.shmemx_session_create(ctypes.byref(attr), ctypes.byref(made)))
    except BaseException as error:
        with suppress(Error):
            close(made.value, 0)  # a Ctrl-C may have come just as it started
        if failures:
            raise failures[0] from error
        raise
    _open.add(made.value)
    return made.value


def close(handle: int, timeout: float) -> None:
    try:
        require_success(capi.shmemx_session_close(handle, timeout))
    finally:
        _open.discard(handle)
        forget_loans(handle)


def _close_and_tell(handle: int, timeout: float) -> None:
    try:
        close(handle, timeout)
    except Error:
        traceback.print_exc(limit=0)


def close_dropped(handle: int) -> None:
    """The collector may be running on one of that session's own threads."""
    if handle in _open:
        with suppress(RuntimeError):
            _thread.start_new_thread(_close_and_tell, (handle, math.inf))


@atexit.register
def _close_all() -> None:
    for handle in list(_open):
        if _ending.is_failing_now():
            with suppress(Error):
                close(handle, PATIENCE)
            continue
        try:
            close(handle, math.inf)
        except Error:  # an exit handler has no other way to set the status
            traceback.print_exc(limit=0)
            _ending.exit_now()
