"""Lets workers find the functions and classes of the controller's main script."""

import ast
import sys
import threading
import tokenize
import types
from functools import reduce
from typing import Any

_NAME_ON_WORKERS = "__mp_main__"  # as in multiprocessing, which some scripts look for
MODULES = ("__main__", _NAME_ON_WORKERS)


class ReachedSession(BaseException):
    """Ends a worker's run of a script that has no `if __name__ == "__main__"`."""


_known: dict[str, object] | None = None  # what the script had defined at its first session
_pending: tuple[str, str] | None = None  # on a worker, the script that is yet to be run
_running = threading.local()


def _source(path: str) -> str:
    with tokenize.open(path) as file:
        return file.read()


def location() -> tuple[str, str]:
    """Its file, which is empty in a notebook or at a prompt, and its package."""
    main = sys.modules["__main__"]
    return getattr(main, "__file__", None) or "", getattr(main, "__package__", None) or ""


def note_session() -> None:
    """A worker runs the script only so far, and leaves out what is under an `if`."""
    global _known  # noqa: PLW0603
    if getattr(_running, "script", False):
        raise ReachedSession
    if _known is None:
        _known = _definitions()


def _definitions() -> dict[str, object]:
    try:
        statements = ast.parse(_source(location()[0])).body
    except (OSError, SyntaxError, ValueError):
        return {}
    names = {each.name for each in statements if isinstance(each, ast.FunctionDef | ast.ClassDef)}
    return {name: each for name, each in vars(sys.modules["__main__"]).items() if name in names}


def has(definition: Any) -> bool:
    first, *rest = definition.__qualname__.split(".")
    found = (_known or {}).get(first)
    return reduce(lambda outer, name: getattr(outer, name, None), rest, found) is definition


def expect(path: str, package: str) -> None:
    global _pending  # noqa: PLW0603
    _pending = (path, package)


def _run(path: str, package: str) -> None:
    global _known, _pending
    script = types.ModuleType(_NAME_ON_WORKERS)
    script.__file__, script.__package__ = path, package
    sys.modules["__main__"] = sys.modules[_NAME_ON_WORKERS] = script
    _running.script = True
    try:
        exec(compile(_source(path), path, "exec"), vars(script))
    except ReachedSession:
        pass
    except BaseException as error:
        raise ImportError(
            f"a worker runs {path} to find its functions, and that has failed with {error!r}; put"
            ' what only the controller should do under if __name__ == "__main__"'
        ) from error
    finally:
        _running.script = False
    _known, _pending = _definitions(), None


def find(qualified_name: str) -> Any:
    if _pending is not None:
        _run(*_pending)
    return reduce(getattr, qualified_name.split("."), sys.modules["__main__"])
