#include "core/routes.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "base/error.hpp"

namespace isomem {

Routes::Routes(int size, std::unique_ptr<Transport> transport, std::span<const Region> regions,
               std::uint64_t program, std::string why_private)
    : size_(size), transport_(std::move(transport)), why_private_(std::move(why_private)) {
    transport_->expose(regions, program);
    for (const Region& region : regions) {
        Window& window = windows_.at(region.id);
        window.base = reinterpret_cast<std::uintptr_t>(region.base);
        window.extent = region.size;
        window.writable = region.writable;
        for (int pe = 0; pe < size; ++pe) window.peers.push_back(transport_->map(pe, region.id));
        window.mapped_everywhere = std::ranges::count(window.peers, nullptr) == 0;
    }
    const auto choice = [&](RegionId id) {
        return Choice{&windows_[id], windows_[id].peers.data()};
    };
    lower_ = choice(variables_region);
    upper_ = choice(heap_region);
    if (lower_.window->base > upper_.window->base) std::swap(lower_, upper_);
    upper_base_ = upper_.window->base;
}

std::optional<Place> Routes::find(const void* address, std::size_t bytes,
                                  Access access) const noexcept {
    for (RegionId id = 0; id < control_region; ++id) {
        const Window& window = windows_[id];
        const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - window.base;
        if (offset >= window.size()) continue;
        if (bytes > window.size() - offset || (access == Access::write && !window.writable)) break;
        return Place{id, offset};
    }
    return std::nullopt;
}

std::optional<Place> Routes::find_mapped(const void* address, std::size_t bytes,
                                         Access access) const noexcept {
    const auto place = find(address, bytes, access);
    return place && windows_[place->region].mapped_everywhere ? place : std::nullopt;
}

bool Routes::reaches(Remote remote) const noexcept {
    return mapped(remote) != nullptr || transport_->reaches(remote.pe, remote.place.region);
}

Remote Routes::resolve(const void* address, std::size_t bytes, int pe, Access access) const {
    const auto place = find(address, bytes, access);
    if (!place) refuse(address, bytes, access);
    if (!reaches({pe, *place})) {
        fail(Fault::misuse, "address ", address, " is static data, which is not symmetric with PE ",
             pe, ": that PE runs another executable or keeps its own private; use shmem_malloc");
    }
    return {pe, *place};
}

void Routes::refuse(const void* address, std::size_t bytes, Access access) const {
    if (const auto start = find(address, 1, Access::read)) {
        const Window& window = windows_[start->region];
        if (access == Access::write && !window.writable) {
            fail(Fault::misuse, "address ", address, " is a constant, which cannot be written");
        }
        fail(Fault::misuse, "the range of ", bytes, " bytes at ", address,
             " is not symmetric: only ", window.size() - start->offset, " bytes of ",
             start->region == heap_region ? "the heap" : "static data",
             " lie there; check the count");
    }
    Dl_info object{};
    link_map* map = nullptr;
    if (dladdr1(address, &object, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0) {
        const bool in_executable = map->l_prev == nullptr;
        fail(Fault::misuse, "address ", address, " is not symmetric: ",
             in_executable ? text("static data is private because ", why_private_)
                           : text("it is in the shared library ", Quoted{object.dli_fname}),
             "; use shmem_malloc");
    }
    fail(Fault::misuse, "address ", address,
         " is not symmetric; use memory from shmem_malloc, or a global or static variable");
}

}  // namespace isomem
