#include "capi/on_stream.hpp"

#include "collective/collectives.hpp"

namespace isomem::capi::on_stream {
namespace {

template <typename Enqueue>
void enqueue(Order order, Enqueue body) noexcept {
    guarded(order.routine,
            [&](World& world) { body(operations_on(order.routine, world, order.stream)); });
}

/// `prepare` checks the arguments, and gives the function that makes the collective call.
template <typename Prepare>
int enqueue_among(Order order, shmem_team_t members, Prepare prepare) noexcept {
    return status_of<Scope::collective>(order.routine, world_of(members), [&](World& world) {
        Team& team = team_of(world, members);
        operations_on(order.routine, world, order.stream).collective(team, prepare(team));
    });
}

void require_buffers(const void* dest, const void* source, std::size_t bytes) {
    require_buffer(dest, bytes, "dest");
    require_buffer(source, bytes, "source");
}

template <void (&algorithm)(Team&, void*, const void*, std::size_t)>
int exchange(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
             std::size_t size) noexcept {
    return enqueue_among(order, team, [&](Team& /*team*/) {
        const std::size_t bytes = bytes_in(count, size);
        require_buffers(dest, source, bytes);
        return [=](Team& members) {
            collective::compare_layouts(members, size);
            algorithm(members, dest, source, bytes);
        };
    });
}

template <void (&algorithm)(Team&, const Operands&)>
int combine(Order order, shmem_team_t team, const Operands& operands) noexcept {
    return enqueue_among(order, team, [&](Team& /*team*/) {
        const Reducer& reducer = Reducer::find(operands.element, operands.op);
        require_buffers(operands.dest, operands.source,
                        bytes_in(operands.count, reducer.element_size));
        return [=](Team& members) { algorithm(members, operands); };
    });
}

}  // namespace

void put(Order order, void* dest, const void* source, const Shape& shape, int pe) noexcept {
    enqueue(order, [&](stream::Operations on) { on.put(dest, source, shape.in_bytes(), pe); });
}

void get(Order order, void* dest, const void* source, const Shape& shape, int pe) noexcept {
    enqueue(order, [&](stream::Operations on) { on.get(dest, source, shape.in_bytes(), pe); });
}

void put_signal(Order order, void* dest, const void* source, const Shape& shape,
                const SignalArguments& signal, int pe) noexcept {
    enqueue(order, [&](stream::Operations on) {
        on.put(dest, source, shape.in_bytes(), pe, signal.checked());
    });
}

void signal(Order order, const SignalArguments& signal, int pe) noexcept {
    enqueue(order, [&](stream::Operations on) { on.signal(signal.checked(), pe); });
}

void wait_until(Order order, const void* word, std::size_t width, int cmp,
                std::uint64_t value) noexcept {
    enqueue(order, [&](stream::Operations on) {
        on.await(word, {static_cast<std::uint8_t>(width), Comparison(cmp), value});
    });
}

void quiet(Order order) noexcept {
    enqueue(order, [](stream::Operations on) { on.quiet(); });
}

int sync(Order order, shmem_team_t team) noexcept {
    return enqueue_among(order, team, [](Team& /*team*/) {
        return [](Team& members) { collective::step(members, {}); };
    });
}

int barrier(Order order, shmem_team_t team) noexcept {
    return enqueue_among(order, team, [](Team& /*team*/) {
        return [](Team& members) {
            collective::barrier(members, owner_of(members.runtime()).default_context());
        };
    });
}

int broadcast(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
              std::size_t size, int root) noexcept {
    return enqueue_among(order, team, [&](Team& checked) {
        const std::size_t bytes = bytes_in(count, size);
        checked.pes().require_member(root, "root");
        require_buffers(dest, checked.me() == root ? source : dest, bytes);
        return [=](Team& members) {
            collective::compare_layouts(members, size);
            collective::broadcast(members, dest, source, bytes, root,
                                  collective::RootDest::written);
        };
    });
}

int fcollect(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
             std::size_t size) noexcept {
    return exchange<collective::fcollect>(order, team, dest, source, count, size);
}

int alltoall(Order order, shmem_team_t team, void* dest, const void* source, std::size_t count,
             std::size_t size) noexcept {
    return exchange<collective::alltoall>(order, team, dest, source, count, size);
}

int reduce(Order order, shmem_team_t team, const Operands& operands) noexcept {
    return combine<collective::reduce>(order, team, operands);
}

int reduce_scatter(Order order, shmem_team_t team, const Operands& operands) noexcept {
    return combine<collective::reduce_scatter>(order, team, operands);
}

}  // namespace isomem::capi::on_stream
