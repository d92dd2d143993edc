#include "bootstrap/store/protocol.hpp"

namespace isomem::store {
namespace {

struct Header {
    Kind kind;
    std::int32_t number;
    std::uint32_t size;
};

}  // namespace

std::string Hello::name() const { return text("PE ", rank, " on host ", text_in(host)); }

std::string encode(const Message& message) {
    const Header header{message.kind, message.number,
                        static_cast<std::uint32_t>(message.body.size())};
    return text(bytes_of(header), message.body);
}

Message with_sentence(Kind kind, std::int32_t number, std::string_view sentence) {
    return {kind, number, std::string(sentence.substr(0, longest_request))};
}

Message failure_message(const Error& error) {
    return with_sentence(Kind::failed, static_cast<std::int32_t>(error.fault()), error.what());
}

Error failure_in(const Message& message) {
    const bool is_known = message.number >= 0 && Fault(message.number) <= Fault::denied;
    return {is_known ? Fault(message.number) : Fault::broken, message.body};
}

void Parser::feed(std::string_view bytes) {
    bytes_.erase(0, used_);
    used_ = 0;
    bytes_ += bytes;
}

std::optional<Message> Parser::next() {
    const std::string_view rest = std::string_view(bytes_).substr(used_);
    const auto header = value_in<Header>(rest.substr(0, sizeof(Header)));
    if (!header) return std::nullopt;
    if (header->kind > Kind::failed || header->size > longest_body_) {
        fail(Fault::broken, "it sent something that is no message");
    }
    if (rest.size() < sizeof(Header) + header->size) return std::nullopt;
    used_ += sizeof(Header) + header->size;
    return Message{header->kind, header->number,
                   std::string(rest.substr(sizeof(Header), header->size))};
}

}  // namespace isomem::store
