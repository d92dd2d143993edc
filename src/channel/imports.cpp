#include "channel/imports.hpp"

#include <cstring>

#include "base/identity.hpp"
#include "base/log.hpp"
#include "channel/hub.hpp"
#include "transport/shm/file_exchange.hpp"

namespace isomem::channel {
namespace {

std::shared_ptr<std::byte> unowned(std::byte* address) {
    return {std::shared_ptr<void>(), address};
}

}  // namespace

void Imports::require_sound(const MemoryId& id) const {
    if (id.seal != MemoryId::of(id.job, id.memory, id.pe).seal || id.memory == 0) {
        fail(Fault::misuse, "these ", sizeof id,
             " bytes are not the id of a registered memory; pass on what shmemx_memory_export "
             "gives, whole");
    }
    if (id.job != hub_.job || id.pe >= static_cast<std::uint64_t>(hub_.runtime.size))
        fail(Fault::misuse, "that memory was registered in another job or world than this one");
}

std::shared_ptr<Memory> Imports::add(const MemoryId& id) {
    require_sound(id);
    const auto pe = static_cast<int>(id.pe);
    std::optional<FileExchange> exchange;
    if (hub_.runtime.routes.is_local(pe)) exchange.emplace(nullptr);

    std::unique_lock lock(mutex_);
    const std::uint64_t number = ++last_number_;
    lock.unlock();
    std::shared_ptr<Memory> memory(new Memory(pe, id.memory, number), [this](Memory* gone) {
        try {
            release(*gone);
        } catch (const Error& error) {
            log(LogLevel::debug, error.what());
        }
        delete gone;
    });
    lock.lock();
    entries_.emplace(number, Entry{memory});
    lock.unlock();

    hub_.post.send(pe, {Kind::import, 0, id.memory, number, exchange ? exchange->address() : 0});
    const std::optional<Grant> grant = await_grant(*memory);
    if (!grant) memory->close();
    memory->require_open();
    const Grant facts = grant.value_or(Grant{});
    memory->size = facts.size;
    memory->is_writable = facts.is_writable;
    if (exchange) {
        map(*memory, facts, *exchange);
    } else {
        memory->why_unmapped = text("PE ", pe, " is on another node");
        if (facts.backing == Backing::place) memory->place = facts.place;
    }
    return memory;
}

/// None also if it is revoked meanwhile.
std::optional<Grant> Imports::await_grant(const Memory& memory) {
    std::optional<Grant> grant;
    hub_.runtime.waiter.until(
        [&] {
            const std::lock_guard lock(mutex_);
            const auto found = entries_.find(memory.import);
            if (found == entries_.end()) return true;
            grant = found->second.grant;
            return found->second.is_answered;
        },
        {&hub_.runtime.health.bell()});
    return grant;
}

void Imports::map(Memory& memory, const Grant& grant, FileExchange& exchange) {
    const Runtime& runtime = hub_.runtime;
    Device& device = grant.is_on_gpu ? hub_.open_device() : *hub_.cpu;
    const bool is_in_process = grant.process == process_identity();
    const DeviceWindow* const heap = runtime.device_heap();
    std::shared_ptr<std::byte> start;
    memory.why_unmapped = text("this PE's device cannot reach the GPU of PE ", memory.pe);
    if (grant.is_on_gpu && (!device.is_gpu() || !device.can_reach(grant.gpu))) return;

    if (memory.pe == runtime.rank) {
        start = unowned(grant.address);
        memory.registration = hub_.exports.registration(memory.id);
    } else if (grant.backing == Backing::chunk) {
        start = map_chunk(device, grant, exchange);
        if (!grant.is_on_gpu)
            memory.why_unmapped = "its file could not be passed; raise `ulimit -n`";
    } else if (grant.backing == Backing::device_heap) {
        if (heap != nullptr) start = unowned(heap->mapped({memory.pe, grant.place}));
    } else if (grant.is_on_gpu && is_in_process) {
        if (grant.gpu == device.traits().identity) start = unowned(grant.address);
    } else if (grant.backing == Backing::driver) {
        start = unowned(borrow(memory, device, grant));
    } else {
        if (grant.backing == Backing::place)
            start = unowned(runtime.routes.mapped({memory.pe, grant.place}));
        memory.why_unmapped = text("the buffer is private to PE ", memory.pe,
                                   ", unlike those from shmemx_mappable_malloc and shmem_malloc");
    }
    if (start == nullptr && grant.size != 0) return;
    memory.holder = &device;
    memory.address = start.get();
    memory.mapping = start;
}

std::byte* Imports::borrow(Memory& memory, Device& device, const Grant& grant) {
    const Memory::Use until_mapped(&memory);
    const std::shared_ptr<std::byte> start = device.borrow(grant.key);
    const std::lock_guard lock(mutex_);
    entries_.at(memory.import).borrowed = start;
    return start.get();
}

std::shared_ptr<std::byte> Imports::map_chunk(Device& device, const Grant& grant,
                                              FileExchange& exchange) {
    if (grant.process == process_identity()) {
        const auto share = std::make_shared<SharedOwnership>(SharedOwnership::Owners{});
        const bool is_mapped = share->join(grant.ownership) &&
                               device.admit({grant.address - grant.place.offset, grant.chunk_size});
        return {share, is_mapped ? grant.address : nullptr};
    }
    const std::lock_guard lock(mapping_);
    std::erase_if(chunks_, [](const auto& each) { return each.second.expired(); });
    std::shared_ptr<DeviceRange> range = chunks_[grant.chunk].lock();
    if (!range) {
        const Descriptor file = exchange.take();
        range = device.reserve(grant.chunk_size);
        if (!file || !range->adopt(file.get(), grant.chunk_size)) return nullptr;
        chunks_[grant.chunk] = range;
    }
    return {range, range->base() + grant.place.offset};
}

void Imports::release(Memory& memory) {
    memory.close();
    std::unique_lock lock(mutex_);
    auto entry = entries_.extract(memory.import);
    lock.unlock();
    if (!entry) return;
    entry.mapped().borrowed.reset();
    hub_.post.send(memory.pe,
                   {.kind = Kind::release, .memory = memory.id, .number = memory.import});
}

void Imports::release_borrowed() {
    std::vector<std::shared_ptr<Memory>> memories;
    std::unique_lock lock(mutex_);
    for (const auto& [number, entry] : entries_) {
        if (entry.borrowed) memories.push_back(entry.memory.lock());
    }
    lock.unlock();
    for (const auto& memory : memories) {
        if (memory) release(*memory);
    }
}

void Imports::take_grant(const Header& header, std::span<const std::byte> grant) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(header.number);
    if (found == entries_.end()) return;
    found->second.is_answered = true;
    if (grant.size() == sizeof(Grant))
        std::memcpy(&found->second.grant.emplace(), grant.data(), sizeof(Grant));
}

// If it has no holder any more, its release has been sent, or is about to be.
void Imports::revoke(const Header& order) {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(order.number);
    const auto memory = found != entries_.end() ? found->second.memory.lock() : nullptr;
    lock.unlock();
    if (memory) release(*memory);
}

}  // namespace isomem::channel
