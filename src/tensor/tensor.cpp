#include "tensor/tensor.hpp"

#include <isomem/tensor/view.hpp>
#include <vector>

#include "core/resolve.hpp"
#include "stream/mistakes.hpp"

namespace isomem::tensor {
namespace {

/// Data that comes to lie in a freed block is unlikely to hold one.
std::uint64_t fresh_serial() {
    static constinit std::atomic<std::uint64_t> last{0};
    return mix(0x74656e736f72, ++last) | 1;
}

}  // namespace

Tensor::Tensor(Context& default_context, Team* members, const Layout& parts, std::byte* memory,
               bool owns_memory)
    : context(default_context),
      layout(parts),
      block(memory),
      owns_block(owns_memory),
      place(resolve_own(runtime(), block, 1)),
      pes(members != nullptr ? members->pes() : PeSet{0, 1, 0}),
      rank(members != nullptr ? members->me() : -1),
      serial(fresh_serial()),
      team(members) {
    if (!is_on_device() || rank < 0) return;
    std::vector<int> table(static_cast<std::size_t>(pes.size));
    for (int member = 0; int& pe : table) pe = pes.pe_of(member++);
    Device& device = runtime().devices()->device();
    std::byte* const head = block + layout.head;
    device.copy(head + sizeof(device::detail::TensorHead), table.data(),
                {table.size() * sizeof(int)});
    device.copy(head, &serial, {sizeof serial});
}

void Tensor::require_membership() const {
    if (rank >= 0) return;
    fail(Fault::misuse, "this PE is not in the tensor's team, so it can only destroy the tensor");
}

void Tensor::require_data() const {
    if (layout.type == Element::none) stream::refuse(stream::Flaw::no_data);
}

void Tensor::require_rank(int number) const {
    if (!pes.has_member(number)) stream::refuse(stream::Flaw::rank, number, pes.size);
}

void Tensor::require_row(int number) const {
    if (!pes.has_member(number)) stream::refuse(stream::Flaw::row, number, pes.size);
}

std::int64_t* Tensor::signals_in(int row) const {
    return reinterpret_cast<std::int64_t*>(block + layout.signals) +
           static_cast<std::size_t>(row) * volume(layout.grid);
}

void Tensor::retire() const {
    if (is_on_device() && rank >= 0)
        runtime().devices()->device().clear(block + layout.head, sizeof serial);
}

}  // namespace isomem::tensor
