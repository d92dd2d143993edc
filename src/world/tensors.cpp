#include "world/tensors.hpp"

#include <cstring>

#include "collective/collectives.hpp"
#include "core/resolve.hpp"

namespace isomem {
namespace {

/// What DLPack asks for.
constexpr std::size_t data_alignment = 256;

/// What shmem_malloc gives.
constexpr std::size_t least_alignment = 16;

void agree(Team& team, const tensor::Form& form, Place memory) {
    struct Terms {
        tensor::Form form;
        std::uint64_t region;
        std::uint64_t offset;
    };
    const Terms own{form, memory.region, memory.offset};
    Terms first{};
    collective::broadcast(team, &first, &own, sizeof own, 0, collective::RootDest::written);
    if (first.form != form) {
        fail(Fault::mismatch, "this PE creates ", form.describe(), ", but PE ", team.pes().pe_of(0),
             " creates ", first.form.describe(), "; the members of a team must create the same");
    }
    if (first.region != own.region || first.offset != own.offset) {
        fail(Fault::mismatch, "this PE and PE ", team.pes().pe_of(0),
             " give different memory for a tensor; each must give its copy of one symmetric block");
    }
}

}  // namespace

void Tensors::begin(Team& team, const Call& call) {
    team.await_streams();
    collective::barrier(team, context_, call);
}

Tensors::Outcome Tensors::create(Team* team, const tensor::Form& form, bool is_on_device) {
    const tensor::Layout layout(form, team != nullptr ? team->size() : 0);
    begin(world_, {.collective = Collective::create_tensor, .op = is_on_device});
    if (team != nullptr) {
        begin(*team, {.collective = Collective::join_tensor});
        agree(*team, form, {});
    }
    const auto largest = -collective::least(world_, -static_cast<std::int64_t>(layout.size));
    Heap& heap = is_on_device ? devices_.heap() : host_heap_;
    const Heap::Outcome outcome =
        heap.allocate(static_cast<std::size_t>(largest), data_alignment, true);
    if (outcome.block == nullptr) return {nullptr, outcome};
    return {&tensors_.create(context_, team, layout, static_cast<std::byte*>(outcome.block), true),
            outcome};
}

TensorPlace& Tensors::create_at(Team& team, const tensor::Form& form, std::span<std::byte> memory) {
    const tensor::Layout layout(form, team.size());
    std::byte* const block = memory.data();
    if (memory.size() < layout.size) {
        fail(Fault::misuse, "the memory has ", memory.size(), " bytes, and ", form.describe(),
             " takes ", layout.size, " with its signals; ask shmemx_tensor_footprint");
    }
    require_pointer(block, "the memory");
    if (!is_aligned(block, least_alignment)) {
        fail(Fault::misuse, "the memory at ", static_cast<void*>(block),
             " is misaligned; a tensor begins at a multiple of ", least_alignment);
    }
    const Place place = resolve_own(context_.runtime(), block, layout.size);
    if (place.region != heap_region && place.region != device_region)
        fail(Fault::misuse, "the memory is static data; give a block of a symmetric heap");
    tensors_.for_each([&](const tensor::Tensor& other) {
        if (!overlap(block, layout.size, other.block, other.layout.size)) return;
        fail(Fault::misuse, "the memory holds ", other.layout.describe(),
             "; destroy that first, or give other memory");
    });

    const Call call{.collective = Collective::place_tensor};
    begin(team, call);
    agree(team, form, place);
    if (place.region == device_region) {
        devices_.device().clear(block, layout.size);
    } else {
        std::memset(block, 0, layout.size);
    }
    collective::step(team, call);
    return tensors_.create(context_, &team, layout, block, false);
}

void Tensors::destroy(TensorPlace& tensor) {
    if (tensor->has_gpu_work) devices_.drain();
    if (tensor->tasks != 0) devices_.await([&] { return tensor->tasks == 0; });
    tensor->retire();
    if (tensor->owns_block) {
        world_.await_streams();
        context_.drain();
        (tensor->is_on_device() ? devices_.heap() : host_heap_).release(tensor->block);
    } else if (Team* const team = tensor->team) {
        begin(*team, {.collective = Collective::destroy_tensor});
    } else {
        context_.drain();
    }
    tensors_.destroy(tensor);
}

void Tensors::forget(const Team& team) {
    tensors_.for_each([&](tensor::Tensor& each) {
        if (each.team == &team) each.team = nullptr;
    });
}

}  // namespace isomem
