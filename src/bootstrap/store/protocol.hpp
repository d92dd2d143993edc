// What the store in PE 0 and the PEs say to each other.
//
// A connection opens with a Preamble from each side, then TLS if both have it. All that follows is
// messages, of which the first carry net::Handshake.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace isomem::store {

inline constexpr std::uint32_t protocol_version = 1;
inline constexpr int most_pes = 16384;
inline constexpr std::size_t most_fetched = 256;  ///< PEs in one request
inline constexpr std::size_t longest_request = 2048;
inline constexpr std::size_t longest_reply = 128 << 10;

/// The same in every version, so that any two can tell that they differ.
struct Preamble {
    using Magic = std::array<char, 8>;
    static constexpr Magic of_caller{'i', 's', 'o', 'm', 'e', 'e', 't', '?'};
    static constexpr Magic of_store{'i', 's', 'o', 'm', 'e', 'e', 't', '!'};

    Magic magic;
    std::uint32_t version;
    std::uint32_t has_tls;
    std::uint64_t tag;  ///< tells meetings apart, and is no secret
};

struct Hello {
    std::int32_t rank;
    std::int32_t size;
    std::uint64_t heap_size;
    std::uint64_t machine;
    std::uint64_t process;
    std::uint64_t failures;  ///< the meetings that had failed in that process when this one began
    std::array<char, 64> host;  ///< with no terminator if it is full

    /// Such as "PE 3 on host node1".
    [[nodiscard]] std::string name() const;
};

enum class Kind : std::uint32_t {
    proof,  ///< either way: the next bytes of the handshake

    // From a PE.
    hello,    ///< a Hello
    share,    ///< its value for the round
    fetch,    ///< the round, and a list of ranks
    finish,   ///< nothing
    give_up,  ///< its deadline has passed
    stop,     ///< the status of a global exit
    abort,    ///< its last sentence
    quit,     ///< it leaves without finishing
    heard,    ///< answers each piece of news

    // From the store.
    wrong_key,
    later,     ///< this meeting has failed, and the caller is early for the next
    admitted,  ///< PE 0's Hello
    welcome,   ///< whether there are thread PEs, and a number for each PE's machine
    released,  ///< all have shared
    values,    ///< answers a fetch
    overdue,   ///< answers give_up with those who were awaited

    // News, from the store.
    farewell,  ///< all have finished
    stopped,   ///< the status
    failed,    ///< the Fault and its sentence
};

struct Message {
    Kind kind;
    std::int32_t number = 0;
    std::string body = {};
};

std::string encode(const Message& message);

/// The sentence is cut to fit any message.
Message with_sentence(Kind kind, std::int32_t number, std::string_view sentence);

Message failure_message(const Error& error);
Error failure_in(const Message& message);

/// Cuts a stream into messages.
class Parser {
public:
    explicit Parser(std::size_t longest_body) : longest_body_(longest_body) {}

    void feed(std::string_view bytes);

    /// Fails as soon as a header is no message's, so that it never waits for too long a body.
    std::optional<Message> next();

private:
    std::size_t longest_body_;
    std::string bytes_;
    std::size_t used_ = 0;
};

template <typename Value>
std::string_view bytes_of(const Value& value) {
    static_assert(std::has_unique_object_representations_v<Value>);
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Nothing if the size is wrong.
template <typename Value>
std::optional<Value> value_in(std::string_view bytes) {
    if (bytes.size() != sizeof(Value)) return std::nullopt;
    Value value{};
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

}  // namespace isomem::store
