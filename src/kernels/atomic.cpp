#include "kernels/atomic.hpp"

#include <cstring>

namespace isomem {
namespace {

template <typename Word>
void apply_as(const AtomicRequest& request, void* address, void* fetched) noexcept {
    const Word earlier = apply_atomic(request.op, address, static_cast<Word>(request.operand),
                                      static_cast<Word>(request.expected));
    if (fetched != nullptr) std::memcpy(fetched, &earlier, sizeof earlier);
}

}  // namespace

void apply_atomic(const AtomicRequest& request, void* address, void* fetched) noexcept {
    if (request.width == sizeof(std::uint32_t)) {
        apply_as<std::uint32_t>(request, address, fetched);
    } else {
        apply_as<std::uint64_t>(request, address, fetched);
    }
}

}  // namespace isomem
