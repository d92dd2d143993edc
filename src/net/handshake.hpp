// How the two ends of a new connection prove to each other that they know the job's key.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "net/crypto.hpp"

namespace isomem::net {

/// What a PE says of itself.
struct Identity {
    std::int32_t rank = 0;
    std::uint32_t regions = 0;  ///< a bit for each that it exposes
    std::uint64_t program = 0;
    std::array<char, 64> host{};  ///< with no terminator if it is full

    [[nodiscard]] std::string host_name() const;
};

struct Credentials {
    Signer signer;
    std::uint32_t protocol;  ///< what follows the handshake, and in which version
    int job_size;
    Identity own;
};

/// One end's part, apart from any socket:
///
///     caller    its greeting, signed
///     answerer  its greeting, and a signature of both
///     caller    another signature of both
///
/// Each greeting has a fresh nonce, so the last two steps prove the key. The first could be a
/// replay, but it lets the answerer tell strangers from likely peers at once, and tell them
/// nothing.
class Handshake {
public:
    enum class Stage { greeting, proof, proven, refused };

    /// The caller gives the rank that it wants.
    Handshake(const Credentials& credentials, std::optional<int> callee);

    [[nodiscard]] Stage stage() const { return stage_; }

    /// Valid from the stage `proof`.
    [[nodiscard]] const Identity& peer() const { return theirs_.greeting.from; }

    /// What to send now.
    std::string take_output() { return std::exchange(output_, {}); }

    /// Where the next bytes go. It never reaches past the handshake.
    std::span<std::byte> room();
    void received(std::size_t bytes);

private:
    enum class Purpose : std::uint64_t { call = 1, answer, confirmation };

    struct Greeting {
        std::uint64_t magic;
        std::uint32_t protocol;
        std::int32_t to;
        Identity from;
        Key nonce;
    };
    struct Signed {
        Greeting greeting;
        Digest signature;
    };
    struct Transcript {
        Purpose purpose;
        Greeting caller;
        Greeting answerer;
    };

    void greet(int to, Purpose purpose);
    [[nodiscard]] Transcript transcript(Purpose purpose) const;
    [[nodiscard]] bool is_signed_for(Purpose purpose) const;
    [[nodiscard]] bool is_greeting_valid() const;

    const Credentials& credentials_;
    bool is_caller_;
    Stage stage_ = Stage::greeting;
    Greeting ours_{};
    Signed theirs_{};
    std::size_t filled_ = 0;
    std::string output_;
};

}  // namespace isomem::net
