#include "device/cuda/cells.hpp"

#include <new>

namespace isomem::cuda {
namespace {

constexpr std::size_t most_cells = 1024;

/// So that every program meets the wrap, and not only one that has run for days.
constexpr std::uint32_t first_count = UINT32_MAX - 8;

}  // namespace

Cells::Cells() : memory_(Gpu::allocate_pinned(most_cells * sizeof(Cell))) {
    for (std::size_t at = 0; at < most_cells; ++at) {
        free_.push_back(new (memory_.host + at * sizeof(Cell))
                            Cell{first_count, first_count, first_count});
    }
}

Cell& Cells::take() {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) {
        fail(Fault::exhausted, most_cells,
             " streams of this GPU have communication pending; use fewer");
    }
    Cell& cell = *free_.back();
    free_.pop_back();
    return cell;
}

void Cells::give_back(Cell& cell) {
    const std::lock_guard lock(mutex_);
    free_.push_back(&cell);
}

}  // namespace isomem::cuda
