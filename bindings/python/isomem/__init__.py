"""One-sided communication with NumPy arrays, on OpenSHMEM 1.6.

    import isomem

    isomem.init()
    inbox = isomem.zeros(4)
    isomem.put(inbox, numpy.ones(4), (isomem.my_pe() + 1) % isomem.n_pes())
    isomem.barrier_all()

The names and the order of arguments are those of shmem4py. `isomem.capi` is the C interface.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from isomem._api import *  # noqa: F403
else:
    del TYPE_CHECKING

    # The names come at their first use, so that isomem.capi does without NumPy.

    def _load():
        api = _import_module("isomem._api")
        globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)
        globals().pop("__getattr__", None)  # with it, the interpreter looks up every name slowly

    def __getattr__(name):
        if name == "capi":
            return _import_module("isomem.capi")
        if name == "__all__" or not name.startswith("_"):
            _load()
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__():
        _load()
        return sorted(globals())
