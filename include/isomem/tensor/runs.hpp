// How the threads of a kernel load and store a view: each takes some runs of its rows.
#pragma once

#include "../device/copy.hpp"
#include "locks.hpp"
#include "view.hpp"

namespace isomem::ISOMEM_BACK_END::detail {

/// Neighbouring elements within one tile. The positions count elements.
struct Run {
    U64 in_buffer;
    U64 in_tensor;
    U64 tile;
    U64 count;
};

/// One fits a parcel, whatever its type.
constexpr U64 longest_run = (parcel_size - sizeof(StoreHead)) / sizeof(double);

/// One thread's share of a view. Each row is cut into units, of which a GPU's neighbouring threads
/// take neighbours, and a CPU's take a slice each.
class Runs {
public:
    ISOMEM_IN_KERNEL Runs(const View& view, const Target& target, Size thread, Size threads)
        : view_(view),
          longest_(back_end_kind == 2 && target.mapped != nullptr ? 1 : longest_run),
          per_row_((inner().valid + longest_ - 1) / longest_),
          unit_(thread),
          end_(per_row_),
          step_(threads) {
        for (int axis = 0; axis < view.ndim - 1; ++axis) end_ *= view.axes[axis].valid;
#ifndef __CUDACC__
        const U64 slice = (end_ + threads - 1) / threads;
        unit_ = thread * slice;
        end_ = least(end_, unit_ + slice);
        step_ = 1;
#endif
    }

    /// False once there is none. Inlined for each type, it would take nvcc a minute.
    ISOMEM_OUT_OF_LINE bool next(Run& run) {
        if (column_ == last_column_) {
            if (unit_ >= end_) return false;
            begin_unit();
            unit_ += step_;
        }
        const U64 tile = (inner().offset + column_) / inner().tile;
        const U64 count = least(last_column_, (tile + 1) * inner().tile - inner().offset) - column_;
        run = {row_.in_buffer + column_, row_.in_tensor + column_, row_.tile + tile, count};
        column_ += count;
        return true;
    }

private:
    ISOMEM_IN_KERNEL const Axis& inner() const { return view_.axes[view_.ndim - 1]; }

    ISOMEM_IN_KERNEL void begin_unit() {
        row_ = {0, inner().offset, 0, 0};
        Run step{inner().shape, inner().length, inner().tiles(), 0};
        U64 outer = unit_ / per_row_;
        for (int at = view_.ndim - 1; at-- != 0;) {
            const Axis& axis = view_.axes[at];
            const U64 index = outer % axis.valid;
            outer /= axis.valid;
            row_.in_buffer += index * step.in_buffer;
            row_.in_tensor += (axis.offset + index) * step.in_tensor;
            row_.tile += (axis.offset + index) / axis.tile * step.tile;
            step = {step.in_buffer * axis.shape, step.in_tensor * axis.length,
                    step.tile * axis.tiles(), 0};
        }
        column_ = unit_ % per_row_ * longest_;
        last_column_ = least(column_ + longest_, inner().valid);
    }

    const View& view_;
    U64 longest_;
    U64 per_row_;
    U64 unit_;
    U64 end_;
    U64 step_;
    Run row_{};
    U64 column_ = 0;
    U64 last_column_ = 0;  ///< one past it
};

template <typename To, typename From>
ISOMEM_IN_KERNEL void convert_run(To* dest, const From* source, U64 count) {
    forget_types();
    for (U64 at = 0; at < count; ++at) dest[at] = convert<To>(source[at]);
    forget_types();
}

template <typename Stored, typename T>
ISOMEM_IN_KERNEL void add_run(Stored* dest, const T* source, U64 count, [[maybe_unused]] Byte* lock,
                              [[maybe_unused]] const U32* halted) {
#ifdef __CUDACC__
    for (U64 at = 0; at < count; ++at) add_atomically(dest + at, convert<Stored>(source[at]));
#else
    const TileLocks held(lock, 1, halted);
    if (!held.are_held()) return;
    for (U64 at = 0; at < count; ++at) dest[at] = sum_of(dest[at], convert<Stored>(source[at]));
#endif
}

/// For a peer that is not mapped. `at` is the place of the run's first element.
ISOMEM_OUT_OF_LINE void post_run(const Handle& world, const Target& at, const StoreHead& head,
                                 const void* source, Size size) {
    queue_of(world).post({at.offset, sizeof head + size, at.pe, Action::store_parcel, {}},
                         [&](U64* payload) {
                             copy(payload, &head, sizeof head);
                             copy(payload + sizeof head / sizeof *payload, source, size);
                         });
}

template <typename Stored, typename T>
ISOMEM_OUT_OF_LINE void store_runs(const View& view, const T* source, int member, bool adds,
                                   Size thread, Size threads) {
    const Target target = view.target(view.data, member);
    const auto to_locks = static_cast<U64>(view.locks - view.data);
    Runs runs(view, target, thread, threads);
    for (Run run{}; runs.next(run);) {
        const T* const from = source + run.in_buffer;
        const U64 offset = run.in_tensor * sizeof(Stored);
        if (target.mapped == nullptr) {
            const StoreHead head{to_locks + run.tile - offset,
                                 static_cast<Byte>(view.type),
                                 static_cast<Byte>(type_of<T>),
                                 adds,
                                 {}};
            post_run(view.world, {nullptr, target.offset + offset, target.pe}, head, from,
                     run.count * sizeof(T));
        } else if (auto* const to = reinterpret_cast<Stored*>(target.mapped + offset); adds) {
            add_run(to, from, run.count, target.mapped + to_locks + run.tile,
                    &view.world.notices->halted);
        } else {
            convert_run(to, from, run.count);
        }
    }
}

template <typename T>
ISOMEM_OUT_OF_LINE void convert_run_from(Type type, T* dest, const void* source, U64 count) {
    with_type(type, [&](auto zero) {
        convert_run(dest, static_cast<const decltype(zero)*>(source), count);
    });
}

template <typename T>
ISOMEM_OUT_OF_LINE void load_runs(const View& view, T* dest, int member, Size thread,
                                  Size threads) {
    const Target target = view.target(view.data, member);
    Size size = 0;
    with_type(view.type, [&](auto zero) { size = sizeof zero; });
    Runs runs(view, target, thread, threads);
    for (Run run{}; runs.next(run);) {
        const U64 offset = run.in_tensor * size;
        const auto take = [&](const void* from) {
            convert_run_from(view.type, dest + run.in_buffer, from, run.count);
        };
        if (target.mapped != nullptr) {
            take(target.mapped + offset);
        } else {
            queue_of(view.world)
                .ask(
                    {target.offset + offset, run.count * size, target.pe, Action::get_parcel, {}},
                    [](U64* /*payload*/) {}, take);
        }
    }
}

}  // namespace isomem::ISOMEM_BACK_END::detail
