"""How PEs find each other: the arguments of `init` and `World`, as the C library takes them."""

import ctypes
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypedDict

from isomem import capi
from isomem._library import require_success
from isomem._types import c_int

File: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class TLS:
    """The certificates with which PEs meet. Puts and gets are not encrypted.

    `authorities` and `revocations` are files or folders. The private key is in `key_file`, or is
    `key`. `password` may be a function that gives it. `decipher`, if there is one, takes the
    password and gives the plain one.
    """

    authorities: File | Sequence[File]
    certificate: File
    key_file: File | None = None
    key: bytes | None = field(default=None, repr=False)
    password: str | bytes | Callable[[], str | bytes] | None = field(default=None, repr=False)
    decipher: Callable[[bytes], str | bytes] | None = None
    revocations: File | Sequence[File] | None = None


class _Socket(Protocol):
    def fileno(self) -> int: ...


class Options(TypedDict, total=False):
    address: str | None
    socket: _Socket | None
    allgather: Callable[[bytes], Iterable[bytes]] | None
    tls: TLS | None
    heap_size: int
    device_heap_size: int
    transports: str | Iterable[str]
    rendezvous_timeout: float
    heap_timeout: float
    control_timeout: float


def get_unique_id() -> bytes:
    """Makes an id by which PEs can meet. PE 0 makes it, and sends it to the others in secret."""
    made = capi.shmemx_uniqueid_t()
    require_success(capi.shmemx_get_uniqueid(ctypes.byref(made)))
    return bytes(made)


def _paths(given: File | Sequence[File] | None) -> bytes | None:
    if given is None:
        return None
    return b",".join(map(os.fsencode, [given] if isinstance(given, str | os.PathLike) else given))


def _encoded(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else bytes(memoryview(text))


def _transport_bits(names: str | Iterable[str]) -> int:
    bits = 0
    for name in names.split(",") if isinstance(names, str) else names:
        if not (bit := getattr(capi, f"SHMEMX_TRANSPORT_{name.strip().upper()}", 0)):
            raise ValueError(f"there is no transport {name!r}; give names such as 'shm' and 'tcp'")
        bits |= bit
    return bits


def _cap(size: int, name: str) -> int:
    if not 0 <= (cap := operator.index(size)) < 2**63:
        raise ValueError(f"{name} {cap} is out of range")
    return cap


class Request:
    """The flags and attributes of one start, with all that they point to."""

    def __init__(
        self, unique_id: bytes | None, rank: int | None, size: int | None, options: Options
    ) -> None:
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(
                f"there is no option {min(unknown)!r}; there are"
                f" {', '.join(Options.__annotations__)}"
            )
        self._raised: BaseException | None = None
        self._attr = attr = capi.SHMEMX_INIT_ATTR_INITIALIZER
        self._flags = self._choose_way(unique_id, options)
        if (self._flags == capi.SHMEMX_INIT_WITH_LAUNCHER) != (rank is None) or (rank is None) != (
            size is None
        ):
            raise TypeError(
                "rank and size go together with a unique id, an address or an allgather"
            )
        attr.rank, attr.size = c_int(rank or 0, "rank"), c_int(size or 0, "size")
        attr.heap_size = _cap(options.get("heap_size", 0), "heap_size")
        attr.device_heap_size = _cap(options.get("device_heap_size", 0), "device_heap_size")
        attr.transports = _transport_bits(options.get("transports", ()))
        attr.rendezvous_timeout = options.get("rendezvous_timeout", 0)
        attr.heap_timeout = options.get("heap_timeout", 0)
        attr.control_timeout = options.get("control_timeout", 0)
        if (socket := options.get("socket")) is not None:
            attr.socket = socket.fileno()
        if (tls := options.get("tls")) is not None:
            self._use(tls)

    def start(self, routine: Callable[..., int], *results: Any) -> None:
        code = routine(self._flags, ctypes.byref(self._attr), *results)
        if code and self._raised is not None:
            raise self._raised
        require_success(code)

    def _choose_way(self, unique_id: bytes | None, options: Options) -> int:
        address, allgather = options.get("address"), options.get("allgather")
        if sum(way is not None for way in (unique_id, address, allgather)) > 1:
            raise TypeError("give only one of a unique id, an address and an allgather")
        if unique_id is not None:
            length = ctypes.sizeof(capi.shmemx_uniqueid_t)
            if isinstance(unique_id, str) or memoryview(unique_id).nbytes != length:
                raise ValueError(
                    f"a unique id is the {length} bytes from get_unique_id; an"
                    " address goes in address="
                )
            self._attr.uniqueid = capi.shmemx_uniqueid_t.from_buffer_copy(unique_id)
            return capi.SHMEMX_INIT_WITH_UNIQUEID
        if address is not None:
            self._attr.address = _encoded(address)
            return capi.SHMEMX_INIT_WITH_ADDRESS
        if allgather is None:
            return capi.SHMEMX_INIT_WITH_LAUNCHER

        def gather(own: int, everyone: int, size: int, _context: int) -> None:
            joined = b"".join(allgather(ctypes.string_at(own, size)))
            if len(joined) != size * self._attr.size:
                raise ValueError(
                    f"allgather gave {len(joined)} bytes, and not {size} for each of"
                    f" {self._attr.size} PEs"
                )
            ctypes.memmove(everyone, joined, len(joined))

        self._attr.allgather = capi.shmemx_allgather_t(self._for_c(gather))
        return capi.SHMEMX_INIT_WITH_ALLGATHER

    def _use(self, tls: TLS) -> None:
        self._tls = settings = capi.SHMEMX_TLS_INITIALIZER
        self._attr.tls = ctypes.addressof(settings)
        settings.authorities = _paths(tls.authorities)
        settings.certificate = _paths(tls.certificate)
        settings.revocations = _paths(tls.revocations)
        settings.key_file = _paths(tls.key_file)
        if tls.key is not None:
            self._key = ctypes.create_string_buffer(_encoded(tls.key))
            settings.key, settings.key_size = ctypes.addressof(self._key), len(self._key) - 1
        if tls.password is not None:
            password = _encoded(tls.password() if callable(tls.password) else tls.password)
            settings.password, settings.password_size = password, len(password)
        if (decipher := tls.decipher) is None:
            return

        def write_plain(given: int, size: int, plain: int, plain_size: int, _context: int) -> None:
            text = _encoded(decipher(ctypes.string_at(given, size)))
            room = ctypes.c_size_t.from_address(plain_size)
            if len(text) > room.value:
                raise ValueError(f"decipher gave a password of more than {room.value} bytes")
            ctypes.memmove(plain, text, len(text))
            room.value = len(text)

        settings.decipher = capi.shmemx_decipher_t(self._for_c(write_plain))

    def _for_c(self, callback: Callable[..., None]) -> Callable[..., int]:
        """Makes an exception a status, and keeps it for `start` to raise."""

        def with_status(*arguments: int) -> int:
            try:
                callback(*arguments)
            except BaseException as error:
                self._raised = self._raised or error
                return 1
            return 0

        return with_status
