"""Buffers of any kind that peers reach through channels."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Literal, overload

import numpy as np
import numpy.typing as npt

from isomem import _blocks, capi
from isomem._bfloat16 import guarded
from isomem._collectives import fcollect, recv, send
from isomem._devices import DeviceArray, device_kind
from isomem._errors import MisuseError
from isomem._memory import plain_dtype
from isomem._operands import address_of, as_array, local, refuse_scalar
from isomem._resources import Resource, current_holdings
from isomem._teams import Team, members_of, sync
from isomem._types import Array, Buffer, Opaque, memory_kind

_ID_SIZE = ctypes.sizeof(capi.shmemx_memory_id_t)


def _is_on_host(address: int) -> bool:
    """The kernel refuses to read a GPU's address, where a load would end the process."""
    reader, writer = os.pipe()
    try:
        return os.write(writer, (ctypes.c_char * 1).from_address(address)) == 1
    except OSError:
        return False
    finally:
        os.close(reader)
        os.close(writer)


class RegisteredMemory(Resource):
    """A contiguous buffer that peers may reach through channels, or a peer's that is imported.

    The buffer may be any operand, on the host or the device. It is kept alive until `deregister`,
    the end of a `with`, or `finalize`. A read-only one can only be the source of a proxy's put.
    """

    _name, _ending = "memory", "deregistered"
    _bytes: Array | None = None  # of this PE's buffer, or of a peer's once it has been viewed
    _block: _blocks.Block | None = None  # that of this PE's buffer, if isomem has allocated it
    _serialized = b""  # only of a registration, and once it has been asked for
    _is_writable, _is_import = True, False

    def __init__(self, buffer: Buffer) -> None:
        refuse_scalar(buffer, "buffer")
        array = as_array(buffer, "buffer")
        self._is_writable = array.flags.writeable
        array = local(array, "buffer", written=self._is_writable)
        if not array.flags.forc:
            raise ValueError("buffer is not contiguous; register all of it, and use the 2-D puts")
        self._bytes = array.reshape(-1, order="A").view(np.uint8)
        self._block = _blocks.own_block(_blocks.memory_of(array))
        self._open(capi.shmemx_memory_register, address_of(array), array.nbytes)
        if self._block is not None:
            self._block.registrations.add(id(self))

    def _open(self, create: Any, *arguments: object) -> None:
        self._create(create, *arguments)
        self._size = capi.shmemx_memory_size(self._handle)
        self._pe = capi.shmemx_memory_pe(self._handle)

    @classmethod
    def deserialize(cls, data: Buffer) -> RegisteredMemory:
        """Imports the memory whose `serialize` gave these bytes. Its PE need make no call."""
        given = memoryview(data).tobytes()
        if len(given) != _ID_SIZE:
            raise ValueError(f"data has {len(given)} bytes; give the {_ID_SIZE} from serialize")
        made = object.__new__(cls)
        made._open(capi.shmemx_memory_import, given)
        made._is_import = True
        if made.pe == capi.shmem_my_pe():
            # Its views must keep the buffer itself alive.
            for each in current_holdings().resources.copy():
                if isinstance(each, RegisteredMemory) and each._serialized == given:
                    made._parts, made._bytes = (each,), each._bytes
        return made

    def serialize(self) -> bytes:
        """The 32 bytes from which any PE of this world imports it, also in C."""
        self._require_writable("be offered to other PEs")
        made = capi.shmemx_memory_id_t()
        capi.shmemx_memory_export(self.handle, ctypes.byref(made))
        if not self._is_import:
            self._serialized = bytes(made)
        return bytes(made)

    def _require_writable(self, use: str) -> None:
        """The library knows only of pages that are read-only, and not of such objects as bytes."""
        if not self._is_writable:
            raise MisuseError(f"the memory is read-only, and so cannot {use}; register a copy")

    def exchange(self, pe: int, team: Team | None = None) -> RegisteredMemory:
        """Gives the memory on which a member makes the same call. It uses `send` and `recv`."""
        theirs = bytearray(_ID_SIZE)
        send(self.serialize(), pe, team=team)
        recv(theirs, pe, team=team)
        imported = self.deserialize(theirs)
        # Neither may deregister until the other has imported.
        send(b"!", pe, team=team)
        recv(bytearray(1), pe, team=team)
        return imported

    def exchange_all(self, team: Team | None = None) -> list[RegisteredMemory]:
        """A collective that gives each member's memory, and this one in its own place."""
        own = self.serialize()
        ids = np.empty((members_of(team).size, _ID_SIZE), np.uint8)
        fcollect(ids, own, team=team)
        memories = [self if row.tobytes() == own else self.deserialize(row) for row in ids]
        sync(team)  # none may deregister until all have imported
        return memories

    @property
    def size(self) -> int:
        """In bytes."""
        return self._size

    @property
    def pe(self) -> int:
        """The PE that has registered it, numbered in the world."""
        return self._pe

    @property
    def address(self) -> int | None:
        """Where it is mapped here, or None if only a proxy channel reaches it."""
        return capi.shmemx_memory_ptr(self.handle) or None

    @overload
    def view(self, dtype: npt.DTypeLike = ..., *, device: Literal[True]) -> DeviceArray | None: ...
    @overload
    def view(self, dtype: npt.DTypeLike = ..., *, device: Literal[False] = ...) -> Array | None: ...
    def view(self, dtype: npt.DTypeLike = np.uint8, *, device: bool = False) -> Any:
        """A flat array of its bytes, or None if it is not mapped here. A GPU's needs `device`.

        Nothing checks a load or a store, so they must end before its owner deregisters it.
        """
        chosen, address = plain_dtype(dtype), self.address
        is_device = memory_kind(device) == capi.SHMEMX_MEM_DEVICE
        if address is None:
            return None
        if self.size and _is_on_host(address) == (is_device and device_kind() == "cuda"):
            raise ValueError(
                f"the memory is on {'the host' if device else 'a GPU'}; give device={not device}"
            )
        if self._bytes is None:
            why = "is a view of an imported memory, and so is not symmetric"
            self._bytes = _blocks.live_root(_blocks.AsymmetricBlock(address, self.size, why))
        view = self._bytes.view(chosen, Opaque if device else np.ndarray)
        return DeviceArray._of(view) if device else guarded(view)

    def deregister(self) -> None:
        """Ends an import, or takes a registered buffer away from every PE that has imported it.

        Any later use by a channel is an error, and so is a put that has not been flushed.
        """
        self._end(capi.shmemx_memory_deregister)

    _close = deregister

    def _let_go(self) -> None:
        if self._block is not None:
            self._block.registrations.discard(id(self))
        if self._is_import and not self._parts and self._bytes is not None:
            mapped = self._bytes.base
            if isinstance(mapped, _blocks.Block) and not mapped.has_ended:
                mapped.mark_freed("is a view of a memory that has been deregistered")
        self._bytes = self._block = None

    def __repr__(self) -> str:
        return f"<isomem.RegisteredMemory of {self.size} bytes on PE {self.pe}>"
