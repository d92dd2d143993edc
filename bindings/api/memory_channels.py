"""Channels to a mapped peer, whose data the calling threads move."""

from .common import TIMEOUT, extension, receiver
from .model import Family, Param, Typedef
from .semaphores import CONNECTS, SEMAPHORE, TIMED

_CHANNEL = Param("channel", "shmemx_memory_channel_t", "The channel.")
_REMOTE = Param("remote_offset", "size_t", "In the remote memory, in bytes.")
_LOCAL = Param("local_offset", "size_t", "In the local memory, in bytes.")
_SIZE = Param("size", "size_t", "In bytes.")
_AMONG = (
    Param("thread", "int", "This thread's number among those that share the call, from 0."),
    Param("threads", "int", "How many share it; 1 for a thread by itself."),
)
_PACKETS = (
    Param("size", "size_t", "Of the data, in bytes: a multiple of half the packet size."),
    Param("packet_size", "int", "8 or 16."),
    Param("flag", "uint32_t", "Not 0, and not the flag that those packets had last."),
    *_AMONG,
)
_UNPACKING = (
    _CHANNEL,
    _LOCAL,
    Param("packet_offset", "size_t", "In the packet buffer, in bytes."),
    *_PACKETS,
)
_SHARED = (
    " Any threads may share it: each makes the same call with its own number, and does its part."
    " Nothing synchronises them, so do that before one of them signals."
)

FAMILY = Family(
    "memory_channels",
    "Memory channels",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_memory_channel_t",
            "A semaphore and mapped memories.",
            "struct isomem_memory_channel *",
        ),
        Typedef(
            "shmemx_memory_channel_handle_t",
            "A memory channel for a kernel. These 112 bytes are an isomem::device::MemoryChannel.",
            members=(
                Param("semaphore", "shmemx_semaphore_handle_t", "It is a BaseMemoryChannel."),
                Param("remote", "void *", "The remote memory, as it is mapped here."),
                Param("remote_size", "uint64_t", "Its size."),
                Param("local", "void *", "The local memory."),
                Param("local_size", "uint64_t", "Its size."),
                Param("packets", "void *", "The packet buffer."),
                Param("packets_size", "uint64_t", "Its size."),
            ),
        ),
    ),
    routines=(
        extension(
            "memory_channel_create",
            "create a channel whose data the calling threads move",
            "The peer need not create one. Without memories it is the base form, which has only"
            " the semaphore. It fails, and says why, unless the peer's end of the semaphore and the"
            " remote memory are mapped here, and all parts are on one side, the host or a GPU. On"
            " the host, signal and wait with the semaphore's routines." + CONNECTS,
            (
                SEMAPHORE,
                Param(
                    "remote",
                    "shmemx_memory_t",
                    "Imported from the semaphore's peer, or NULL.",
                    optional=True,
                ),
                Param("local", "shmemx_memory_t", "This PE's, or NULL.", optional=True),
                Param(
                    "packets",
                    "shmemx_memory_t",
                    "This PE's buffer for the peer's packets, which starts as zeros; or NULL.",
                    optional=True,
                ),
                receiver("channel", "shmemx_memory_channel_t"),
            ),
        ),
        extension(
            "memory_channel_destroy",
            "destroy a memory channel",
            "Its semaphore and memories stay. Finalizing destroys all channels.",
            (_CHANNEL,),
        ),
        extension(
            "memory_channel_read",
            "load from a channel's remote memory",
            "An aligned word of 2, 4 or 8 bytes is read in one piece.",
            (_CHANNEL, Param("dest", "void *", "Any memory."), _REMOTE, _SIZE),
        ),
        extension(
            "memory_channel_write",
            "store to a channel's remote memory",
            "An aligned word of 2, 4 or 8 bytes is written in one piece.",
            (_CHANNEL, _REMOTE, Param("source", "const void *", "Any memory."), _SIZE),
        ),
        extension(
            "memory_channel_put",
            "copy from a channel's local memory to its remote memory",
            "The source is free on return." + _SHARED,
            (_CHANNEL, _REMOTE, _LOCAL, _SIZE, *_AMONG),
        ),
        extension(
            "memory_channel_get",
            "copy from a channel's remote memory to its local memory",
            "The data is here on return." + _SHARED,
            (_CHANNEL, _LOCAL, _REMOTE, _SIZE, *_AMONG),
        ),
        extension(
            "memory_channel_put_packets",
            "send local data as packets, which need no signal",
            "The remote memory is the peer's packet buffer. Each 8 bytes of a packet hold 4 of data"
            " and the flag, so packets take twice the size. They are aligned to their size, and the"
            " data to 4 bytes. Nothing keeps this from overwriting packets that the peer has not"
            " read. On a GPU only kernels move packets." + _SHARED,
            (_CHANNEL, _REMOTE, _LOCAL, *_PACKETS),
        ),
        extension(
            "memory_channel_unpack_packets",
            "wait for packets, and copy their data to the local memory",
            "It waits until each packet has the flag, and leaves the packets as they are. An"
            " interrupt check may end the wait." + _SHARED,
            _UNPACKING,
        ),
        extension(
            "memory_channel_unpack_packets_for",
            "wait for packets for some time, and copy their data",
            "It is shmemx_memory_channel_unpack_packets with a deadline. If that passes, some of"
            " the data may have been copied.",
            (*_UNPACKING, TIMEOUT),
            TIMED,
        ),
        extension(
            "memory_channel_handle",
            "get the handle through which kernels use a memory channel",
            "A kernel takes it by value, and calls the members that isomem/channel.hpp gives it. It"
            " serves until the channel is destroyed, and need not be released.",
            (_CHANNEL, receiver("handle", "shmemx_memory_channel_handle_t")),
        ),
    ),
)
