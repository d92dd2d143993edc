#include "tensor/signals.hpp"

#include "core/await.hpp"
#include "core/device/host_copy.hpp"

namespace isomem::tensor {
namespace {

std::int64_t value_in(const HostCopy& signal) {
    return load_word(reinterpret_cast<const std::int64_t*>(signal.read()));
}

}  // namespace

Signals::Signals(const View& view, int row) : tensor_(view.tensor), tiles_(view.tiles()) {
    tensor_->require_row(row);
    row_ = tensor_->signals_in(row);
}

void Signals::fetch(std::int64_t* values, std::size_t room) const {
    const std::size_t count = volume(tiles_.counts);
    if (room < count)
        fail(Fault::misuse, "there is room for ", room, " values, and the view covers ", count,
             " tiles");
    require_buffer(values, count, "values");
    const HostCopy all(tensor_->runtime(), values, count * sizeof *values);
    auto* next = reinterpret_cast<std::int64_t*>(all.data());
    for_each([&](const std::int64_t* word) {
        *next++ = value_in({tensor_->runtime(), word, sizeof *word});
    });
    all.write();
}

Signalling::Signalling(const Signals& signals, std::int64_t value, Update update,
                       std::optional<int> rank, Follows follows)
    : Signals(signals),
      update_{update == Update::add ? AtomicOp::add : AtomicOp::set, sizeof value,
              static_cast<std::uint64_t>(value)},
      rank_(rank),
      follows_(follows) {
    if (rank) tensor_->require_rank(*rank);
}

/// Each PE begins with another, so that they do not all queue at the first.
template <typename Visit>
void Signalling::for_each_target(Visit visit) const {
    const PeSet& pes = tensor_->pes;
    if (rank_) return visit(pes.pe_of(*rank_));
    for (int step = 1; step <= pes.size; ++step)
        visit(pes.pe_of((tensor_->rank + step) % pes.size));
}

void Signalling::run() const {
    Context& context = tensor_->context;
    if (!rank_) {
        context.drain();
        order_stores();
    } else if (follows_ == Follows::all_puts) {
        context.fence_all(tensor_->pes.pe_of(*rank_), tensor_->block);
    } else {
        context.fence(tensor_->pes.pe_of(*rank_), tensor_->block);
    }
    for_each_target([&](int pe) {
        for_each([&](const std::int64_t* word) {
            context.atomic(word, update_, nullptr, pe, Returns::deferred);
        });
    });
}

// Only where no earlier put can still be on its way, since a GPU cannot wait for one.
bool Signalling::try_on(Stream& stream) const {
    const Runtime& runtime = tensor_->runtime();
    bool is_taken = tensor_->is_on_device() && runtime.devices()->staging() == nullptr;
    for_each_target([&](int pe) {
        if (!is_taken) return;
        const DeviceWindow& heap = *runtime.devices()->window();
        for_each([&](const std::int64_t* word) {
            is_taken =
                is_taken &&
                stream.try_update(heap.mapped({pe, heap.resolve(word, sizeof *word)}), update_);
        });
    });
    return is_taken;
}

Waiting::Waiting(const Signals& signals, Comparison comparison, std::int64_t value)
    : Signals(signals), comparison_(comparison), value_(value) {
    require_comparison(comparison);
}

std::int64_t Waiting::await(const std::int64_t* word) const {
    return await_word(tensor_->runtime(), word, comparison_, value_);
}

void Waiting::run() const {
    for_each([&](const std::int64_t* word) { await(word); });
}

Consuming::Consuming(const Signals& signals, std::int64_t count)
    : Waiting(signals, Comparison::greater_equal, count) {
    if (count < 0) fail(Fault::misuse, "the count to consume is ", count, ", which is negative");
}

void Consuming::run() const {
    Waiting::run();  // first for all, so that an interrupted wait has taken nothing
    Context& context = tensor_->context;
    for_each([&](const std::int64_t* word) {
        for (bool is_taken = false; !is_taken;) {
            const auto seen = static_cast<std::uint64_t>(await(word));
            is_taken =
                context.fetch(AtomicOp::compare_swap, reinterpret_cast<const std::uint64_t*>(word),
                              context.runtime().rank, seen - static_cast<std::uint64_t>(value_),
                              seen) == seen;
        }
    });
}

}  // namespace isomem::tensor
