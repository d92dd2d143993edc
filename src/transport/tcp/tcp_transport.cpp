#include "transport/tcp/tcp_transport.hpp"

#include "base/error.hpp"
#include "transport/tcp/engine.hpp"

namespace isomem::tcp {
namespace {

/// How to reach a PE. Its peers fetch this when they first need it.
struct Card {
    net::Identity identity;
    std::uint64_t network;
    std::uint64_t address_count;
    std::array<net::Address, 10> addresses;  // loopback first
};

class TcpTransport final : public Transport {
public:
    explicit TcpTransport(const NetworkOptions& options)
        : settings_(options.settings),
          options_{options.bootstrap, settings_, options.key, options.arrivals, options.on_loss},
          signer_(options.key),
          interfaces_(net::usable_interfaces()),
          offered_(net::addresses_of(interfaces_, settings_.net_interfaces)) {
        if (options.bootstrap.host_count() == 1) offered_.clear();
        exposure_.watch(options.halted);
    }

    void set_handler(Handler id, MessageHandler handler) override {
        std::optional<Engine::Turn> turn;
        if (engine_) turn.emplace(*engine_);
        exposure_.set_handler(id, std::move(handler));
    }

    void expose(std::span<const Region> regions, std::uint64_t program) override {
        Bootstrap& bootstrap = options_.bootstrap;
        own_.identity = {bootstrap.rank(), 0, program};
        net::host_name().copy(own_.identity.host.data(), own_.identity.host.size());
        for (const Region& region : regions) {
            exposure_.expose(region);
            if (region.base != nullptr) own_.identity.regions |= 1U << region.id;
        }
        own_.network = net::network_identity(interfaces_);
        std::vector<net::Listener> listeners = net::listen_on(offered_, own_.addresses.size());
        for (const auto& each : listeners) own_.addresses[own_.address_count++] = each.address;

        engine_ = std::make_unique<Engine>(
            options_, exposure_,
            net::Credentials{signer_, protocol_version, bootstrap.size(), own_.identity},
            std::move(listeners));
        cards_ = std::make_unique<Bootstrap::Shared<Card>>(bootstrap.share(own_));
    }

    void grow(RegionId region, std::size_t size) override {
        const Engine::Turn turn(*engine_);
        exposure_.grow(region, size);
    }

    std::optional<Place> lend(std::span<std::byte> buffer) override {
        const Engine::Turn turn(*engine_);
        return Place{exposure_.lend(buffer), 0};
    }

    void withdraw(RegionId lent) noexcept override {
        const Engine::Turn turn(*engine_);
        exposure_.withdraw(lent);
    }

    [[nodiscard]] std::uint64_t program_of(int pe) override { return link_to(pe).peer().program; }

    [[nodiscard]] bool reaches(int pe, RegionId region) override {
        const net::Identity& peer = link_to(pe).peer();
        return region < region_limit && (peer.regions >> region & 1) != 0 &&
               (!is_static(region) || peer.program == own_.identity.program);
    }

    Receipt put(Remote dest, const void* source, const Blocks& blocks,
                const std::optional<Signal>& signal) override {
        Link& link = link_to(dest.pe);
        const Engine::Turn turn(*engine_);
        const Receipt receipt = link.requester().put(dest.place, source, blocks, signal);
        if (dest.place.region >= region_limit) {
            engine_->submit_with_next(link);  // a message or a flush follows a put to a loan
            return receipt;
        }
        if (!receipt.is_locally_complete)
            link.requester().ask_about(receipt.ticket);  // a quiet is likely
        engine_->submit(link, receipt);
        return receipt;
    }

    Receipt get(void* dest, Remote source, const Blocks& blocks) override {
        return issue(source.pe, [&](Requester& to) { return to.get(dest, source.place, blocks); });
    }

    Receipt atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        return issue(word.pe,
                     [&](Requester& to) { return to.atomic(word.place, request, fetched); });
    }

    Receipt put_patch(Remote tensor, const Patch& patch, const void* packed) override {
        return issue(tensor.pe,
                     [&](Requester& to) { return to.put_patch(tensor.place, patch, packed); });
    }

    std::optional<Receipt> try_get_patch(void* packed, Remote tensor, const Patch& patch) override {
        return issue(tensor.pe,
                     [&](Requester& to) { return to.get_patch(packed, tensor.place, patch); });
    }

    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        Link& link = link_to(pe);
        const Engine::Turn turn(*engine_);
        if (link.state() == Link::State::closed) return true;  // nobody is left to read it
        if (!link.requester().try_send(id, head, body)) return false;
        engine_->submit(link, {});
        return true;
    }

    /// A connection keeps everything in order.
    void fence(int /*pe*/) override {}

    void hurry(int pe, Ticket ticket, Completion completion) override {
        if (is_done(pe, ticket, completion)) return;
        Link& link = link_to(pe);
        const Engine::Turn turn(*engine_);
        if (completion == Completion::remote) link.requester().ask_about(ticket);
        engine_->submit_now(link);
    }

    [[nodiscard]] bool is_done(int pe, Ticket ticket, Completion completion) override {
        return ticket == 0 || link_to(pe).requester().is_done(ticket, completion);
    }

    void cancel(int pe) noexcept override { engine_->cancel(pe); }

    [[nodiscard]] std::uint64_t traffic() const override {
        return engine_ ? engine_->traffic() : 0;
    }

    void flush() override {
        if (engine_) engine_->flush();
    }

    void progress() override {
        if (engine_) engine_->progress();
    }

    void rest() override {
        if (engine_) engine_->rest();
    }

    void finish() override {
        if (engine_) engine_->finish();
    }

    void abandon() noexcept override {
        if (engine_) engine_->abandon();
        // Its thread does not exist here and its lock may be held, so it cannot be destroyed.
        [[maybe_unused]] const Engine* const left = engine_.release();
    }

private:
    Link& link_to(int pe) {
        Link* const known = engine_->find(pe);
        return known != nullptr ? *known : look_up(pe);
    }

    /// Asking the launcher may take long, so it is done without the lock.
    [[gnu::noinline]] Link& look_up(int pe) {
        const Card card = cards_->of(pe);
        const std::span addresses(card.addresses.data(),
                                  std::min(card.address_count, card.addresses.size()));
        const bool is_here = options_.bootstrap.host_count() == 1 || card.network == own_.network;
        std::vector<net::Address> routes =
            is_here ? std::vector{card.addresses.front()} : net::routes_to(addresses, interfaces_);
        const Engine::Turn turn(*engine_);
        return engine_->add(card.identity, std::move(routes));
    }

    template <typename Operation>
    Receipt issue(int pe, Operation operation) {
        Link& link = link_to(pe);
        const Engine::Turn turn(*engine_);
        const Receipt receipt = operation(link.requester());
        engine_->submit(link, receipt);
        return receipt;
    }

    Settings settings_;
    NetworkOptions options_;
    net::Signer signer_;
    std::vector<net::Interface> interfaces_;
    std::vector<net::Address> offered_;
    Card own_{};
    Exposure exposure_;
    std::unique_ptr<Bootstrap::Shared<Card>> cards_;
    std::unique_ptr<Engine> engine_;
};

}  // namespace
}  // namespace isomem::tcp

std::unique_ptr<isomem::Transport> isomem::make_tcp_transport(const NetworkOptions& options) {
    return std::make_unique<tcp::TcpTransport>(options);
}
