"""Lets workers find the functions and classes of the controller's main script."""

import ast
import sys
import threading
import tokenize
import types
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

_NAME_ON_WORKERS = "__mp_main__"  # as in multiprocessing, which some scripts look for
MODULES = ("__main__", _NAME_ON_WORKERS)


class ReachedSession(BaseException):
    """Ends a worker's run of a script that has no `if __name__ == "__main__"`."""


_known: dict[str, object] | None = None  # what the script had defined at its first session
_known_source = ""
_pending: tuple[str, str, str] | None = None  # on a worker, the script that is yet to be run
_running = threading.local()


def _source(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return ""


def location() -> tuple[str, str]:
    """Its file, which is empty in a notebook or at a prompt, and its package."""
    main = sys.modules["__main__"]
    return getattr(main, "__file__", None) or "", getattr(main, "__package__", None) or ""


def note_session() -> None:
    """A worker runs the script only so far, and leaves out what is under an `if`."""
    global _known  # noqa: PLW0603
    if getattr(_running, "script", False):
        raise ReachedSession
    source = _source(location()[0])
    if _known is None:
        _note_definitions(source)
    elif source != _known_source:  # a new worker would run other code than the controller does
        _known = {}


def _names_bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    else:
        for child in ast.iter_child_nodes(node):
            yield from _names_bound(child)


def _note_definitions(source: str) -> None:
    """A name that is bound twice may mean something else on a worker."""
    global _known, _known_source
    _known, _known_source = {}, source
    with suppress(SyntaxError, ValueError):
        tree, found = ast.parse(source), vars(sys.modules["__main__"])
        bindings = Counter(_names_bound(tree))
        for each in tree.body:
            if isinstance(each, ast.FunctionDef | ast.ClassDef) and bindings[each.name] == 1:
                _known[each.name] = found.get(each.name)


def has(definition: Any) -> bool:
    first, *rest = definition.__qualname__.split(".")
    found = (_known or {}).get(first)
    return reduce(lambda outer, name: getattr(outer, name, None), rest, found) is definition


def expect(path: str, package: str) -> None:
    global _pending  # noqa: PLW0603
    _pending = (path, package, _source(path))


def _run(path: str, package: str, source: str) -> None:
    global _pending  # noqa: PLW0603
    script = types.ModuleType(_NAME_ON_WORKERS)
    script.__file__, script.__package__ = path, package
    sys.modules["__main__"] = sys.modules[_NAME_ON_WORKERS] = script
    _running.script = True
    try:
        exec(compile(source, path, "exec"), vars(script))
    except ReachedSession:
        pass
    except BaseException as error:
        raise ImportError(
            f"a worker runs {path} to find its functions, and that has failed with {error!r}; put"
            ' what only the controller should do under if __name__ == "__main__"'
        ) from error
    finally:
        _running.script = False
    _note_definitions(source)
    _pending = None


def find(qualified_name: str) -> Any:
    if _pending is not None:
        _run(*_pending)
    return reduce(getattr, qualified_name.split("."), sys.modules["__main__"])
