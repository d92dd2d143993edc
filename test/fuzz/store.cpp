// For libFuzzer: feeds any bytes to the store's parser and ledger, as if PEs had sent them.
//
// The input is a series of pieces, each a byte that names a PE and an event, a length, and that
// many bytes of the PE's stream.
#include <array>
#include <cstdlib>

#include "bootstrap/store/ledger.hpp"

namespace isomem::store {
namespace {

constexpr int pes = 3;

void require(bool holds) {
    if (!holds) std::abort();
}

/// PE 1 is a thread of PE 0's process.
Hello hello_of(int pe) { return {pe, pes, 0, 1, pe == 2 ? 2U : 1U, std::uint64_t(pe), {}}; }

class Trial {
public:
    Trial() { admit(hello_of(0)); }

    void take(std::uint8_t what, std::string_view bytes) {
        const int pe = what % 4;
        if (pe == pes) return admit(value_in<Hello>(bytes).value_or(hello_of(what / 4 % pes)));
        if (!is_connected_[pe]) return ledger_.note_turned_away("there", std::string(bytes));
        if (what / 4 == 1) return ledger_.release();
        try {
            if (what / 4 == 2) fail(Fault::broken, "it hung up");
            parsers_[pe].feed(bytes);
            while (const auto message = parsers_[pe].next()) {
                require(message->body.size() <= longest_request);
                ledger_.receive(pe, *message);
            }
        } catch (const Error& error) {
            is_connected_[pe] = false;
            ledger_.drop(pe, error.what());
        }
    }

    /// News that one PE has been given reaches all that are still there.
    void end() {
        ledger_.release();
        for (int pe = 1; pe < pes; ++pe) {
            if (is_connected_[0] && is_connected_[pe]) require(news_[pe] == news_[0]);
        }
    }

private:
    void admit(const Hello& hello) {
        if (ledger_.objection_to(hello)) return ledger_.release_if_heard();
        require(!is_connected_.at(hello.rank));
        is_connected_[hello.rank] = true;
        ledger_.admit(hello);
    }

    void deliver(int pe, const Message& message) {
        require(is_connected_.at(pe));
        Parser parser(longest_reply);
        parser.feed(encode(message));
        require(parser.next().value_or(Message{}).body == message.body);
        if (message.kind >= Kind::farewell) news_[pe] += encode(message);
    }

    std::array<bool, pes> is_connected_{};
    std::array<std::string, pes> news_;
    std::vector<Parser> parsers_{pes, Parser(longest_request)};
    Ledger ledger_{hello_of(0), [this](int pe, const Message& message) { deliver(pe, message); }};
};

}  // namespace
}  // namespace isomem::store

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    isomem::store::Trial trial;
    std::string_view rest(reinterpret_cast<const char*>(data), size);
    while (rest.size() >= 2) {
        const std::string_view bytes = rest.substr(2, static_cast<std::uint8_t>(rest[1]));
        trial.take(static_cast<std::uint8_t>(rest[0]), bytes);
        rest.remove_prefix(2 + bytes.size());
    }
    trial.end();
    return 0;
}
