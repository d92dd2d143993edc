#include "session/link.hpp"

#include "collective/collectives.hpp"

namespace isomem::session {
namespace {

constexpr std::size_t link_heap = 4 * mib;  // it holds only what Recovery shows

}  // namespace

Link::Link(const Ticket& ticket, std::function<void()> on_break) {
    Settings settings = Settings::from_environment();
    settings.heap_cap.reset();
    settings.insight = {};
    if (settings.transports && settings.transports->holds_back) settings.transports.reset();
    const Deadline deadline(settings.rendezvous_timeout.value_or(default_rendezvous_timeout),
                            "ISOMEM_RENDEZVOUS_TIMEOUT");
    bootstrap_ = isomem::meet({.way = ticket.id,
                               .rank = pe_of(ticket.worker),
                               .size = static_cast<int>(ticket.workers) + 1,
                               .peer_timeout = settings.peer_timeout});
    try {
        world_ = std::make_unique<World>(
            *bootstrap_,
            WorldOptions{.settings = settings,
                         .heap_capacity = link_heap,
                         .error_handler = [](const World*, Fault, const std::string&) {},
                         .on_break = std::move(on_break)});
    } catch (const std::exception& error) {
        bootstrap_->explain_departure(error.what());
        throw;
    }
}

Link::~Link() = default;

void Link::spread(std::span<std::byte> bytes, int from) const {
    collective::broadcast(world_->world_team(), bytes.data(), bytes.data(), bytes.size(),
                          pe_of(from), collective::RootDest::untouched);
}

void Link::meet() const { collective::step(world_->world_team(), {}); }

void Link::finish() { world_->finish(); }

}  // namespace isomem::session
