"""Starting without a launcher, and several worlds in one process."""

from .common import CODE, HEAP_KIND
from .model import Constant, Family, Param, Result, Routine, Typedef

_FLAGS = Param("flags", "unsigned int", "One SHMEMX_INIT_WITH_ constant: how the PEs meet.")
_ATTR = Param(
    "attr",
    "const shmemx_init_attr_t *",
    "The attributes, begun as SHMEMX_INIT_ATTR_INITIALIZER. Nothing of them is kept.",
)
_WORLD = Param("world", "shmemx_world_t", "A world.")
_HELD = (
    Param(
        "start",
        "const void *",
        "An address in a block, on this PE or from shmem_ptr.",
        is_address=True,
    ),
    Param("size", "size_t", "The number of bytes from there."),
)
_CAN_RETRY = " A start that fails leaves nothing behind, and can be tried again."

_TLS = Typedef(
    "shmemx_tls_t",
    "The certificates with which PEs meet. Begin it as SHMEMX_TLS_INITIALIZER.",
    members=(
        Param("struct_size", "size_t", "Set by the initializer."),
        Param("authorities", "const char *", "PEM files or folders of CAs, between commas."),
        Param("certificate", "const char *", "This PE's PEM file, which may hold a chain."),
        Param("revocations", "const char *", "Files or folders of revocation lists, or NULL."),
        Param("key_file", "const char *", "The private key's PEM file, or NULL."),
        Param("key", "const void *", "The contents of such a file, in place of it."),
        Param("key_size", "size_t", "Their length, or 0 if they end in a zero byte."),
        Param("password", "const char *", "The key's password, or NULL."),
        Param("password_size", "size_t", "Its length, or 0 if it ends in a zero byte."),
        Param("decipher", "shmemx_decipher_t", "NULL, unless the password is enciphered."),
        Param("decipher_context", "void *", "Passed to that."),
    ),
)

_ATTRIBUTES = Typedef(
    "shmemx_init_attr_t",
    "How to start a world. Begin it as SHMEMX_INIT_ATTR_INITIALIZER, or as zeros with its size.",
    members=(
        Param("struct_size", "size_t", "Set by the initializer."),
        Param("rank", "int", "This PE's number, from 0. A launcher sets its own."),
        Param("size", "int", "The number of PEs. Likewise."),
        Param("heap_size", "size_t", "The cap on the heap; 0 leaves it to SHMEM_SYMMETRIC_SIZE."),
        Param("device_heap_size", "size_t", "The cap on the device heap; 0 for the same cap."),
        Param("thread_level", "int", "A SHMEM_THREAD_ level. The highest is always provided."),
        Param("transports", "unsigned int", "The SHMEMX_TRANSPORT_ bits allowed; 0 for all."),
        Param(
            "rendezvous_timeout", "double", "Seconds for all PEs to come, or INFINITY; 0 is 120."
        ),
        Param("heap_timeout", "double", "Seconds to create and map the heaps. Likewise."),
        Param(
            "control_timeout",
            "double",
            "Seconds for each allocation, free, team split and finalize; 0 is no limit.",
        ),
        Param("uniqueid", "shmemx_uniqueid_t", "For SHMEMX_INIT_WITH_UNIQUEID."),
        Param("address", "const char *", "For SHMEMX_INIT_WITH_ADDRESS: tcp://host:port."),
        Param("socket", "int", "A socket that PE 0 has bound to it and keeps; 0 or -1 is none."),
        Param("allgather", "shmemx_allgather_t", "For SHMEMX_INIT_WITH_ALLGATHER."),
        Param("allgather_context", "void *", "Passed to that."),
        Param("tls", "const shmemx_tls_t *", "NULL to meet without TLS."),
        Param("error_handler", "shmemx_error_handler_t", "The world's, or NULL for the process's."),
        Param("error_context", "void *", "Passed to that."),
    ),
)

FAMILY = Family(
    "worlds",
    "Starting without a launcher, and worlds",
    header="shmemx.h",
    typedefs=(
        Typedef("shmemx_world_t", "A job as one PE sees it.", c="struct isomem_world *"),
        Typedef(
            "shmemx_uniqueid_t",
            "Where PE 0 listens, and a key. Copy it as bytes, and keep it from strangers.",
            members=(Param("bytes", "unsigned char[256]", "Opaque."),),
        ),
        Typedef(
            "shmemx_allgather_t",
            "Fills all with the size bytes at own of every PE, by rank. Returns 0 on success.",
            c="int (*)(const void *own, void *all, size_t size, void *context)",
        ),
        Typedef(
            "shmemx_decipher_t",
            "Writes the plain password, and sets plain_size, which is at first the room for it."
            " Returns 0 on success.",
            c="int (*)(const char *password, size_t size, char *plain, size_t *plain_size,"
            " void *context)",
        ),
        Typedef(
            "shmemx_error_handler_t",
            "Takes the world or SHMEMX_WORLD_NONE, a SHMEMX_ERROR_ code, and a sentence that lasts"
            " until it returns.",
            c="void (*)(shmemx_world_t world, int code, const char *message, void *context)",
        ),
        _TLS,
        _ATTRIBUTES,
    ),
    constants=(
        Constant("SHMEMX_INIT_WITH_LAUNCHER", 0, "Start as shmem_init does."),
        Constant("SHMEMX_INIT_WITH_UNIQUEID", 1, "Meet by an id from shmemx_get_uniqueid."),
        Constant("SHMEMX_INIT_WITH_ADDRESS", 2, "Meet at an address on PE 0's machine."),
        Constant("SHMEMX_INIT_WITH_ALLGATHER", 4, "Meet through the caller's own all-gather."),
        Constant("SHMEMX_TRANSPORT_SHM", 1, "Shared memory."),
        Constant("SHMEMX_TRANSPORT_TCP", 2, "TCP."),
        Constant("SHMEMX_TRANSPORT_VERBS", 4, "InfiniBand or RoCE."),
        Constant("SHMEMX_UNIQUEID_INITIALIZER", "{{0}}", "An id that is not yet valid."),
        Constant(
            "SHMEMX_TLS_INITIALIZER",
            "{sizeof(shmemx_tls_t), NULL, NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, NULL}",
            "No certificates yet.",
        ),
        Constant(
            "SHMEMX_INIT_ATTR_INITIALIZER",
            "{sizeof(shmemx_init_attr_t), 0, 0, 0, 0, 0, 0, 0, 0, 0,"
            " SHMEMX_UNIQUEID_INITIALIZER, NULL, 0, NULL, NULL, NULL, NULL, NULL}",
            "The default attributes.",
        ),
        Constant("SHMEMX_WORLD_NONE", 0, "No world.", c="shmemx_world_t"),
        Constant("SHMEMX_STATUS_NOT_STARTED", 0, "There is no world."),
        Constant("SHMEMX_STATUS_HEAP_CREATED", 1, "A start is under way, and has made its heap."),
        Constant("SHMEMX_STATUS_READY", 2, "The world is running."),
        Constant("SHMEMX_STATUS_BROKEN", 3, "It has failed, and can only be finalized."),
        Constant("SHMEMX_MEM_HOST", 0, "The heap of shmem_malloc."),
        Constant("SHMEMX_MEM_DEVICE", 1, "The device's heap."),
    ),
    routines=(
        Routine(
            "shmemx_init_attr",
            "start the library with attributes",
            "Every PE calls it in place of shmem_init, and ends the library with shmem_finalize."
            " It fails if the library is running." + _CAN_RETRY,
            (_FLAGS, _ATTR),
            "init_attr(ROUTINE, flags, attr)",
            CODE,
        ),
        Routine(
            "shmemx_get_uniqueid",
            "make an id by which PEs can meet",
            "The process that will be PE 0 calls it, and sends the bytes to the others by its own"
            " means. The id serves one successful start.",
            (Param("id", "shmemx_uniqueid_t *", "Receives the id."),),
            "get_uniqueid(ROUTINE, id)",
            CODE,
        ),
        Routine(
            "shmemx_set_attr_uniqueid_args",
            "put a rank, a size and an id into attributes",
            "The id is copied. The other attributes stay as they are.",
            (
                Param("rank", "int", "This PE's number, from 0."),
                Param("size", "int", "The number of PEs."),
                Param("id", "const shmemx_uniqueid_t *", "PE 0's id."),
                Param("attr", "shmemx_init_attr_t *", "The attributes."),
            ),
            "set_uniqueid_arguments(ROUTINE, rank, size, id, attr)",
            CODE,
        ),
        Routine(
            "shmemx_init_status",
            "ask how far the library has started",
            "Any thread may call it at any time. It tells of the thread's current world.",
            (),
            "init_status()",
            Result("int", "One of the SHMEMX_STATUS_ constants."),
        ),
        Routine(
            "shmemx_world_create",
            "start a further world",
            "The world has its own ranks, heap and teams. Its PEs may be threads of one process,"
            " and then static data is not symmetric in it. A launcher starts only the world of"
            " shmem_init. No thread's choice of world changes." + _CAN_RETRY,
            (_FLAGS, _ATTR, Param("world", "shmemx_world_t *", "Receives it.")),
            "world_create(ROUTINE, flags, attr, world)",
            CODE,
        ),
        Routine(
            "shmemx_world_set_current",
            "choose the calling thread's world",
            "A call that names no created team or context is for the thread's current world. A"
            " thread that has chosen none has that of shmem_init, or else the only one there is,"
            " unless threads are its PEs or the process has called shmem_init.",
            (Param("world", "shmemx_world_t", "A world, or SHMEMX_WORLD_NONE to choose none."),),
            "world_set_current(ROUTINE, world)",
            CODE,
        ),
        Routine(
            "shmemx_world_get_current",
            "get the calling thread's world",
            "Any thread may call it at any time.",
            (),
            "handle_of(current_world())",
            Result("shmemx_world_t", "The world, or SHMEMX_WORLD_NONE."),
        ),
        Routine(
            "shmemx_world_get_choice",
            "get the world that the calling thread has chosen",
            "A library saves it before it chooses its own world, and restores it afterwards.",
            (),
            "handle_of(chosen_world.load())",
            Result("shmemx_world_t", "The world, or SHMEMX_WORLD_NONE if it has chosen none."),
        ),
        Routine(
            "shmemx_world_finalize",
            "end a world",
            "Every PE of the world calls it, when none of its other threads is using that. It is a"
            " barrier, and releases the heap, the teams and the contexts. A broken world is"
            " released without a barrier. A process that exits without this call is a lost PE.",
            (_WORLD,),
            "world_finalize(ROUTINE, world)",
            CODE,
        ),
        Routine(
            "shmemx_heap_base",
            "get the start of a heap",
            "Each block lies at the same distance from it on every PE.",
            (HEAP_KIND,),
            "heap_usage(ROUTINE, kind).base",
            Result("void *", "The address on this PE, or NULL if that heap is not open."),
        ),
        Routine(
            "shmemx_heap_size",
            "get the most that a heap can hold",
            "It is the least of the cap, the memory and the address space.",
            (HEAP_KIND,),
            "heap_usage(ROUTINE, kind).limit",
            Result("size_t", "The bytes, or 0 if that heap is not open."),
        ),
        Routine(
            "shmemx_heap_used",
            "get how much of a heap is allocated",
            "It counts the bytes that were asked for.",
            (HEAP_KIND,),
            "heap_usage(ROUTINE, kind).used",
            Result("size_t", "The bytes in live blocks."),
        ),
        Routine(
            "shmemx_heap_hold",
            "keep a part of a heap harmless to touch",
            "It is for languages whose objects can outlive their memory. Held bytes stay mapped,"
            " with their contents, after their world has ended, and those of the host heap also in"
            " a forked child, which must not touch the device heap. While any PE holds a part of"
            " its own copy of a block, the block cannot be resized, and if it is freed, its"
            " contents are lost but its addresses go to no other block. Holds are counted, and the"
            " call is not collective.",
            _HELD,
            "heap_hold(ROUTINE, start, size)",
            CODE,
        ),
        Routine(
            "shmemx_heap_release",
            "undo a call of shmemx_heap_hold",
            "Any thread may call it at any time, with the arguments of that call. It does not"
            " communicate.",
            _HELD,
            "heap_release(ROUTINE, start, size)",
            CODE,
        ),
    ),
)
