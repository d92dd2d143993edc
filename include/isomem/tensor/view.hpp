// What a kernel knows of a tensor, and the checks of what it asks.
#pragma once

#include "../device/routes.hpp"
#include "elements.hpp"

#ifdef __CUDACC_RTC__
#define SHMEMX_TENSOR_SET 0
#define SHMEMX_TENSOR_ADD 1
#else
#include <shmemx.h>
#endif

namespace isomem::ISOMEM_BACK_END {

using I64 = long long;

namespace detail {

constexpr int most_axes = 8;

/// In a tensor's own block. The PE of each rank follows it, as ints.
struct TensorHead {
    U64 serial;  ///< zero once the tensor has been destroyed
};

struct Axis {
    U64 length;  ///< of the whole tensor
    U64 tile;
    U64 offset;
    U64 shape;
    U64 valid;

    ISOMEM_IN_KERNEL U64 tiles() const { return (length + tile - 1) / tile; }
    ISOMEM_IN_KERNEL U64 first_tile() const { return offset / tile; }
    ISOMEM_IN_KERNEL U64 tiles_covered() const {
        if (shape == 0 || offset >= length) return 0;
        return (offset + least(shape, length - offset) + tile - 1) / tile - first_tile();
    }
};

/// The addresses are this PE's.
struct View {
    Handle world;
    Byte* data;
    Byte* locks;
    I64* signals;
    const TensorHead* head;
    U64 serial;
    Type type;
    int ndim;
    int rank;
    int ranks;
    Axis axes[most_axes];

    ISOMEM_IN_KERNEL Target target(const void* address, int member) const {
        return target_at(world, address, reinterpret_cast<const int*>(head + 1)[member]);
    }

    // Each check gives false once it has refused.

    ISOMEM_IN_KERNEL bool refuse(Operation operation, Flaw flaw, int value = 0, U64 limit = 0,
                                 U64 offset = 0, U64 size = 0) const {
        return detail::refuse(world, {operation, flaw, nullptr, size, value, offset, limit});
    }

    /// It also checks that the tensor is live.
    ISOMEM_OUT_OF_LINE bool check_member(Operation operation, Flaw flaw, int member) const {
        require_usable(world);
        if (load_relaxed(&head->serial) != serial) return refuse(operation, Flaw::tensor_destroyed);
        return (member >= 0 && member < ranks) || refuse(operation, flaw, member, ranks);
    }

    ISOMEM_IN_KERNEL bool check_update(Operation operation, int op) const {
        return op == SHMEMX_TENSOR_SET || op == SHMEMX_TENSOR_ADD ||
               refuse(operation, Flaw::update, op);
    }

    ISOMEM_OUT_OF_LINE bool check_data(Operation operation, const void* local, int member,
                                       Size thread, Size threads) const {
        return check_member(operation, Flaw::rank, member) &&
               (type != Type::none || refuse(operation, Flaw::no_data)) &&
               (thread < threads || refuse(operation, Flaw::threads, 0, threads, thread)) &&
               check_local(world, operation, local, 1);
    }

    ISOMEM_OUT_OF_LINE U64 tiles_covered() const {
        U64 count = 1;
        for (int axis = 0; axis < ndim; ++axis) count *= axes[axis].tiles_covered();
        return count;
    }

    /// The signal of the n-th tile that it covers.
    ISOMEM_OUT_OF_LINE I64* signal_of(int row, U64 nth) const {
        U64 position = 0;
        U64 step = 1;
        for (int at = ndim; at-- != 0;) {
            const Axis& axis = axes[at];
            const U64 covered = axis.tiles_covered();
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it has an n-th tile, so no empty axis
            position += (axis.first_tile() + nth % covered) * step;
            nth /= covered;
            step *= axis.tiles();
        }
        return signals + static_cast<U64>(row) * step + position;
    }
};

}  // namespace detail
}  // namespace isomem::ISOMEM_BACK_END
