#include "collective/through_host.hpp"

#include "collective/on_host.hpp"

namespace isomem::collective::through_host {
namespace {

template <typename Run>
void run_on_copies(Team& team, void* dest, std::size_t dest_size, const void* source,
                   std::size_t source_size, Run run) {
    const HostCopy to(team.runtime(), dest, dest_size);
    const HostCopy from(team.runtime(), source, source_size);
    run(to.data(), from.read());
    to.write();
}

}  // namespace

void broadcast(Team& team, void* dest, const void* source, std::size_t bytes, int root,
               RootDest root_dest) {
    const bool is_root = team.me() == root;
    run_on_copies(team, dest, is_root && root_dest == RootDest::untouched ? 0 : bytes, source,
                  is_root ? bytes : 0, [&](void* to, const void* from) {
                      on_host::broadcast(team, to, from, bytes, root, root_dest);
                  });
}

void fcollect(Team& team, void* dest, const void* source, std::size_t bytes) {
    run_on_copies(team, dest, for_all(team.size(), bytes), source, bytes,
                  [&](void* to, const void* from) { on_host::fcollect(team, to, from, bytes); });
}

void alltoall(Team& team, void* dest, const void* source, std::size_t bytes) {
    const std::size_t total = for_all(team.size(), bytes);
    run_on_copies(team, dest, total, source, total,
                  [&](void* to, const void* from) { on_host::alltoall(team, to, from, bytes); });
}

void reduce(Team& team, const Operands& operands) {
    const std::size_t bytes = bytes_in(operands.count, size_of(operands.element));
    run_on_copies(
        team, operands.dest, bytes, operands.source, bytes,
        [&](void* to, const void* from) { on_host::reduce(team, operands.with(to, from)); });
}

}  // namespace isomem::collective::through_host
