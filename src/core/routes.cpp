#include "core/routes.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "core/device/window.hpp"
#include "core/insight/audit.hpp"

namespace isomem {

Routes::Routes(int size, Links links)
    : size_(size),
      peer_tables_(
          std::calloc(static_cast<std::size_t>(size) * (region_limit + 1), sizeof(std::byte*)),
          std::free),
      links_(std::move(links)) {
    if (!peer_tables_) throw std::bad_alloc();
    auto* table = static_cast<std::byte**>(peer_tables_.get());
    for (Window& window : windows_) window.peers = std::exchange(table, table + size);
}

void Routes::set_handler(Handler id, const MessageHandler& handler) const {
    links_.node->set_handler(id, handler);
    if (links_.network) links_.network->set_handler(id, handler);
}

void Routes::connect(std::span<const int> local_pes, Exposure exposure) {
    why_private_ = std::move(exposure.why_private);
    links_.node->expose(exposure.regions, exposure.program);
    for (const Region& region : exposure.regions) {
        Window& window = windows_.at(region.id);
        window.base = reinterpret_cast<std::uintptr_t>(region.base);
        window.extent = region.size;
        window.writable = region.writable;
        window.mapped_on_node = true;
        for (const int pe : local_pes) {
            window.peers[pe] = links_.node->map(pe, region.id);
            if (window.peers[pe] == nullptr) window.mapped_on_node = false;
        }
    }
    const auto choice = [&](RegionId id) { return Choice{&windows_[id], windows_[id].peers}; };
    lower_ = choice(variables_region);
    upper_ = choice(heap_region);
    if (lower_.window->base > upper_.window->base) std::swap(lower_, upper_);
    upper_base_ = upper_.window->base;
    lower_words_ = lower_;
    upper_words_ = upper_;
    takes_all_atomics_ = links_.network && links_.network->takes_all_atomics();
    // One more table follows the regions', and stays empty.
    if (takes_all_atomics_) lower_words_.peers = upper_words_.peers = windows_.back().peers + size_;
    if (links_.network) links_.network->expose(exposure.regions, exposure.program);
}

void Routes::close_direct_path(const Audit* audit) {
    for (Choice* const each : {&lower_, &upper_, &lower_words_, &upper_words_})
        each->peers = windows_.back().peers + size_;
    audit_ = audit;
    has_more_checks_ = audit != nullptr;
}

void Routes::send(Waiter& waiter, int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) const {
    Transport& transport = transport_to(pe);
    waiter.until([&] {
        if (transport.try_send(pe, id, head, body)) return true;
        progress_on_node();  // the peer may be waiting for room in our queue
        return false;
    });
    wake(pe);
}

void Routes::progress(Pace pace) const {
    progress_on_node();
    if (!links_.network) return;
    if (pace == Pace::eager) {
        links_.network->progress();
    } else {
        links_.network->rest();
    }
}

void Routes::finish() const {
    if (links_.network) links_.network->finish();
}

void Routes::abandon() const noexcept {
    if (links_.network) links_.network->abandon();
}

void Routes::open_heap(std::size_t bytes) {
    links_.node->grow(heap_region, bytes);
    if (links_.network) links_.network->grow(heap_region, bytes);
    heap_opened_.store(bytes, std::memory_order_relaxed);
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
    return place && windows_[place->region].mapped_on_node ? place : std::nullopt;
}

bool Routes::reaches(Remote remote) const {
    return mapped(remote) != nullptr ||
           transport_to(remote.pe).reaches(remote.pe, remote.place.region);
}

Remote Routes::resolve_static(const void* address, std::size_t bytes, int pe, Access access) const {
    const auto place = find(address, bytes, access);
    if (!place) refuse(address, bytes, access);
    if (!reaches({pe, *place})) {
        fail(Fault::misuse, "address ", address, " is static data, which is not symmetric with PE ",
             pe, ": that PE runs another executable or keeps its own private; use shmem_malloc");
    }
    return {pe, *place};
}

void Routes::check_further(const void* buffer, std::size_t bytes, const char* name) const {
    const DeviceWindow* const heap = device_heap_;
    if (heap != nullptr && bytes != 0 && heap->contains(buffer))
        static_cast<void>(heap->resolve(buffer, bytes));
    if (audit_ != nullptr) audit_->check(buffer, bytes, name);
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
