#include "world/device_memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "base/bytes.hpp"
#include "base/identity.hpp"
#include "collective/collectives.hpp"
#include "transport/shm/file_exchange.hpp"
#include "transport/shm/shared_ownership.hpp"

namespace isomem {
namespace {

/// What a PE sends to its node with each chunk.
struct ChunkNote {
    std::uint64_t process;
    std::uint64_t ownership;
    std::byte* base;
    Device::Identity identity;
};

class DeviceChunks final : public HeapMemory {
public:
    struct Parts {
        Device& device;
        Team& world;
        const Bootstrap& bootstrap;
        std::shared_ptr<DeviceRange> own;
    };

    DeviceChunks(const Shape& shape, Parts parts)
        : HeapMemory(shape),
          device_(parts.device),
          world_(parts.world),
          bootstrap_(parts.bootstrap),
          own_(std::move(parts.own)),
          ownership_(std::make_shared<SharedOwnership>(SharedOwnership::Owners{own_})),
          neighbours_(static_cast<std::size_t>(world_.board().size())) {
        window_->base = shape.base;
        window_->capacity = shape.capacity;
        window_->peers.resize(static_cast<std::size_t>(world_.size()));
        window_->peers[static_cast<std::size_t>(world_.me())] = shape.base;
        window_->owners.push_back(ownership_);
    }

    [[nodiscard]] std::shared_ptr<const DeviceWindow> window() const { return window_; }

    void extend_to(std::size_t end, const Call& call) override {
        if (end > size_) {
            // A GPU's memory is taken at once, so only a little is taken ahead.
            const std::size_t wanted = end + std::min(end / 8, 32 * mib);
            grow(std::min(round_up(wanted, shape().alignment), shape().capacity) - size_, call);
        }
        window_->end = round_up(end, sizeof(std::uint64_t));
        if (mirror_ != nullptr) mirror_end(mirror_);
    }

    void mirror_end(void* word) {
        mirror_ = word;
        const std::uint64_t end = window_->end;
        device_.copy(word, &end, {sizeof end});
    }

    void clear(std::size_t offset, std::size_t bytes) override {
        device_.clear(shape().base + offset, bytes);
    }

    void copy(std::size_t to, std::size_t from, std::size_t bytes) override {
        device_.copy(shape().base + to, shape().base + from, {bytes});
    }

private:
    /// Every PE grows, or none does.
    void grow(std::size_t bytes, const Call& call) {
        Descriptor file;
        std::optional<FileExchange> exchange;
        try {
            attempt([&] {
                file = own_->grow(bytes);
                if (neighbours_.size() == 1) return;
                exchange.emplace([this] {
                    bootstrap_.check();
                    world_.runtime().health.check();
                });
            });
            agree(call);
            if (exchange) {
                pass_on(*exchange, file, bytes);
                attempt([&] { exchange->require_all_files(); });
            }
            agree(call);
        } catch (...) {
            own_->shrink_to(size_);
            for (const auto& range : neighbours_) {
                if (range) range->shrink_to(size_);
            }
            throw;
        }
        size_ += bytes;
    }

    template <typename Body>
    void attempt(Body body) {
        try {
            body();
        } catch (const Error& error) {
            obstacle_ = error.what();
        }
    }

    void agree(Call call) {
        const std::string own = std::exchange(obstacle_, {});
        call.flags = own.empty() ? 0 : 1;
        if (collective::step(world_, call) == 0) return;
        const auto first = collective::least(world_, own.empty() ? world_.size() : world_.me());
        std::array<char, 512> cause{};
        own.copy(cause.data(), cause.size() - 1);
        collective::broadcast(world_, cause.data(), cause.data(), cause.size(),
                              static_cast<int>(first), collective::RootDest::written);
        fail(Fault::exhausted, "for PE ", first, ", ", cause.data());
    }

    void pass_on(FileExchange& exchange, const Descriptor& file, std::size_t bytes) try {
        const std::uint64_t address = exchange.address();
        std::vector<std::uint64_t> addresses(neighbours_.size());
        collective::node::fcollect(world_.board(), addresses.data(), &address, sizeof address);

        const ChunkNote own{process_identity(), ownership_->token(), shape().base,
                            device_.traits().identity};
        exchange.run(addresses, world_.board().me(), raw_bytes(own), std::array{file.get()},
                     [&](int index, std::span<const std::byte> note, std::span<Descriptor> files) {
                         ChunkNote theirs{};
                         std::memcpy(&theirs, note.data(), std::min(note.size(), sizeof theirs));
                         attempt([&] {
                             take(static_cast<std::size_t>(index), theirs,
                                  files.empty() ? -1 : files[0].get(), bytes);
                         });
                     });
    } catch (const Error& error) {
        // The others are still waiting for this PE, so it is too late for a refusal.
        if (error.fault() != Fault::exhausted && error.fault() != Fault::system) throw;
        fail(Fault::broken, error.what());
    }

    void take(std::size_t index, const ChunkNote& theirs, int file, std::size_t bytes) {
        const int pe = world_.runtime().nodes.local_pes()[index];
        std::byte*& start = window_->peers[static_cast<std::size_t>(pe)];
        const bool is_first = size_ == 0;
        if (is_first ? !device_.can_reach(theirs.identity) : start == nullptr) return;

        std::shared_ptr<DeviceRange>& range = neighbours_[index];
        const bool is_a_thread = theirs.process == process_identity();
        if (is_first && is_a_thread && !ownership_->join(theirs.ownership))
            fail(Fault::broken, "PE ", pe, " has failed");
        if (is_first && !is_a_thread) {
            range = device_.reserve(shape().capacity);
            window_->owners.push_back(range);
            window_->is_gpu_shared |= theirs.identity == device_.traits().identity &&
                                      theirs.identity != Device::Identity{};
        }
        const bool is_mapped =
            is_a_thread ? device_.admit({theirs.base + size_, bytes}) : range->adopt(file, bytes);
        if (is_first && is_mapped) start = is_a_thread ? theirs.base : range->base();
        if (!is_first && !is_mapped)
            fail(Fault::system, "this PE's device can no longer map that of PE ", pe);
    }

    Device& device_;
    Team& world_;
    const Bootstrap& bootstrap_;
    std::shared_ptr<DeviceRange> own_;
    std::shared_ptr<SharedOwnership> ownership_;
    std::vector<std::shared_ptr<DeviceRange>> neighbours_;  // of other processes, as on the board
    std::shared_ptr<DeviceWindow> window_ = std::make_shared<DeviceWindow>();
    std::size_t size_ = 0;
    void* mirror_ = nullptr;
    std::string obstacle_;
};

}  // namespace

DeviceMemory make_device_memory(Device& device, Team& world, const Bootstrap& bootstrap,
                                std::size_t address_space, std::optional<std::size_t> cap) {
    const Call call{.collective = Collective::open_device};
    collective::step(world, call);

    // Growth is collective, so every PE must draw the same lines.
    const Device::Traits& traits = device.traits();
    const auto kind = static_cast<std::uint64_t>(traits.kind);
    std::array<std::uint64_t, 6> least{
        kind, ~kind, ~traits.granule, traits.memory.bytes, address_space, cap.value_or(SIZE_MAX)};
    collective::reduce(world,
                       {least.data(), least.data(), least.size(), Element::uint64, ReduceOp::min});
    if (least[0] != ~least[1]) {
        fail(Fault::mismatch, "this PE's device is ", traits.name,
             ", but some PEs have a GPU and some have none; set ISOMEM_DEVICE alike for all");
    }
    const std::size_t granule = ~least[2];
    const MemoryLimit memory{least[3], traits.memory.source};
    if (least[5] != SIZE_MAX) cap = least[5];
    // The excess keeps fragmentation, and the library's own block, from costing what is usable.
    const std::size_t ideal = 2 * std::min(memory.bytes, least[5]) + 32 * mib;
    const std::size_t capacity = round_up(std::min(ideal, least[4]), granule);

    std::shared_ptr<DeviceRange> own = device.reserve(capacity);
    auto chunks = std::make_unique<DeviceChunks>(
        HeapMemory::Shape{own->base(), capacity, granule, cap, memory, true},
        DeviceChunks::Parts{device, world, bootstrap, own});
    chunks->extend_to(1, call);
    auto window = chunks->window();
    auto mirror_end = [&memory = *chunks](void* word) { memory.mirror_end(word); };
    return {std::move(chunks), std::move(window), mirror_end};
}

}  // namespace isomem
