"""Channels to any peer, whose data a thread of the library moves."""

from .common import extension, receiver
from .model import Constant, Family, Param, Typedef
from .registered_memory import MEMORY
from .semaphores import CONNECTS, SEMAPHORE

_PROXY = Param("proxy", "shmemx_proxy_t", "The proxy service.")
_CHANNEL = Param("channel", "shmemx_proxy_channel_t", "The channel.")
_SEMAPHORE = Param("semaphore_id", "int", "The semaphore's number in the service.")
_DEST = Param("dest_id", "int", "The number of a memory of the semaphore's peer.")
_SOURCE = Param("source_id", "int", "The number of a memory of this PE.")
_TO = Param("dest_offset", "size_t", "In bytes.")
_FROM = Param("source_offset", "size_t", "In bytes.")
_SIZE = Param("size", "size_t", "In bytes.")
_THEN = Param("flags", "unsigned int", "Any of SHMEMX_PROXY_THEN_SIGNAL and _FLUSH.")
_PITCHES = (
    Param("dest_pitch", "size_t", "The bytes from the start of one row to the next, or 0."),
    Param("source_pitch", "size_t", "Likewise in the source."),
)
_ROWS = (
    Param("width", "size_t", "The bytes in a row."),
    Param("height", "size_t", "The number of rows, up to 4294967295."),
    *_PITCHES,
)
_PUTS = (
    "It checks the ranges, queues the copy and returns, unless 1024 requests for that peer are"
    " waiting. The source is not free until a flush. Two puts to the same bytes need a flush"
    " between them. The service must be running."
)
_PUTS_ROWS = (
    " A pitch is at least the width. For 0 it takes the one that shmemx_proxy_set_pitches has set,"
    " or else the width. It works over every transport."
)
_SIGNALS = "The peer gets the signal after all puts that this service has been given for it so far."
_FLUSHES = (
    "It returns when the puts that this service has been given for that peer are in the peer's"
    " memory, so that their sources are free. It does not wait for other peers."
)

FAMILY = Family(
    "proxy_channels",
    "Proxy channels",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_proxy_t",
            "A proxy service: a thread, and tables of memories and semaphores.",
            "struct isomem_proxy *",
        ),
        Typedef(
            "shmemx_proxy_channel_t",
            "A semaphore of a proxy service, bound to two of its memories.",
            "struct isomem_proxy_channel *",
        ),
        Typedef(
            "shmemx_proxy_handle_t",
            "A service's semaphore for a kernel. These 88 bytes are an"
            " isomem::device::ProxyChannel.",
            members=(
                Param("semaphore", "shmemx_semaphore_handle_t", "For waiting."),
                Param("queue", "void *", "The requests for the semaphore's peer."),
                Param("queue_counts", "void *", "How many there have been."),
                Param("semaphore_id", "unsigned int", "The semaphore's number in the service."),
                Param("unused", "unsigned int", "Zero."),
            ),
        ),
        Typedef(
            "shmemx_proxy_channel_handle_t",
            "A bound channel for a kernel. These 96 bytes are an"
            " isomem::device::SimpleProxyChannel.",
            members=(
                Param("channel", "shmemx_proxy_handle_t", "The form that names memories."),
                Param("dest_id", "unsigned int", "The destination's number in the service."),
                Param("source_id", "unsigned int", "The source's."),
            ),
        ),
    ),
    constants=(
        Constant("SHMEMX_PROXY_THEN_SIGNAL", 1, "A signal follows the put, in the same request."),
        Constant("SHMEMX_PROXY_THEN_FLUSH", 2, "A flush follows the put and any signal."),
    ),
    routines=(
        extension(
            "proxy_create",
            "create a proxy service",
            "It is not collective, and only a PE that puts needs one. It is not running yet.",
            (receiver("proxy", "shmemx_proxy_t"),),
        ),
        extension(
            "proxy_destroy",
            "destroy a proxy service",
            "It stops the service first. It fails if a kernel has left requests in one that is not"
            " running. Finalizing does the same for all services.",
            (_PROXY,),
        ),
        extension(
            "proxy_start",
            "start a proxy service's thread",
            "It does nothing if that is running. Requests that kernels have made meanwhile are"
            " carried out now. The thread polls, and naps when it has long been idle.",
            (_PROXY,),
        ),
        extension(
            "proxy_stop",
            "complete a proxy service's requests, and end its thread",
            "It does nothing if that is not running. The service may be started again.",
            (_PROXY,),
        ),
        extension(
            "proxy_add_memory",
            "give a memory a number in a proxy service",
            "The numbers count up from 0. The service may be running.",
            (_PROXY, MEMORY, receiver("memory_id", "int")),
        ),
        extension(
            "proxy_add_semaphore",
            "give a semaphore a number in a proxy service",
            "The numbers count up from 0, and each names a channel to that semaphore's peer. The"
            " service may be running.",
            (_PROXY, SEMAPHORE, receiver("semaphore_id", "int")),
        ),
        extension(
            "proxy_get_semaphore",
            "get a proxy service's semaphore by its number",
            "It gives a new handle to the same semaphore, for shmemx_semaphore_destroy.",
            (_PROXY, _SEMAPHORE, receiver("semaphore", "shmemx_semaphore_t")),
        ),
        extension(
            "proxy_set_pitches",
            "set the pitches of the 2-D puts that give none",
            "They hold for one semaphore of the service. Flush before changing them.",
            (_PROXY, _SEMAPHORE, *_PITCHES),
        ),
        extension(
            "proxy_put",
            "have a proxy copy to a peer's memory",
            _PUTS + CONNECTS,
            (_PROXY, _SEMAPHORE, _DEST, _TO, _SOURCE, _FROM, _SIZE, _THEN),
        ),
        extension(
            "proxy_put_2d",
            "have a proxy copy rows to a peer's memory",
            "It is shmemx_proxy_put for rows of bytes." + _PUTS_ROWS,
            (_PROXY, _SEMAPHORE, _DEST, _TO, _SOURCE, _FROM, *_ROWS, _THEN),
        ),
        extension("proxy_signal", "have a proxy signal a peer", _SIGNALS, (_PROXY, _SEMAPHORE)),
        extension(
            "proxy_flush", "complete a proxy's puts to a peer", _FLUSHES, (_PROXY, _SEMAPHORE)
        ),
        extension(
            "proxy_handle",
            "get the handle through which kernels ask a proxy",
            "A kernel takes it by value, and calls the members that isomem/channel.hpp gives it. It"
            " serves until the service is destroyed, and need not be released. A GPU's requests are"
            " in order among themselves, and the host's among themselves." + CONNECTS,
            (_PROXY, _SEMAPHORE, receiver("handle", "shmemx_proxy_handle_t")),
        ),
        extension(
            "proxy_channel_create",
            "bind a proxy's semaphore to two memories",
            "The channel's puts then name only offsets.",
            (_PROXY, _SEMAPHORE, _DEST, _SOURCE, receiver("channel", "shmemx_proxy_channel_t")),
        ),
        extension(
            "proxy_channel_destroy",
            "destroy a bound proxy channel",
            "Its requests are still carried out. Finalizing destroys all channels.",
            (_CHANNEL,),
        ),
        extension(
            "proxy_channel_put",
            "have a proxy copy between a channel's memories",
            _PUTS + CONNECTS,
            (_CHANNEL, _TO, _FROM, _SIZE, _THEN),
        ),
        extension(
            "proxy_channel_put_2d",
            "have a proxy copy rows between a channel's memories",
            "It is shmemx_proxy_channel_put for rows of bytes." + _PUTS_ROWS,
            (_CHANNEL, _TO, _FROM, *_ROWS, _THEN),
        ),
        extension("proxy_channel_signal", "signal a proxy channel's peer", _SIGNALS, (_CHANNEL,)),
        extension("proxy_channel_flush", "complete a proxy channel's puts", _FLUSHES, (_CHANNEL,)),
        extension(
            "proxy_channel_handle",
            "get the handle through which kernels use a bound proxy channel",
            "It is shmemx_proxy_handle with the numbers of the two memories.",
            (_CHANNEL, receiver("handle", "shmemx_proxy_channel_handle_t")),
        ),
    ),
)
