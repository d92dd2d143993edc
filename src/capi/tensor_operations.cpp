#include "capi/tensor_operations.hpp"

#include "capi/attributes.hpp"
#include "capi/streams.hpp"
#include "capi/tensor_views.hpp"
#include "collective/collectives.hpp"
#include "tensor/signals.hpp"

namespace isomem::capi {
namespace {

using tensor::checked_update;

/// Surrounds an operation whose arguments have been checked with what its shmemx_order_t asks.
class Ordered {
public:
    Ordered(Routine routine, World& world, const shmemx_order_t* order) : world_(world) {
        world.runtime().health.check();
        if (order == nullptr) return;
        require_known_size<40>(*order, "order", "SHMEMX_ORDER_INITIALIZER");
        if (order->after_count < 0)
            fail(Fault::misuse, "after_count is ", order->after_count, ", which is negative");
        const std::span after(order->after, static_cast<std::size_t>(order->after_count));
        require_buffer(after.data(), after.size(), "after");
        done_ = order->done;
        if (order->stream != nullptr || order->on_default_stream != 0)
            on_stream.emplace(operations_on(routine, world, order->stream));
        for (shmemx_event_t event : after) follow(event);
    }

    template <typename Operation>
    void run(const Operation& operation) {
        if (!on_stream) return operation.run();
        const auto used = operation.tensors();
        const auto for_each_used = [used](auto visit) {
            for (const tensor::Tensor* const each : used) {
                if (each != nullptr) visit(*each);
            }
        };
        // What a GPU does alone cannot be recorded.
        if (world_.devices().device().is_gpu() && !world_.runtime().recorder &&
            operation.try_on(on_stream->stream()))
            return for_each_used([](auto& each) { each.has_gpu_work = true; });
        on_stream->stream().prepare_call();
        for_each_used([](auto& each) { ++each.tasks; });
        on_stream->call([operation] { operation.run(); },
                        [for_each_used] { for_each_used([](auto& each) { --each.tasks; }); });
    }

    /// An event that has never been recorded has happened, as an eager operation has.
    void finish() const {
        if (done_ == nullptr) return;
        *done_ = static_cast<shmemx_event_t>(world_.devices().device().create_event());
        if (on_stream) on_stream->stream().record(*done_);
    }

    std::optional<stream::Operations> on_stream;

private:
    void follow(EventHandle event) const {
        if (on_stream) return on_stream->stream().follow(event);
        Device& device = world_.devices().device();
        world_.devices().await([&] { return device.has_happened(event); });
    }

    World& world_;
    shmemx_event_t* done_ = nullptr;
};

/// `check` gives the operations, as a tuple. Nothing happens unless all are sound.
template <Scope scope = Scope::local, typename Check>
int operate(Routine routine, const shmemx_tensor_t* view, const shmemx_order_t* order,
            Check check) noexcept {
    return status_of<scope>(routine, world_of_tensor(view), [&](World& world) {
        const auto operations = check();
        if constexpr (scope == Scope::watching) world.settle_sources();
        Ordered ordered(routine, world, order);
        std::apply([&](const auto&... each) { (ordered.run(each), ...); }, operations);
        ordered.finish();
    });
}

tensor::Put checked_put(const shmemx_tensor_t* dest, const shmemx_tensor_t* source, int op,
                        int rank) {
    const tensor::View view = view_of(dest, "the dest");
    return {view, local_of(source, "the source"), rank, checked_update(op)};
}

tensor::Signals signals_of(const shmemx_tensor_t* view, int row) {
    return {view_of(view, "the view"), row};
}

int clear_part(Routine routine, const shmemx_tensor_t* view, tensor::Clearing::Part part,
               const shmemx_order_t* order) noexcept {
    return operate(routine, view, order,
                   [&] { return std::tuple(tensor::Clearing(view_of(view, "the view"), part)); });
}

}  // namespace

int tensor_put(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source, int op,
               int rank, const shmemx_order_t* order) noexcept {
    return operate(routine, dest, order,
                   [&] { return std::tuple(checked_put(dest, source, op, rank)); });
}

int tensor_put_signal(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source,
                      int op, int row, std::int64_t value, int sig_op, int rank,
                      const shmemx_order_t* order) noexcept {
    return operate(routine, dest, order, [&] {
        return std::tuple{checked_put(dest, source, op, rank),
                          tensor::Signalling(signals_of(dest, row), value, checked_update(sig_op),
                                             rank, tensor::Signalling::Follows::puts_to_target)};
    });
}

int tensor_get(Routine routine, const shmemx_tensor_t* dest, const shmemx_tensor_t* source,
               int rank, const shmemx_order_t* order) noexcept {
    return operate(routine, source, order, [&] {
        const tensor::View view = view_of(source, "the source");
        return std::tuple(tensor::Get(local_of(dest, "the dest"), view, rank));
    });
}

int tensor_signal(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t value,
                  int sig_op, int rank, const shmemx_order_t* order) noexcept {
    return operate(routine, view, order, [&] {
        return std::tuple(
            tensor::Signalling(signals_of(view, row), value, checked_update(sig_op), rank));
    });
}

int tensor_signal_all(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t value,
                      int sig_op, const shmemx_order_t* order) noexcept {
    return operate(routine, view, order, [&] {
        return std::tuple(
            tensor::Signalling(signals_of(view, row), value, checked_update(sig_op), {}));
    });
}

int tensor_wait_until(Routine routine, const shmemx_tensor_t* view, int row, int cmp,
                      std::int64_t value, const shmemx_order_t* order) noexcept {
    return operate<Scope::watching>(routine, view, order, [&] {
        return std::tuple(tensor::Waiting(signals_of(view, row), Comparison(cmp), value));
    });
}

int tensor_consume(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t count,
                   const shmemx_order_t* order) noexcept {
    return operate<Scope::watching>(routine, view, order, [&] {
        return std::tuple(tensor::Consuming(signals_of(view, row), count));
    });
}

int tensor_signal_fetch(Routine routine, const shmemx_tensor_t* view, int row, std::int64_t* values,
                        std::size_t nelems) noexcept {
    return status_of<Scope::watching>(routine, world_of_tensor(view), [&](World& world) {
        world.settle_sources();
        signals_of(view, row).fetch(values, nelems);
        world.runtime().waiter.missed();  // the program may be polling
    });
}

int tensor_clear_data(Routine routine, const shmemx_tensor_t* view,
                      const shmemx_order_t* order) noexcept {
    return clear_part(routine, view, tensor::Clearing::Part::data, order);
}

int tensor_clear_signals(Routine routine, const shmemx_tensor_t* view,
                         const shmemx_order_t* order) noexcept {
    return clear_part(routine, view, tensor::Clearing::Part::signals, order);
}

int tensor_barrier(Routine routine, const shmemx_tensor_t* tensor,
                   const shmemx_order_t* order) noexcept {
    return status_of<Scope::collective>(routine, world_of_tensor(tensor), [&](World& world) {
        Team* const team = view_of(tensor, "the tensor").tensor->team;
        if (team == nullptr)
            fail(Fault::misuse,
                 "the tensor's team has been destroyed; keep it while there are barriers");
        const auto barrier = [&context = world.default_context()](Team& members) {
            collective::barrier(members, context);
        };
        Ordered ordered(routine, world, order);
        if (ordered.on_stream) {
            ordered.on_stream->collective(*team, barrier);
        } else {
            team->await_streams();
            barrier(*team);
        }
        ordered.finish();
    });
}

}  // namespace isomem::capi
