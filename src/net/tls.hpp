// TLS 1.3 with a certificate on each side, by OpenSSL's libssl, apart from any socket.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct ssl_st;
struct ssl_ctx_st;

namespace isomem::net {

/// The views need to last only as long as the call that takes them.
struct TlsSettings {
    std::string_view authorities;                 ///< files or folders, between commas
    std::string_view certificate;                 ///< a file, which may hold a chain
    std::optional<std::string_view> revocations;  ///< files or folders, between commas
    std::string_view key_file;
    std::span<const char> key;  ///< in place of the file
    std::span<const char> password;
    /// If set, the password is enciphered. Gives the length of the plain one, or nothing.
    std::function<std::optional<std::size_t>(std::span<const char> password, std::span<char> plain)>
        decipher;
};

enum class TlsRole { caller, answerer };

/// For one thread at a time.
class TlsSession {
public:
    TlsSession(ssl_ctx_st* context, TlsRole role);

    /// Nothing of it leaves before the peer's certificate has been accepted.
    void write(std::string_view plain);

    /// Takes what came from the peer, and gives what it says. Fails with Fault::denied if either
    /// side refuses the other; the output then tells the peer why.
    std::string read(std::string_view bytes);

    /// What to send now.
    std::string take_output();

private:
    void write_if_ready();
    [[noreturn]] void explain_failure() const;

    std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
    std::string unwritten_;
};

class TlsContext {
public:
    /// Reads all the files, and keeps no copy of the password. libssl is loaded for the first.
    explicit TlsContext(const TlsSettings& settings);

    /// It may outlive this.
    [[nodiscard]] std::unique_ptr<TlsSession> session(TlsRole role) const {
        return std::make_unique<TlsSession>(context_.get(), role);
    }

private:
    std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

}  // namespace isomem::net
