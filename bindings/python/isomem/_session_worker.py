"""A session's worker, which runs Python's functions beside those of C."""

import ctypes
import importlib
import json
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import reduce
from typing import Any

from isomem import _blocks, _ending, _foreign, _session_script, capi
from isomem._errors import BrokenError, MisuseError
from isomem._library import require_success
from isomem._operands import local
from isomem._session_pickling import Parcel, present
from isomem._session_values import (
    Share,
    Value,
    array_of,
    bytes_of,
    fill,
    fill_tensor,
    fits_a_tensor,
    read,
)
from isomem._teams import Team
from isomem._types import Wrapper
from isomem._worlds import choose, print_by_lines

# The one function in the registry through which all of Python's are called. Its arguments are a
# parcel's buffers, its pickle and its references.
ENTRY = b"python"

# The results that the library has, by their owners: each object, and what its elements need.
_results: dict[int, list[Any]] = {}
_thread = threading.local()


def _forget_result(owner: int) -> None:
    del _results[owner]


_release = capi.shmemx_release_t(_forget_result)


def _argument(arguments: Any, index: int) -> Any:
    value = arguments[index]
    if value.owner in _results:
        return _results[value.owner][0]
    if value.kind == capi.SHMEMX_VALUE_TENSOR:
        return array_of(Share.of_argument(index))
    return read(value)


def _fill_foreign(value: Value, result: object) -> object:
    """A tensor of the device or of another library stays what it is, and collectives can use it."""
    if isinstance(result, Wrapper) or (
        not hasattr(result, "__array_finalize__") and _foreign.is_foreign(result)
    ):
        with suppress(TypeError, ValueError, BufferError, RuntimeError):
            view = local(result, "the result")
            if view.flags.c_contiguous and fits_a_tensor(view):
                return fill_tensor(value, view)
    value.kind = capi.SHMEMX_VALUE_OBJECT
    return None


def _hand_over(result: object) -> None:
    value = Value()
    needed = fill(value, result)
    if needed is NotImplemented:
        needed = _fill_foreign(value, result)
    elif value.kind == capi.SHMEMX_VALUE_TENSOR:
        result = needed  # it may be a packed copy
    if value.kind in (capi.SHMEMX_VALUE_TENSOR, capi.SHMEMX_VALUE_OBJECT):
        entry = [result, needed]
        _results[id(entry)] = entry
        value.owner, value.release = id(entry), _release
    capi.shmemx_worker_return(ctypes.byref(value))


def _call(count: int, address: int) -> None:
    if not _thread.world:
        _thread.world = capi.shmemx_world_get_current()
        choose(_thread.world)
    arguments = (Value * count).from_address(address)
    at = 0
    while arguments[at].kind != capi.SHMEMX_VALUE_BYTES:
        at += 1
    buffers = [_argument(arguments, index) for index in range(at)]
    present.argument = lambda number: _argument(arguments, at + 1 + number)
    function, args, kwargs = pickle.loads(bytes_of(arguments[at]), buffers=buffers)
    if isinstance(function, str):
        module, _, name = function.partition(":")
        function = reduce(getattr, name.split("."), importlib.import_module(module))
    if (result := function(*args, **kwargs)) is not None:
        _hand_over(result)


def _explain(error: BaseException) -> str:
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    lines = traceback.format_exception_only(error)  # a SyntaxError's place comes first
    summary = next(each for each in lines if not each.startswith(" ")).partition("\n")[0]
    if trace is not None:
        summary = f"{trace.tb_frame.f_code.co_name}: {summary}"
    whole = "".join(traceback.format_exception(type(error), error, trace)).rstrip()
    return f"{summary}\n{whole}" if trace is not None else whole


def _run(count: int, address: int, _context: int) -> int:
    try:
        _call(count, address)
    except BaseException as error:
        reason = _explain(error).replace("\0", "\\0")
        return capi.shmemx_worker_error(reason.encode(errors="backslashreplace"))
    return 0


_entry = capi.shmemx_function_t(_run)


@contextmanager
def as_worker() -> Iterator[None]:
    """Goes around the call in which the thread serves."""
    require_success(capi.shmemx_worker_register(ENTRY, _entry, None))
    choice, _thread.world = capi.shmemx_world_get_choice(), 0
    try:
        yield
    finally:
        if _thread.world:
            _blocks.end_blocks("belongs to a session that has been closed", _thread.world)
            _ending.forget_world(_thread.world)
            choose(choice)


def serve(ticket: bytes) -> int:
    """Gives the code. The controller says what went wrong."""
    with as_worker():
        try:
            return capi.shmemx_session_serve(ticket)
        except BrokenError as error:
            return error.code


def process_command() -> list[str]:
    """For a worker that imports as the controller does."""
    surroundings = json.dumps([list(map(str, sys.path)), sys.argv, _session_script.location()])
    start = (
        "import json, sys; sys.path[:], sys.argv[:], script = json.loads(sys.argv[1]);"
        " from isomem._session_worker import run_process; run_process(*script)"
    )
    flags = ["-" + "O" * sys.flags.optimize] * bool(sys.flags.optimize)
    flags += ["-B"] * sys.dont_write_bytecode + [f"-W{each}" for each in sys.warnoptions]
    return [sys.executable, *flags, "-c", start, surroundings]


def run_process(script: str, package: str) -> None:
    _session_script.expect(script, package)
    print_by_lines()
    sys.exit(serve(os.environ.pop("ISOMEM_WORKER").encode()))


def identity(given: object) -> object:
    return given


def pack(given: object, in_process: bool) -> bytes | str:
    """The pickle, or else why there is none, which is no reason for a call to fail."""
    try:
        return Parcel(given, borrowers=int(in_process)).pickle
    except Exception as error:
        return f"its {type(given).__name__} cannot be pickled: {error}"


def start_thread(failures: list[BaseException]) -> Callable[[bytes, int], int]:
    def start(ticket: bytes, _context: int) -> int:
        try:
            threading.Thread(
                target=serve, args=(ticket,), name="isomem worker", daemon=True
            ).start()
        except BaseException as error:
            failures.append(error)
            return 1
        return 0

    return start


def worker_group() -> Team:
    """The team of the calling worker's group. It is for the functions that a session runs."""
    if not (handle := capi.shmemx_worker_group()):
        raise MisuseError("this thread is not running a function for a session's worker")
    return Team._constant(handle)
