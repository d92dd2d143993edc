// All that a world has for channels. It opens with their first use, on that PE alone.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "base/pool.hpp"
#include "channel/agent.hpp"
#include "channel/exports.hpp"
#include "channel/imports.hpp"
#include "channel/post.hpp"
#include "stream/kernel_watch.hpp"

namespace isomem::channel {

struct BoundChannel;
class MemoryChannel;
class ProxyService;
class Semaphore;

/// What a program's handle stands for. The object lasts while a channel or a table uses it.
template <typename Object>
struct Held {
    Hub* hub;
    std::shared_ptr<Object> object;
};

struct Hub {
    struct Surroundings {
        Runtime& runtime;
        std::uint64_t job;
        stream::KernelWatch& watch;
        std::function<Device&()> open_device;
        /// Takes a sentence to the error handler, and breaks the world.
        std::function<void(Fault, const std::string&)> report;
    };

    explicit Hub(Surroundings surroundings);
    Hub(const Hub&) = delete;
    Hub& operator=(const Hub&) = delete;
    ~Hub();

    template <typename Object>
    Pool<Held<Object>>& handles() {
        return std::get<Pool<Held<Object>>>(handles_);
    }

    [[nodiscard]] Device& side(bool is_device) const { return is_device ? open_device() : *cpu; }

    [[nodiscard]] MemoryId id_of(int pe, std::uint64_t memory) const {
        return MemoryId::of(job, memory, static_cast<std::uint64_t>(pe));
    }

    /// The same on both PEs, for the n-th semaphore between them with that tag.
    Channel next_greeting_channel(int pe, int tag);

    /// Guard::is_mistaken, for the kernels of that device.
    device::U32* mistake_word(Device& side);

    /// For the library's own threads. A world that is broken has been told why.
    void report(Fault fault, const char* where, const char* cause) const;

    /// Comes before the last barrier.
    void close_services();

    Runtime& runtime;
    std::uint64_t job;
    stream::KernelWatch& watch;
    std::function<Device&()> open_device;
    std::unique_ptr<Device> cpu;  ///< for host memory, whatever the world's device is
    MappableMemory mappable;
    Post post;
    Exports exports;
    Imports imports;

private:
    std::function<void(Fault, const std::string&)> report_;
    std::mutex mutex_;
    std::map<std::pair<int, int>, std::uint64_t> semaphores_created_;  // by peer and tag
    std::map<bool, MappableMemory::Lease> mistake_words_;              // by is_gpu()
    std::tuple<Pool<Held<Memory>>, Pool<Held<Semaphore>>, Pool<Held<MemoryChannel>>,
               Pool<Held<ProxyService>>, Pool<Held<BoundChannel>>>
        handles_;

public:
    Agent agent;  ///< last, since its thread uses the rest
};

}  // namespace isomem::channel
