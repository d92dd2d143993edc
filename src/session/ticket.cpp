#include "session/ticket.hpp"

#include "base/settings.hpp"

namespace isomem::session {

std::string Ticket::to_text() const { return to_hex(std::as_bytes(std::span(this, 1))); }

Ticket Ticket::from_text(std::string_view written) {
    Ticket ticket{};
    if (!from_hex(written, std::as_writable_bytes(std::span(&ticket, 1))) || ticket.worker < 0 ||
        ticket.worker >= ticket.workers) {
        fail(Fault::misuse,
             "that is not a worker's ticket; pass it on as the session gave it, and leave "
             "ISOMEM_WORKER to the session");
    }
    return ticket;
}

UniqueId make_id_for(Workers kind) {
    return make_unique_id(kind == Workers::job ? interfaces_of_settings()
                                               : std::vector<std::string>{"lo"});
}

}  // namespace isomem::session
