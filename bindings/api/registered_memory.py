"""Buffers that are not symmetric, and that peers may reach through channels."""

from .common import HEAP_KIND, extension, receiver
from .model import NOTHING, Family, Param, Result, Typedef

MEMORY = Param("memory", "shmemx_memory_t", "The memory, registered or imported.")

FAMILY = Family(
    "registered_memory",
    "Registered memory",
    header="shmemx.h",
    typedefs=(
        Typedef(
            "shmemx_memory_t",
            "A buffer that this PE has registered, or has imported from a peer.",
            "struct isomem_memory *",
        ),
        Typedef(
            "shmemx_memory_id_t",
            "Names a registered memory within its world. Copy it as bytes.",
            members=(Param("bytes", "unsigned char[32]", "Opaque."),),
        ),
    ),
    routines=(
        extension(
            "mappable_malloc",
            "allocate memory that peers on the node can map",
            "It is not collective, and the block is not symmetric. The block is zeroed, aligned to"
            " 256 bytes, and lasts until it is freed or the world ends. Once it is registered, a"
            " memory channel can reach it.",
            (HEAP_KIND, Param("size", "size_t", "In bytes.")),
            Result("void *", "The block, or NULL if the size is 0 or there is not that much."),
        ),
        extension(
            "mappable_free",
            "free a block of shmemx_mappable_malloc",
            "No part of it may still be registered.",
            (Param("ptr", "void *", "The block, or NULL.", is_address=True),),
            NOTHING,
        ),
        extension(
            "memory_register",
            "let peers reach a buffer through channels",
            "It is not collective. The buffer may be any memory of the host or the GPU, and must"
            " stay allocated until it is deregistered. A proxy channel reaches any such buffer. A"
            " memory channel reaches one on its own node that lies in a block of"
            " shmemx_mappable_malloc or cudaMalloc, or in symmetric memory. A read-only buffer can"
            " only be the source of a proxy's put.",
            (
                Param("buffer", "void *", "Its start."),
                Param("size", "size_t", "In bytes. It may differ between PEs, and may be 0."),
                receiver("memory", "shmemx_memory_t"),
            ),
        ),
        extension(
            "memory_export",
            "get the bytes by which a peer imports a memory",
            "Pass them on by any means, such as shmemx_send or shmem_fcollectmem.",
            (MEMORY, receiver("id", "shmemx_memory_id_t")),
        ),
        extension(
            "memory_import",
            "get access to a peer's registered memory",
            "It asks a thread of the library on that PE, and so does not wait for the peer's"
            " program. It maps the memory if it can. It fails if the memory has been deregistered,"
            " or the bytes are damaged or from another world.",
            (
                Param("id", "const shmemx_memory_id_t *", "From its owner."),
                receiver("memory", "shmemx_memory_t"),
            ),
        ),
        extension(
            "memory_deregister",
            "end a registration or an import",
            "For a registration, it first takes the memory away from every PE that has imported"
            " it, which does not wait for their programs. Any later access through a channel, on"
            " any PE, is an error there, and so is a put that is still in a proxy's queue. For an"
            " import, it affects only this PE. Finalizing ends them all.",
            (MEMORY,),
        ),
        extension(
            "memory_size",
            "tell the size of a memory",
            "It is what the owner registered.",
            (MEMORY,),
            Result("size_t", "The size in bytes."),
        ),
        extension(
            "memory_pe",
            "tell whose a memory is",
            "The PE is numbered in the world.",
            (MEMORY,),
            Result("int", "The PE that registered it."),
        ),
        extension(
            "memory_ptr",
            "tell where a memory is mapped",
            "The address is on the GPU if the buffer is. Loads and stores through it are not"
            " checked, and must end before the memory is deregistered.",
            (MEMORY,),
            Result("void *", "Its start, or NULL if only a proxy channel reaches it."),
        ),
    ),
)
