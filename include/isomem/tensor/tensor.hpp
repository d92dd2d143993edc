// A view of a symmetric tensor, as a kernel uses it.
#pragma once

#include "../device/ordering.hpp"
#include "../device/waits.hpp"
#include "runs.hpp"

namespace isomem::ISOMEM_BACK_END {

/// A number for each axis, such as {rows, columns}.
struct Index {
    template <typename... Numbers>
    ISOMEM_IN_KERNEL Index(Numbers... numbers)
        : of{static_cast<U64>(numbers)...}, ndim(sizeof...(numbers)) {}

    U64 of[detail::most_axes];
    int ndim;
};

/// The bytes of a shmemx_tensor_handle_t. It owns nothing. A function that gives false has met a
/// mistake and done nothing, or has seen the world break.
///
/// A load or a store does one thread's share, and any set of threads may share it. None
/// synchronises them: do that before one of them signals. One thread makes each other call.
class Tensor {
public:
    ISOMEM_IN_KERNEL int rank() const { return view_.rank; }
    ISOMEM_IN_KERNEL int ranks() const { return view_.ranks; }
    ISOMEM_IN_KERNEL int ndim() const { return view_.ndim; }

    ISOMEM_IN_KERNEL U64 shape(int axis) const { return view_.axes[axis].shape; }
    ISOMEM_IN_KERNEL U64 valid(int axis) const { return view_.axes[axis].valid; }
    /// In the whole tensor.
    ISOMEM_IN_KERNEL U64 offset(int axis) const { return view_.axes[axis].offset; }

    /// After a mistake, these three give a view that refuses everything.
    ISOMEM_IN_KERNEL Tensor view(const Index& shape, const Index& offsets) const {
        return narrowed(shape, offsets, nullptr);
    }

    /// The shape may pass the edge, if its valid part does not.
    ISOMEM_IN_KERNEL Tensor view(const Index& shape, const Index& offsets,
                                 const Index& valid) const {
        return narrowed(shape, offsets, &valid);
    }

    /// Its part in the n-th of the tiles that it covers, in C order. At the tensor's edge that is
    /// ragged, and keeps the shape of a tile.
    ISOMEM_OUT_OF_LINE Tensor tile(U64 nth) const {
        if (nth >= tiles())
            return after(
                view_.refuse(detail::Operation::view, detail::Flaw::tile, 0, tiles(), nth));
        Tensor made = *this;
        for (int at = ndim(); at-- != 0;) {
            detail::Axis& axis = made.view_.axes[at];
            const U64 covered = axis.tiles_covered();  // not 0, since there is a tile
            // NOLINTNEXTLINE(clang-analyzer-core.DivideZero)
            const U64 end = (axis.first_tile() + nth % covered + 1) * axis.tile;
            const U64 start = end - axis.tile > axis.offset ? end - axis.tile : axis.offset;
            const U64 own_end = axis.offset + axis.shape;
            const U64 valid_end = detail::least(end, axis.offset + axis.valid);
            axis.shape = (own_end < axis.length ? detail::least(end, own_end) : end) - start;
            axis.valid = valid_end - detail::least(start, valid_end);
            axis.offset = start;
            nth /= covered;
        }
        return made;
    }

    ISOMEM_IN_KERNEL U64 tiles() const { return view_.tiles_covered(); }

    /// Converts the valid part of that rank's copy into a packed buffer of the view's shape.
    template <typename T>
    ISOMEM_IN_KERNEL bool load(T* dest, int rank, Size thread = 0, Size threads = 1) const {
        static_assert(detail::type_of<T> != detail::Type::none, "this is none of a tensor's types");
        if (!view_.check_data(detail::Operation::load, dest, rank, thread, threads)) return false;
        detail::load_runs(view_, dest, rank, thread, threads);
        return !is_halted(view_.world);
    }

    /// The other way, by SHMEMX_TENSOR_SET or _ADD. Only a 16-bit float is converted, to a float.
    template <typename T>
    ISOMEM_IN_KERNEL bool store(const T* source, int rank, int op = SHMEMX_TENSOR_SET,
                                Size thread = 0, Size threads = 1) const {
        using detail::type_of;
        static_assert(type_of<T> != detail::Type::none, "this is none of a tensor's types");
        constexpr auto operation = detail::Operation::store;
        if (!view_.check_data(operation, source, rank, thread, threads) ||
            !view_.check_update(operation, op))
            return false;
        if (!detail::goes_into(type_of<T>, view_.type)) {
            return view_.refuse(operation, detail::Flaw::type, static_cast<int>(type_of<T>),
                                static_cast<U64>(view_.type));
        }
        const bool adds = op == SHMEMX_TENSOR_ADD;
        if (view_.type == type_of<T>) {
            detail::store_runs<T>(view_, source, rank, adds, thread, threads);
        } else if constexpr (detail::is_half<T>) {
            detail::store_runs<float>(view_, source, rank, adds, thread, threads);
        }
        return !is_halted(view_.world);
    }

    /// Updates that row of each covered tile on a rank, once earlier stores and puts are complete.
    ISOMEM_IN_KERNEL bool signal(int row, I64 value, int op, int rank) const {
        return view_.check_member(detail::Operation::signal, detail::Flaw::rank, rank) &&
               signal_ranks(row, value, op, rank, rank + 1);
    }

    ISOMEM_IN_KERNEL bool signal_all(int row, I64 value, int op) const {
        return signal_ranks(row, value, op, 0, ranks());
    }

    /// Waits until this PE's signal of each covered tile has compared so with the value.
    ISOMEM_OUT_OF_LINE bool wait(int row, int comparison, I64 value) const {
        bool is_met = view_.check_member(detail::Operation::wait, detail::Flaw::row, row);
        for (U64 nth = 0; is_met && nth < tiles(); ++nth)
            is_met = wait_until(view_.world, view_.signal_of(row, nth), comparison, value);
        return is_met;
    }

    /// Waits until each is at least the count, and subtracts that.
    ISOMEM_OUT_OF_LINE bool consume(int row, I64 count) const {
        using namespace detail;
        bool is_taken = view_.check_member(Operation::wait, Flaw::row, row) &&
                        (count >= 0 || view_.refuse(Operation::wait, Flaw::count));
        for (U64 nth = 0; is_taken && nth < tiles(); ++nth) {
            auto* const word = reinterpret_cast<U64*>(view_.signal_of(row, nth));
            is_taken = spin_until(&view_.world.notices->halted, [&] {
                const U64 seen = load_acquire(word);
                return static_cast<I64>(seen) >= count &&
                       apply(AtomicOp::compare_swap, word, seen - count, seen) == seen;
            });
        }
        return is_taken;
    }

private:
    ISOMEM_IN_KERNEL Tensor after(bool /*refusal*/) const {
        Tensor refusing = *this;
        refusing.view_.serial = ~view_.serial;
        return refusing;
    }

    ISOMEM_OUT_OF_LINE Tensor narrowed(const Index& shape, const Index& offsets,
                                       const Index* valid) const {
        using namespace detail;
        const Index* const all[] = {&shape, &offsets, valid};
        for (const Index* const each : all) {
            if (each != nullptr && each->ndim != ndim())
                return after(view_.refuse(Operation::view, Flaw::axes, each->ndim, ndim()));
        }
        Tensor made = *this;
        for (int at = 0; at < ndim(); ++at) {
            Axis& axis = made.view_.axes[at];
            const U64 offset = offsets.of[at];
            const U64 real = axis.valid - least(offset, axis.valid);
            const U64 wanted = valid != nullptr ? valid->of[at] : shape.of[at];
            if (offset > axis.shape || wanted > (valid != nullptr ? real : axis.shape - offset)) {
                return after(view_.refuse(Operation::view, Flaw::view, at,
                                          valid != nullptr ? axis.valid : axis.shape, offset,
                                          wanted));
            }
            if (wanted > shape.of[at] || shape.of[at] >> 62 != 0)  // or is negative
                return after(
                    view_.refuse(Operation::view, Flaw::view, at, shape.of[at], 0, wanted));
            axis = {axis.length, axis.tile, axis.offset + offset, shape.of[at],
                    least(wanted, real)};
        }
        return made;
    }

    ISOMEM_OUT_OF_LINE bool signal_ranks(int row, I64 value, int op, int first, int end) const {
        using namespace detail;
        if (!view_.check_member(Operation::signal, Flaw::row, row) ||
            !view_.check_update(Operation::signal, op))
            return false;
        quiet(view_.world);
        for (int member = first; member < end; ++member) {
            for (U64 nth = 0; nth < tiles(); ++nth) {
                atomic_at(view_.world, view_.target(view_.signal_of(row, nth), member),
                          op == SHMEMX_TENSOR_SET ? AtomicOp::set : AtomicOp::add, Result::dropped,
                          static_cast<U64>(value));
            }
        }
        return !is_halted(view_.world);
    }

    detail::View view_;
};

static_assert(sizeof(Tensor) == 440);

}  // namespace isomem::ISOMEM_BACK_END
