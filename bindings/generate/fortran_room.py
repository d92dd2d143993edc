"""How many elements a call reaches in each array, as a C expression for the module's glue."""

from bindings.api.model import Function

_COUNTS = ("nelems", "nreduce", "nblocks", "npes")
_HOLD_THE_COUNT = (
    "dest",
    "source",
    "ivars",
    "cmp_values",
    "status",
    "indices",
    "target_pes",
    "values",
)
_HOLD_A_NUMBER_PER_AXIS = ("shape", "tile", "strides", "offsets", "valid")
_STRIDES = {"dest": "dst", "source": "sst"}
_REACH_SIZE_BYTES = (
    "shmemx_memory_register",
    "shmemx_memory_channel_read",
    "shmemx_memory_channel_write",
    "shmemx_tensor_create_at",
    "shmemx_session_copy_to",
    "shmemx_session_copy_from",
)

# Both are by the last word of a routine's name.
_HOLD_A_BLOCK_PER_MEMBER = {
    "fcollect": ("dest",),
    "alltoall": ("dest", "source"),
    "alltoalls": ("dest", "source"),
    "reducescatter": ("source",),
    "gather": ("dest",),
    "scatter": ("source",),
}
_USED_ONLY_ON_THE_ROOT = {"broadcast": "source", "gather": "dest", "scatter": "source"}


def bytes_for(function: Function) -> str:
    """Likewise for the untyped array of a routine that has no element type."""
    if function.name == "shmemx_tensor_wrap":
        return "isomem_tensor_reach(&call, data_, type, ndim, shape_, strides_)"
    return "size" if function.name in _REACH_SIZE_BYTES else ""


def room_for(function: Function, array: str) -> str:
    """Empty if the arguments do not tell."""
    names = [each.name for each in function.params]
    members = "pshmem_team_n_pes(team)" if "team" in names else "PE_size"
    if array.endswith(("_counts", "_offsets")):
        return f"isomem_for_each({members}, 1)"
    if array == "args":
        return "isomem_axes(count)"
    if array in _HOLD_A_NUMBER_PER_AXIS:
        return "isomem_axes(ndim)" if "ndim" in names else "isomem_axes(tensor->ndim)"
    count = next((name for name in names if name in _COUNTS), "")
    if array not in _HOLD_THE_COUNT or not count or ("PE_root" in names and "team" not in names):
        return ""
    verb = function.routine.name.removesuffix("_on_stream").rpartition("_")[2].removesuffix("64")
    if array in _HOLD_A_BLOCK_PER_MEMBER.get(verb, ()):
        count = f"isomem_for_each({members}, {count})"
    if _STRIDES.get(array) in names:
        count = f"isomem_span({count}, {_STRIDES[array]}, {'bsize' if 'bsize' in names else 1})"
    if array == _USED_ONLY_ON_THE_ROOT.get(verb):
        count = f"pshmem_team_my_pe(team) == PE_root ? {count} : 0"
    return count
