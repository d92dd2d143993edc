"""Making symmetric tensors, local arrays, and views of both."""

from .common import HEAP_KIND, TEAM, extension, receiver
from .model import Constant, Family, Param, Typedef

VIEW = Param("view", "const shmemx_tensor_t *", "A symmetric tensor, or a view of one.")

_MEMBERS = Param("team", "shmem_team_t", "The team, or SHMEM_TEAM_INVALID on a PE outside it.")
_TYPES = "SHMEMX_TYPE_DOUBLE, _FLOAT, _HALF, _BFLOAT16, _INT64, _INT32, _INT8 or _UINT8"
_NDIM = Param("ndim", "int", "The number of axes, from 1 to SHMEMX_TENSOR_MAX_DIMS.")
_SHAPE = Param("shape", "const size_t *", "The length of each axis, in C order.")
_FORM = (
    Param("type", "shmemx_type_t", f"{_TYPES}; or SHMEMX_TYPE_NONE for signals alone."),
    _NDIM,
    _SHAPE,
    Param(
        "tile",
        "const size_t *",
        "The shape of a tile, which need not divide the tensor's; or NULL for one tile.",
        optional=True,
    ),
)
_MADE = receiver("tensor", "shmemx_tensor_t")

FAMILY = Family(
    "tensors",
    "Symmetric tensors",
    header="shmemx.h",
    constants=(
        Constant("SHMEMX_TENSOR_MAX_DIMS", 8, "The most axes of a tensor."),
        Constant("SHMEMX_TYPE_NONE", 0, "The type of a tensor that has only signals."),
    ),
    typedefs=(
        Typedef(
            "shmemx_tensor_t",
            "A view of a symmetric tensor or of a local array. Copy and read it, but leave it as"
            " the library made it.",
            members=(
                Param("data", "void *", "Its first element on this PE."),
                Param("type", "shmemx_type_t", "A SHMEMX_TYPE_ constant."),
                Param("ndim", "int", "How many entries of each array count."),
                Param("shape", "size_t[8]", "At a ragged edge it passes the tensor's."),
                Param("valid", "size_t[8]", "The part of the shape that holds elements."),
                Param("strides", "ptrdiff_t[8]", "In elements."),
                Param("offsets", "size_t[8]", "Where it begins in the whole."),
                Param("tile", "size_t[8]", "The shape of the tensor's tiles."),
                Param("rank", "int", "This PE's in the tensor's team, or -1."),
                Param("ranks", "int", "The size of that team."),
                Param("team", "shmem_team_t", "That team, as its creation named it."),
                Param("storage", "void *", "The library's; NULL for a local array."),
                Param("serial", "uint64_t", "The library's."),
            ),
        ),
        Typedef(
            "shmemx_tensor_handle_t",
            "A view for a kernel. These 440 bytes are an isomem::device::Tensor.",
            members=(
                Param("world", "shmemx_device_handle_t", "As shmemx_device_handle gives it."),
                Param("view", "uint64_t[47]", "The library's."),
            ),
        ),
    ),
    routines=(
        extension(
            "tensor_create",
            "create a symmetric tensor on a team",
            "Each member gets the whole shape, packed in C order, and a signal for each row and"
            " tile. All are zero. Like every allocation it is collective over all PEs, and a"
            " barrier. The members of a team give the same arguments, but other teams may make"
            " other tensors in the same call. A PE outside every team gets one that it can only"
            " destroy. If the heap has no room, every PE gets SHMEMX_ERROR_EXHAUSTED.",
            (_MEMBERS, HEAP_KIND, *_FORM, _MADE),
        ),
        extension(
            "tensor_create_signal",
            "create a tensor that has only signals",
            "It is shmemx_tensor_create for one axis, tiles of 1, and SHMEMX_TYPE_NONE.",
            (_MEMBERS, HEAP_KIND, Param("count", "size_t", "The signals in a row."), _MADE),
        ),
        extension(
            "tensor_create_at",
            "create a symmetric tensor in memory that is already allocated",
            "It is collective over the team alone, and so is the tensor's destruction. It zeroes"
            " the part of the memory that it takes, which must last as long as the tensor.",
            (
                TEAM,
                Param(
                    "memory",
                    "void *",
                    "In the host heap or the device heap, at a multiple of 16.",
                ),
                Param("size", "size_t", "Its bytes: at least what shmemx_tensor_footprint gives."),
                *_FORM,
                _MADE,
            ),
        ),
        extension(
            "tensor_footprint",
            "tell how much memory a tensor takes on each PE",
            "That is its data, 8 bytes for each row and tile, and a little more. It is not"
            " collective.",
            (Param("ranks", "int", "The size of its team."), *_FORM, receiver("size", "size_t")),
        ),
        extension(
            "tensor_destroy",
            "destroy a symmetric tensor",
            "It is collective as the creation was, and a barrier. It first waits for this PE's"
            " operations on the tensor that streams have not finished. Using a view of it is an"
            " error from then on. Finalizing destroys all tensors.",
            (Param("tensor", "const shmemx_tensor_t *", "It, or any view of it."),),
        ),
        extension(
            "tensor_wrap",
            "describe a local array, as the source of a put or the dest of a get",
            "It copies nothing, and the result need not be released.",
            (
                Param("data", "void *", "The first element, on the host or a GPU."),
                Param("type", "shmemx_type_t", f"{_TYPES}."),
                _NDIM,
                _SHAPE,
                Param(
                    "strides",
                    "const ptrdiff_t *",
                    "In elements, of any sign; or NULL if it is packed in C order.",
                    optional=True,
                ),
                receiver("local", "shmemx_tensor_t"),
            ),
        ),
        extension(
            "tensor_view",
            "take a view of a tensor, a view or a local array",
            "It copies nothing, and need not be released. Transfers move its valid part. It covers"
            " the signals of every tile that its shape touches, whatever is valid.",
            (
                Param("tensor", "const shmemx_tensor_t *", "What it is a part of."),
                _SHAPE,
                Param("offsets", "const size_t *", "Where in that it begins."),
                Param(
                    "valid",
                    "const size_t *",
                    "The part of the shape that holds elements, or NULL for all that does. With"
                    " one, the shape may pass the edge.",
                    optional=True,
                ),
                receiver("view", "shmemx_tensor_t"),
            ),
        ),
        extension(
            "tensor_handle",
            "get the handle through which kernels use a tensor",
            "The tensor must be in the device heap. A kernel takes the handle by value, and calls"
            " the members that isomem/tensor.hpp gives it. It need not be released.",
            (VIEW, receiver("handle", "shmemx_tensor_handle_t")),
        ),
    ),
)
