#include "net/handshake.hpp"

#include <cstring>
#include <type_traits>

#include "base/bytes.hpp"

namespace isomem::net {
namespace {

/// "isomem/1" on a little-endian machine. Hosts of the other order do not match it.
constexpr std::uint64_t magic = 0x312f6d656d6f7369;

template <typename Value>
std::span<const std::byte> bytes_of(const Value& value) {
    static_assert(std::has_unique_object_representations_v<Value>);
    return raw_bytes(value);
}

template <typename Value>
void append(std::string& output, const Value& value) {
    output.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string Identity::host_name() const { return std::string(text_in(host)); }

Handshake::Handshake(const Credentials& credentials, std::optional<int> callee)
    : credentials_(credentials), is_caller_(callee.has_value()) {
    if (callee) greet(*callee, Purpose::call);
}

void Handshake::greet(int to, Purpose purpose) {
    ours_ = {magic, credentials_.protocol, to, credentials_.own, random_key()};
    append(output_, ours_);
    append(output_, credentials_.signer.sign(bytes_of(transcript(purpose))));
}

/// The answerer's greeting is still all zeros when the call is signed and checked.
Handshake::Transcript Handshake::transcript(Purpose purpose) const {
    return is_caller_ ? Transcript{purpose, ours_, theirs_.greeting}
                      : Transcript{purpose, theirs_.greeting, ours_};
}

bool Handshake::is_signed_for(Purpose purpose) const {
    return credentials_.signer.verifies(bytes_of(transcript(purpose)), theirs_.signature);
}

bool Handshake::is_greeting_valid() const {
    const Greeting& greeting = theirs_.greeting;
    const int rank = greeting.from.rank;
    return greeting.magic == magic && greeting.protocol == credentials_.protocol &&
           greeting.to == credentials_.own.rank && rank != greeting.to && rank >= 0 &&
           rank < credentials_.job_size && (!is_caller_ || rank == ours_.to) &&
           is_signed_for(is_caller_ ? Purpose::answer : Purpose::call);
}

std::span<std::byte> Handshake::room() {
    return std::as_writable_bytes(std::span(&theirs_, 1)).subspan(filled_);
}

void Handshake::received(std::size_t bytes) {
    filled_ += bytes;
    if (filled_ < sizeof theirs_) return;
    if (stage_ == Stage::proof) {
        stage_ = is_signed_for(Purpose::confirmation) ? Stage::proven : Stage::refused;
    } else if (!is_greeting_valid()) {
        stage_ = Stage::refused;
    } else if (is_caller_) {
        append(output_, credentials_.signer.sign(bytes_of(transcript(Purpose::confirmation))));
        stage_ = Stage::proven;
    } else {
        greet(peer().rank, Purpose::answer);
        filled_ = sizeof(Greeting);  // only a signature is to come
        stage_ = Stage::proof;
    }
}

}  // namespace isomem::net
