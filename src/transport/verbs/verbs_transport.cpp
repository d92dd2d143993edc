#include "transport/verbs/verbs_transport.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "base/log.hpp"
#include "transport/tcp/tcp_transport.hpp"
#include "transport/verbs/engine.hpp"
#include "transport/verbs/memlock.hpp"
#include "transport/wire/parting.hpp"

namespace isomem::verbs {
namespace {

using namespace std::chrono_literals;

bool goes_by_tcp(Handler id) { return id == Handler::notice || id == Handler::inquiry; }

bool is_constant(const Region& region) { return !region.writable && region.file < 0; }

bool needs_pinning(const Region& region) {
    return region.id != control_region && !is_constant(region);
}

void require_memlock(const VerbsOptions& options, int pes) {
    constexpr std::size_t for_queues = 1 * mib;
    constexpr std::size_t for_peer = 64 * kib;  // two queue pairs, at up to 256 bytes a request
    std::size_t needed = ReceiveQueue::pinned_size + BounceBuffers::pinned_size + for_queues;
    if (options.heap_to_come != 0) {
        needed += options.heap_to_come + static_cast<std::size_t>(pes) * for_peer;
    }
    for (const Region& region : options.regions) needed += needs_pinning(region) ? region.size : 0;
    const std::optional<std::size_t> limit = memlock_limit();
    if (!limit || needed <= *limit) return;
    fail(Fault::exhausted, "device ", options.choice.port.name(),
         options.heap_to_come != 0 ? " may need " : " needs ", memlock_advice(needed, *limit),
         options.heap_to_come != 0 ? ", or cap the heap with SHMEM_SYMMETRIC_SIZE" : "");
}

/// TCP carries what must not depend on the device: greetings, notices and goodbyes. It thereby
/// also proves the peer's key, and notices its death while nothing is in flight.
class VerbsTransport final : public Transport {
public:
    VerbsTransport(const NetworkOptions& network, const VerbsOptions& options)
        : bootstrap_(network.bootstrap),
          on_loss_(network.on_loss),
          device_(options.choice, network.settings),
          directory_(device_),
          receives_(device_),
          station_{bootstrap_.rank(),
                   options.atomics,
                   device_,
                   directory_,
                   receives_,
                   network.arrivals,
                   {},
                   [this](int pe) { static_cast<void>(program_of(pe)); },
                   std::bind_front(&VerbsTransport::greet, this),
                   std::bind_front(&VerbsTransport::lose, this)},
          engine_(station_, exposure_, [this](int pe) { return program_of(pe) == program_; }),
          tcp_(make_tcp_transport(
              {bootstrap_, network.settings, network.key, network.arrivals, station_.on_loss})) {
        if (options.atomics == AtomicsBy::nic && device_.atomics() == IBV_ATOMIC_NONE) {
            fail(Fault::setting, device_.name(), " has no atomics; unset ISOMEM_VERBS_ATOMICS");
        }
        exposure_.watch(network.halted);
        for (const Region& region : options.regions) {
            if (is_constant(region)) station_.constants.at(region.id) = region.base;
            if (needs_pinning(region)) directory_.cover(region);
            regions_.at(region.id) = region;
            exposure_.expose(region);
        }
        tcp_->set_handler(Handler::verbs, [this](int sender, auto message) {
            Greeting greeting{};
            if (message.size() != sizeof greeting)
                fail(Fault::broken, "a greeting of the wrong size");
            std::memcpy(&greeting, message.data(), sizeof greeting);
            engine_.hear(sender, greeting);
        });
    }

    /// The two threads call each other's objects.
    ~VerbsTransport() override { engine_.stop(); }

    void set_handler(Handler id, MessageHandler handler) override {
        if (goes_by_tcp(id)) return tcp_->set_handler(id, std::move(handler));
        const auto lock = engine_.lock();
        exposure_.set_handler(id, std::move(handler));
    }

    void expose(std::span<const Region> regions, std::uint64_t program) override {
        program_ = program;
        tcp_->expose(regions, program);
        engine_.start();
    }

    void grow(RegionId id, std::size_t size) override {
        Region grown = regions_.at(id);
        grown.size = size;
        directory_.cover(grown);
        const auto lock = engine_.lock();
        exposure_.grow(id, size);
    }

    [[nodiscard]] bool pins_pages() const override { return true; }
    [[nodiscard]] bool takes_all_atomics() const override {
        return station_.atomics == AtomicsBy::nic;
    }

    std::shared_ptr<Queues> private_queues() override {
        try {
            return engine_.lend_lane();
        } catch (const Error& error) {
            log(LogLevel::info, text("a context has no queues of its own: ", error.what()));
            return nullptr;
        }
    }

    /// What is not registered already is filled by this PE's CPU, from sends.
    std::optional<Place> lend(std::span<std::byte> buffer) override {
        if (const auto place = directory_.place_of(buffer)) return place;
        const auto lock = engine_.lock();
        return Place{exposure_.lend(buffer), 0};
    }

    void withdraw(RegionId lent) noexcept override {
        const auto lock = engine_.lock();
        exposure_.withdraw(lent);
    }

    void shut_out(int pe) noexcept override { engine_.shut_out(pe); }

    [[nodiscard]] std::uint64_t program_of(int pe) override {
        return pe == station_.rank ? program_ : tcp_->program_of(pe);
    }
    [[nodiscard]] bool reaches(int pe, RegionId region) override {
        return tcp_->reaches(pe, region);
    }

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override {
        return lane().put(dest, source, blocks, signal);
    }
    Receipt get(void* dest, Remote source, const Blocks& blocks) override {
        return lane().get(dest, source, blocks);
    }
    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        return lane().atomic(word, request, fetched);
    }
    Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) override {
        return lane().put_patch(tensor, patch, packed);
    }
    void fence(int pe) override { lane().fence(pe); }
    void hurry(int pe, Ticket ticket, Completion completion) override {
        lane().hurry(pe, ticket, completion);
    }
    [[nodiscard]] bool is_done(int pe, Ticket ticket, Completion completion) override {
        return lane().is_done(pe, ticket, completion);
    }
    void cancel(int pe) noexcept override { lane().cancel(pe); }
    [[nodiscard]] Effort effort() override { return lane().effort(); }

    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        if (!goes_by_tcp(id)) return lane().try_send(pe, id, head, body);
        const bool is_sent = tcp_->try_send(pe, id, head, body);
        tcp_->flush();
        return is_sent;
    }

    [[nodiscard]] std::uint64_t traffic() const override { return engine_.traffic(); }
    void flush() override { engine_.flush(); }
    void progress() override { engine_.progress(); }
    void rest() override { engine_.rest(); }

    // A peer says goodbye only when all that it has sent is here, so our queue pairs outlast that.
    void finish() override {
        engine_.rest();
        wire::await_parting(
            station_.arrivals, [&] { return engine_.drain(); },
            [&] { return has_lost_any_ || bootstrap_.is_stopping(); });
        tcp_->finish();
        has_finished_ = true;
    }

    void abandon() noexcept override {
        tcp_->abandon();
        engine_.abandon();
        device_.abandon();
    }

private:
    Lane& lane() { return engine_.shared_lane(); }

    void greet(int pe, const Greeting& greeting) {
        if (pe == station_.rank) return engine_.hear(pe, greeting);
        if (!tcp_->try_send(pe, Handler::verbs, raw_bytes(greeting), {})) {
            fail(Fault::broken, "PE ", pe, " does not read what it is sent over TCP");
        }
        tcp_->flush();
    }

    /// The last reply may fail for want of its acknowledgement, once the peer has gone.
    void lose(const Error& loss) {
        has_lost_any_ = true;
        if (!has_finished_) on_loss_(loss);
    }

    Bootstrap& bootstrap_;
    std::function<void(const Error&)> on_loss_;
    std::atomic<bool> has_lost_any_{false};
    std::atomic<bool> has_finished_{false};
    std::uint64_t program_ = 0;
    std::array<Region, region_limit> regions_;
    Exposure exposure_;
    Device device_;
    Directory directory_;
    ReceiveQueue receives_;
    Station station_;
    Engine engine_;
    std::unique_ptr<Transport> tcp_;
};

}  // namespace
}  // namespace isomem::verbs

std::unique_ptr<isomem::Transport> isomem::make_verbs_transport(const NetworkOptions& network,
                                                                const VerbsOptions& options) {
    verbs::require_memlock(options, network.bootstrap.size());
    return std::make_unique<verbs::VerbsTransport>(network, options);
}
