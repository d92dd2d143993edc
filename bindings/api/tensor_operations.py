"""What is done with tensors, at once or in a stream's order."""

from .common import extension
from .model import Constant, Family, Param, Typedef
from .tensors import VIEW

_TENSOR = "const shmemx_tensor_t *"
_ORDER = Param(
    "order",
    "const shmemx_order_t *",
    "A stream and events, or NULL to run it at once.",
    optional=True,
)
_RANK = Param("rank", "int", "The target, numbered in the tensor's team.")
_ROW = Param("row", "int", "Which row of signals: any rank's, and not only the caller's.")
_PUT = (
    Param("dest", _TENSOR, "A view of a symmetric tensor."),
    Param("source", _TENSOR, "A local array, or a view, which stands for this PE's copy."),
    Param("op", "int", "SHMEMX_TENSOR_SET or SHMEMX_TENSOR_ADD."),
)
_SIGNAL = (
    _ROW,
    Param("value", "int64_t", "What each signal is set to, or is added to it."),
    Param("sig_op", "int", "SHMEMX_TENSOR_SET or SHMEMX_TENSOR_ADD."),
)
_SHAPES = (
    " The two have equal shapes or equal valid shapes, and what is valid in both is moved. They"
    " may overlap."
)
_NEWS = (
    " It first completes this PE's earlier puts to every rank, so whoever sees it may get that"
    " data."
)
_INTERRUPTED = " An interrupt check may end the wait."

FAMILY = Family(
    "tensor_operations",
    "Operations on tensors",
    header="shmemx.h",
    constants=(
        Constant("SHMEMX_TENSOR_SET", 0, "Overwrites. It equals SHMEM_SIGNAL_SET."),
        Constant("SHMEMX_TENSOR_ADD", 1, "Adds. It equals SHMEM_SIGNAL_ADD."),
        Constant(
            "SHMEMX_ORDER_INITIALIZER",
            "{sizeof(shmemx_order_t), NULL, 0, 0, NULL, NULL}",
            "A shmemx_order_t that asks for nothing.",
        ),
    ),
    typedefs=(
        Typedef(
            "shmemx_order_t",
            "When an operation on a tensor runs. Start from SHMEMX_ORDER_INITIALIZER.",
            members=(
                Param("struct_size", "size_t", "Set by the initializer."),
                Param("stream", "shmemx_stream_t", "Its stream, or NULL to run it in the call."),
                Param("on_default_stream", "int", "If not 0, NULL is the default stream."),
                Param("after_count", "int", "The number of events in after."),
                Param("after", "const shmemx_event_t *", "It runs after these."),
                Param(
                    "done",
                    "shmemx_event_t *",
                    "Unless NULL, receives a new event for it, which the caller destroys.",
                ),
            ),
        ),
    ),
    routines=(
        extension(
            "tensor_put",
            "copy or add a local array to a view on a rank",
            "The types are equal, or a 16-bit float goes into a float."
            + _SHAPES
            + " Concurrent sums are never lost, but their order varies, and integers wrap around."
            " It follows this PE's earlier puts to that rank, and the source is then free. A"
            " signal, a barrier or shmem_quiet completes it.",
            (*_PUT, _RANK, _ORDER),
        ),
        extension(
            "tensor_put_signal",
            "put to a view on a rank, and then update its signals there",
            "Unlike shmemx_tensor_signal it waits for no put to another rank, and says nothing of"
            " those.",
            (*_PUT, *_SIGNAL, _RANK, _ORDER),
        ),
        extension(
            "tensor_get",
            "copy a view on a rank to a local array, converting its type",
            "Each element becomes the nearest of the dest's type, with ties to even. A float that"
            " is too large becomes an infinity, an integer stops at the end of its type, and a NaN"
            " becomes the integer 0." + _SHAPES + " It sees this PE's earlier puts.",
            (
                Param("dest", _TENSOR, "A local array, or a view for this PE's copy."),
                Param("source", _TENSOR, "A view of a symmetric tensor."),
                _RANK,
                _ORDER,
            ),
        ),
        extension(
            "tensor_signal",
            "update the signals of a view's tiles on a rank",
            "Each update is atomic." + _NEWS,
            (VIEW, *_SIGNAL, _RANK, _ORDER),
        ),
        extension(
            "tensor_signal_all",
            "update the signals of a view's tiles on every rank",
            "That includes the caller, and the call is not collective." + _NEWS,
            (VIEW, *_SIGNAL, _ORDER),
        ),
        extension(
            "tensor_wait_until",
            "wait for this PE's signals of a view's tiles",
            "It waits for one after another, until each has compared so with the value."
            + _INTERRUPTED,
            (
                VIEW,
                _ROW,
                Param("cmp", "int", "A SHMEM_CMP_ constant, with the signal on its left."),
                Param("value", "int64_t", "The right side."),
                _ORDER,
            ),
        ),
        extension(
            "tensor_consume",
            "wait for this PE's signals of a view's tiles, and subtract from them",
            "It waits until each is at least the count, and subtracts that atomically. What a fast"
            " peer has added for the next round stays." + _INTERRUPTED,
            (VIEW, _ROW, Param("count", "int64_t", "It is not negative."), _ORDER),
        ),
        extension(
            "tensor_signal_fetch",
            "read this PE's signals of a view's tiles",
            "It does not wait.",
            (
                VIEW,
                _ROW,
                Param("values", "int64_t *", "Receives one for each tile, in C order."),
                Param("nelems", "size_t", "How many it has room for."),
            ),
        ),
        extension(
            "tensor_clear_data",
            "zero the valid part of a view on this PE",
            "It is not collective, and nothing orders it with the puts of peers.",
            (VIEW, _ORDER),
        ),
        extension(
            "tensor_clear_signals",
            "zero this PE's signals of a view's tiles, in every row",
            "It is not collective, and a signal that arrives meanwhile may be lost.",
            (VIEW, _ORDER),
        ),
        extension(
            "tensor_barrier",
            "complete earlier operations, and wait for a tensor's whole team",
            "It is a collective of that team, and uses none of the tensor's signals.",
            (Param("tensor", _TENSOR, "It, or any view of it."), _ORDER),
        ),
    ),
)
