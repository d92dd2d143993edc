#include "session/ticket.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "base/settings.hpp"

namespace isomem::session {
namespace {

using TicketBytes = std::array<std::uint8_t, sizeof(Ticket)>;

}  // namespace

std::string Ticket::to_text() const {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string written;
    for (const std::uint8_t byte : std::bit_cast<TicketBytes>(*this))
        written += {digits[byte >> 4], digits[byte & 15]};
    return written;
}

Ticket Ticket::from_text(std::string_view written) {
    TicketBytes bytes{};
    bool is_sound = written.size() == 2 * bytes.size();
    for (std::size_t at = 0; is_sound && at < bytes.size(); ++at) {
        const char* const pair = &written[2 * at];
        is_sound = std::from_chars(pair, pair + 2, bytes[at], 16).ptr == pair + 2;
    }
    const auto ticket = std::bit_cast<Ticket>(bytes);
    if (!is_sound || ticket.worker < 0 || ticket.worker >= ticket.workers) {
        fail(Fault::misuse,
             "that is not a worker's ticket; pass it on as the session gave it, and leave "
             "ISOMEM_WORKER to the session");
    }
    return ticket;
}

UniqueId make_id_for(Workers kind) {
    return make_unique_id(kind == Workers::job ? Settings::from_environment().net_interfaces
                                               : std::vector<std::string>{"lo"});
}

}  // namespace isomem::session
