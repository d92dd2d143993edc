// A world's tensors, and their collective creation and destruction.
#pragma once

#include <span>

#include "base/pool.hpp"
#include "tensor/tensor.hpp"
#include "world/devices.hpp"

namespace isomem {

using TensorPlace = Pool<tensor::Tensor>::Place;

class Tensors {
public:
    Tensors(Team& world, Context& default_context, Heap& host_heap, Devices& devices)
        : world_(world), context_(default_context), host_heap_(host_heap), devices_(devices) {}

    struct Outcome {
        TensorPlace* tensor;  ///< null, on every PE, if the heap has no room
        Heap::Outcome allocation;
    };

    /// Collective over the world, as the heaps are. A PE with no team only keeps its heap in step,
    /// and teams may ask for different tensors: the largest decides the block's size.
    Outcome create(Team* team, const tensor::Form& form, bool is_on_device);

    /// Collective over the team alone.
    TensorPlace& create_at(Team& team, const tensor::Form& form, std::span<std::byte> memory);

    /// Collective as the creation was.
    void destroy(TensorPlace& tensor);

    /// For a team that is about to be destroyed.
    void forget(const Team& team);

private:
    void begin(Team& team, const Call& call);

    Team& world_;
    Context& context_;
    Heap& host_heap_;
    Devices& devices_;
    Pool<tensor::Tensor> tensors_;
};

}  // namespace isomem
