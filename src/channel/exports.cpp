#include "channel/exports.hpp"

#include "base/bytes.hpp"
#include "base/identity.hpp"
#include "base/log.hpp"
#include "base/protection.hpp"
#include "channel/hub.hpp"
#include "core/device/host_copy.hpp"
#include "transport/shm/file_exchange.hpp"

namespace isomem::channel {

Facts Exports::examine(std::span<std::byte> buffer, const MappableMemory::Lease& block) {
    Facts facts{.size = buffer.size(), .holder = hub_.cpu.get(), .address = buffer.data()};
    if (buffer.empty()) return facts;
    const void* const start = buffer.data();
    if (block) {
        const auto room =
            static_cast<std::size_t>(block->data() + block->bytes.size() - buffer.data());
        if (buffer.size() > room) {
            fail(Fault::misuse, "the range of ", buffer.size(), " bytes at ", start,
                 " leaves its block, which has ", room, " there; check the size");
        }
        if (block->chunk.device.is_gpu()) facts.holder = &block->chunk.device;
        facts.mapping = block->chunk.range;
        return facts;
    }
    hub_.runtime.routes.check_buffer(start, buffer.size(), "the buffer");
    const Protection protection =
        is_opaque(hub_.runtime, start) ? Protection::none : protection_of(buffer);
    facts.is_writable = protection != Protection::read;
    if (protection != Protection::none) return facts;
    facts.holder = &hub_.open_device();
    if (!is_opaque(hub_.runtime, start) || !is_opaque(hub_.runtime, &buffer.back())) {
        fail(Fault::misuse, "the range of ", buffer.size(), " bytes at ", start,
             " is not all memory of this process or its GPU; check the address and the size");
    }
    return facts;
}

std::shared_ptr<Memory> Exports::insert(const Facts& facts, Entry entry) {
    const std::lock_guard lock(mutex_);
    entry.memory = std::make_shared<Memory>(hub_.runtime.rank, ++last_id_, 0);
    static_cast<Facts&>(*entry.memory) = facts;
    return entries_.emplace(last_id_, std::make_shared<Entry>(std::move(entry)))
        .first->second->memory;
}

std::shared_ptr<Memory> Exports::add(std::span<std::byte> buffer) {
    const MappableMemory::Lease block =
        buffer.empty() ? nullptr : hub_.mappable.find(buffer.data());
    return insert(examine(buffer, block), {nullptr, block});
}

std::uint64_t Exports::entrust(const MappableMemory::Lease& block) {
    return insert(examine(block->bytes, block), {nullptr, block, true})->id;
}

void Exports::take_out(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    auto node = entries_.extract(id);
    lock.unlock();
    if (node) node.mapped()->memory->await_users();
}

void Exports::revoke(Memory& memory) {
    // Even if a wait fails, the buffer may be freed next.
    const std::shared_ptr<void> at_the_end(nullptr, [&](void* /*none*/) {
        take_out(memory.id);
        memory.cancel_readers(hub_.runtime);
    });
    memory.close();
    std::unique_lock lock(mutex_);
    Entry& entry = *entries_.at(memory.id);
    entry.is_revoked = true;
    const auto imports = entry.imports;
    lock.unlock();

    for (const auto& [pe, number] : imports)
        hub_.post.send(pe, {.kind = Kind::revoke, .memory = memory.id, .number = number});
    hub_.runtime.waiter.until(
        [&] {
            const std::lock_guard again(mutex_);
            return entry.imports.empty();
        },
        {&hub_.runtime.health.bell()});
    // Only now, since a put may have begun to read it through an import of this PE's.
    memory.await_readers(hub_.runtime);
}

std::shared_ptr<Memory> Exports::registration(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    return found != entries_.end() ? found->second->memory : nullptr;
}

Memory::Use Exports::find(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(id);
    return Memory::Use(found != entries_.end() ? found->second->memory.get() : nullptr);
}

void Exports::grant(int pe, const Header& request) {
    std::shared_ptr<Entry> entry;
    {
        const std::lock_guard lock(mutex_);
        const auto found = entries_.find(request.memory);
        if (found != entries_.end() && !found->second->is_revoked) entry = found->second;
        if (entry) entry->imports.emplace(pe, request.number);
    }
    const Header answer{.kind = Kind::grant, .memory = request.memory, .number = request.number};
    if (!entry) return hub_.post.send(pe, answer);

    const Memory& memory = *entry->memory;
    Grant grant{memory.size, memory.is_writable, memory.holder->is_gpu()};
    if (hub_.runtime.routes.is_local(pe)) {
        offer_on_node(*entry, request.offset, grant);
    } else {
        offer_on_network(*entry, pe, grant);
    }
    hub_.post.send(pe, answer, raw_bytes(grant));
}

void Exports::offer_on_node(const Entry& entry, std::uint64_t socket, Grant& grant) {
    const Memory& memory = *entry.memory;
    const DeviceWindow* const heap = hub_.runtime.device_heap_with(memory.address);
    grant.process = process_identity();
    grant.address = memory.address;
    grant.gpu = memory.holder->traits().identity;
    if (entry.block) {
        const MappableMemory::Chunk& chunk = entry.block->chunk;
        grant.backing = Backing::chunk;
        grant.place.offset = static_cast<std::size_t>(memory.address - chunk.range->base());
        grant.chunk = chunk.id;
        grant.chunk_size = chunk.size;
        grant.ownership = chunk.ownership.token();
        try {
            FileExchange({}).give(socket, chunk.file.get());
        } catch (const Error& error) {
            log(LogLevel::info, error.what());  // the importer finds no file, and says so
        }
    } else if (heap != nullptr) {
        grant.backing = Backing::device_heap;
        grant.place.offset = heap->offset_of(memory.address);
    } else if (const auto place =
                   hub_.runtime.routes.find(memory.address, memory.size, Access::read)) {
        grant.backing = Backing::place;
        grant.place = *place;
    } else if (const auto key = memory.holder->share({memory.address, memory.size})) {
        grant.backing = Backing::driver;
        grant.key = *key;
    }
}

void Exports::offer_on_network(Entry& entry, int pe, Grant& grant) {
    // Only signals go to what is entrusted, and those are messages.
    if (entry.is_entrusted || grant.is_on_gpu || !grant.is_writable || grant.size == 0) return;
    const Routes& routes = hub_.runtime.routes;
    const std::span buffer(entry.memory->address, entry.memory->size);
    std::optional<Place> place = routes.find(buffer.data(), buffer.size(), Access::write);
    if (!place || !routes.reaches({pe, *place})) {
        Transport& network = *routes.network();
        if (const auto lent = entry.loan ? std::nullopt : network.lend(buffer)) {
            entry.loan = {new Place(*lent), [&network](const Place* gone) {
                              network.withdraw(gone->region);
                              delete gone;
                          }};
        }
        // A loan that is a region's own place is of no use to a PE that does not share the region.
        const bool is_lent = entry.loan && entry.loan->region >= region_limit;
        place = is_lent ? std::optional(*entry.loan) : std::nullopt;
    }
    grant.backing = place ? Backing::place : Backing::none;
    grant.place = place.value_or(Place{});
}

void Exports::release(int pe, const Header& notice) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(notice.memory);
    if (found != entries_.end()) found->second->imports.erase({pe, notice.number});
}

void Exports::drop_entrusted(std::uint64_t id) {
    std::unique_lock lock(mutex_);
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second->is_entrusted) return;
    lock.unlock();
    take_out(id);
}

}  // namespace isomem::channel
