#include "transport/shm/shm_transport.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "base/bytes.hpp"
#include "base/cpu.hpp"
#include "base/error.hpp"
#include "base/identity.hpp"
#include "memory/arena.hpp"
#include "transport/shm/file_exchange.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/shared_ownership.hpp"

namespace isomem {
namespace {

/// The transport's own memory in each PE. A ring for each sender follows it.
struct Inbox {
    /// A bit for each PE that has sent. Only their rings are polled, so the rest take no memory.
    alignas(
        no_false_sharing) std::array<std::atomic<std::uint64_t>, most_pes_on_a_node / 64> senders;

    Ring& ring_from(std::size_t index) { return reinterpret_cast<Ring*>(this + 1)[index]; }
};

/// The inbox is passed around as one more region.
constexpr RegionId inbox_region = region_limit;

/// How a PE describes a region to its peers.
struct Exposed {
    std::byte* base;
    std::uint64_t capacity;
    std::uint64_t size;
    std::uint64_t file_offset;
    std::int32_t file;  // position among the files passed, or -1
    std::int32_t writable;
};

struct Note {
    std::uint64_t process;
    std::uint64_t ownership;
    std::uint64_t program;
    std::array<Exposed, inbox_region + 1> regions;
};
static_assert(sizeof(Note) <= FileExchange::max_note);

class ShmTransport final : public Transport {
public:
    ShmTransport(Bootstrap& bootstrap, std::span<const int> pes)
        : bootstrap_(bootstrap),
          pes_(pes.begin(), pes.end()),
          own_(index_of(bootstrap.rank())),
          inbox_("isomem-inbox", shm_transport_overhead(pes.size())),
          peers_(pes.size()) {
        inbox_.open(inbox_.capacity());
    }

    void expose(std::span<const Region> regions, std::uint64_t program) override {
        Note own{process_identity(), 0, program, {}};
        SharedOwnership::Owners owners;
        std::vector<int> files;
        const auto describe = [&](const Region& region) {
            owners.push_back(region.owner);
            auto file = std::ranges::find(files, region.file);
            if (region.file >= 0 && file == files.end()) file = files.insert(file, region.file);
            own.regions.at(region.id) = {
                region.base,
                region.capacity,
                region.size,
                region.file_offset,
                region.file < 0 ? -1 : static_cast<std::int32_t>(file - files.begin()),
                region.writable};
        };
        std::ranges::for_each(regions, describe);
        describe(inbox_.region(inbox_region));
        own.ownership = ownership_.emplace(std::move(owners)).token();
        attach(own_, own, own, {});
        if (bootstrap_.size() == 1) return;

        FileExchange exchange([this] { bootstrap_.check(); });
        exchange.run(
            bootstrap_.share(exchange.address()).of(pes_), static_cast<int>(own_), raw_bytes(own),
            files, [&](int index, std::span<const std::byte> bytes, std::span<Descriptor> passed) {
                Note theirs{};
                std::memcpy(&theirs, bytes.data(), std::min(bytes.size(), sizeof theirs));
                attach(static_cast<std::size_t>(index), own, theirs, passed);
            });
        exchange.require_all_files();
    }

    void grow(RegionId region, std::size_t size) override {
        for (const Peer& each : peers_) {
            if (each.mappings[region]) each.mappings[region].open(size);
        }
    }

    [[nodiscard]] std::uint64_t program_of(int pe) override { return peers_[index_of(pe)].program; }

    [[nodiscard]] bool reaches(int pe, RegionId region) override {
        return map(pe, region) != nullptr;
    }

    [[nodiscard]] std::byte* map(int pe, RegionId region) const override {
        return peers_[index_of(pe)].bases[region];
    }

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override {
        copy_blocks(address(dest), source, blocks);
        if (signal) apply_atomic(signal->update, address({dest.pe, signal->place}), nullptr);
        return {};
    }

    Receipt get(void* dest, Remote source, const Blocks& blocks) override {
        copy_blocks(dest, address(source), blocks);
        return {};
    }

    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        apply_atomic(request, address(word), fetched);
        return {};
    }

    Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) override {
        patch.into(address(tensor), patch.packed_at(packed), &never_halted).run();
        return {};
    }

    void set_handler(Handler id, MessageHandler handler) override {
        handlers_.at(static_cast<std::size_t>(id)) = std::move(handler);
    }

    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        Peer& peer = peers_[index_of(pe)];
        const std::lock_guard lock(peer.sending);
        Inbox& inbox = peer.inbox();
        if (!std::exchange(peer.knows_us, true)) {
            inbox.senders[own_ / 64] |= std::uint64_t{1} << own_ % 64;
        }
        Ring& ring = inbox.ring_from(own_);
        return ring.try_push(static_cast<std::uint32_t>(id), head, body);
    }

    void fence(int /*pe*/) override { order_stores(); }

    void progress() override {
        Inbox& inbox = peers_[own_].inbox();
        for (std::size_t word = 0; word * 64 < peers_.size(); ++word) {
            std::uint64_t senders = inbox.senders[word].load(std::memory_order_relaxed);
            if (senders == 0) continue;
            const std::unique_lock lock(receiving_, std::try_to_lock);
            for (; lock && senders != 0; senders &= senders - 1) {
                const std::size_t sender =
                    word * 64 + static_cast<unsigned>(std::countr_zero(senders));
                inbox.ring_from(sender).drain([&](std::uint32_t id, auto message) {
                    handlers_.at(id)(pes_[sender], message);
                });
            }
        }
    }

    [[nodiscard]] bool is_done(int /*pe*/, Ticket /*ticket*/, Completion /*completion*/) override {
        return true;
    }

private:
    struct Peer {
        std::array<std::byte*, inbox_region + 1> bases{};
        std::array<Mapping, inbox_region + 1> mappings;
        std::mutex sending;
        bool knows_us = false;
        std::uint64_t program = 0;

        [[nodiscard]] Inbox& inbox() const {
            return *reinterpret_cast<Inbox*>(bases[inbox_region]);
        }
    };

    [[nodiscard]] std::size_t index_of(int pe) const {
        return static_cast<std::size_t>(std::ranges::lower_bound(pes_, pe) - pes_.begin());
    }

    void attach(std::size_t index, const Note& own, const Note& theirs,
                std::span<Descriptor> files) {
        Peer& peer = peers_[index];
        peer.program = theirs.program;
        if (theirs.process == own.process && !ownership_->join(theirs.ownership)) {
            fail(Fault::broken, "PE ", pes_[index], " has failed to start");
        }
        for (RegionId id = 0; id <= inbox_region; ++id) {
            const Exposed& region = theirs.regions[id];
            if (region.base == nullptr || (is_static(id) && theirs.program != own.program))
                continue;
            if (theirs.process == own.process) {
                peer.bases[id] = region.base;
            } else if (region.file < 0) {
                peer.bases[id] = own.regions[id].base;
            } else if (static_cast<std::size_t>(region.file) < files.size()) {
                peer.mappings[id] = Mapping::share(
                    {files[static_cast<std::size_t>(region.file)].get(), region.file_offset,
                     region.capacity, region.size, region.writable != 0});
                peer.bases[id] = peer.mappings[id].data();
            }
        }
    }

    [[nodiscard]] std::byte* address(Remote remote) const {
        return map(remote.pe, remote.place.region) + remote.place.offset;
    }

    Bootstrap& bootstrap_;
    std::vector<int> pes_;
    std::size_t own_;
    Arena inbox_;
    std::optional<SharedOwnership> ownership_;
    std::vector<Peer> peers_;
    std::array<MessageHandler, static_cast<std::size_t>(Handler::count)> handlers_;
    std::mutex receiving_;
};

}  // namespace

std::unique_ptr<Transport> make_shm_transport(Bootstrap& bootstrap, std::span<const int> pes) {
    return std::make_unique<ShmTransport>(bootstrap, pes);
}

std::size_t shm_transport_overhead(std::size_t pes) { return sizeof(Inbox) + pes * sizeof(Ring); }

}  // namespace isomem
