"""Uses isomem.capi alone, where there is no NumPy."""

import ctypes
import sys

sys.modules["numpy"] = None

from isomem import capi  # noqa: E402

attr = capi.SHMEMX_INIT_ATTR_INITIALIZER
attr.heap_size = 1 << 20
assert capi.shmemx_init_attr(capi.SHMEMX_INIT_WITH_LAUNCHER, ctypes.byref(attr)) == 0
assert capi.SHMEMX_INIT_ATTR_INITIALIZER.heap_size == 0
assert capi.shmemx_heap_size(capi.SHMEMX_MEM_HOST) == 1 << 20
me, other = capi.shmem_my_pe(), 1 - capi.pshmem_my_pe()

block = capi.shmem_calloc(4, 16)
capi.shmem_putmem(block, b"isomem", 6, other)
capi.shmem_ctx_longdouble_p(capi.SHMEM_CTX_DEFAULT, block + 16, 1.5 + me, other)
capi.shmem_float_atomic_set(block + 32, 2.5, other)
capi.shmemx_signal_add(block + 40, 1 << 63, other)
capi.shmem_pcontrol(1, 2, b"three")
capi.shmem_barrier_all()
assert ctypes.string_at(block) == b"isomem"
assert capi.shmem_longdouble_g(block + 16, me) == 1.5 + other
assert capi.shmem_float_atomic_fetch(block + 32, me) == 2.5
assert capi.shmem_signal_fetch(block + 40) == 1 << 63
assert capi.shmem_ptr(1, 0) == 0

codes = []
handler = capi.shmemx_error_handler_t(lambda _world, *rest: codes.append(rest[:2]))
capi.shmemx_set_error_handler(handler, None)
capi.shmem_long_p(block, 1, 2)
assert codes == [(capi.SHMEMX_ERROR_MISUSE, capi.shmemx_error_message())]
capi.shmem_finalize()
