#include <array>

#include "base/error.hpp"
#include "net/tls.hpp"
#include "net/tls_library.hpp"

namespace isomem::net {
namespace {

const char* cure_for_verdict(long verdict) {
    switch (verdict) {
        case X509_V_ERR_CERT_HAS_EXPIRED:
        case X509_V_ERR_CERT_NOT_YET_VALID: return "renew it, or set the clock";
        case X509_V_ERR_CERT_REVOKED: return "issue a new one";
        case X509_V_ERR_UNABLE_TO_GET_CRL:
        case X509_V_ERR_CRL_HAS_EXPIRED:
            return "give a current revocation list for each authority in its chain";
        case X509_V_ERR_INVALID_PURPOSE: return "issue it for both serverAuth and clientAuth";
        default: return "give every PE the authority that signed it";
    }
}

const char* meaning_of_alert(int alert) {
    switch (alert) {
        case SSL_AD_CERTIFICATE_EXPIRED: return "as expired; renew it, or the revocation list";
        case SSL_AD_CERTIFICATE_REVOKED: return "as revoked; issue a new one";
        case SSL_AD_UNKNOWN_CA:
            return "as untrusted; give every PE the authority that signed it, and that authority's "
                   "revocation list if it has any";
        case SSL_AD_UNSUPPORTED_CERTIFICATE:
            return "as unfit; issue it for both serverAuth and clientAuth";
        case SSL_AD_BAD_CERTIFICATE:
        case SSL_AD_CERTIFICATE_UNKNOWN: return "as invalid; check its dates and its chain";
        default: return nullptr;
    }
}

}  // namespace

TlsSession::TlsSession(SSL_CTX* context, TlsRole role)
    : ssl_(Libssl::loaded().SSL_new(context), Libssl::loaded().SSL_free) {
    const Libssl& lib = Libssl::loaded();
    if (ssl_)
        lib.SSL_set_bio(ssl_.get(), lib.BIO_new(lib.BIO_s_mem()), lib.BIO_new(lib.BIO_s_mem()));
    if (!ssl_ || lib.SSL_get_rbio(ssl_.get()) == nullptr ||
        lib.SSL_get_wbio(ssl_.get()) == nullptr) {
        fail(Fault::system, "cannot begin TLS: ", lib.take_error());
    }
    (role == TlsRole::caller ? lib.SSL_set_connect_state : lib.SSL_set_accept_state)(ssl_.get());
    read({});
}

void TlsSession::write(std::string_view plain) {
    unwritten_ += plain;
    write_if_ready();
}

/// Writing to memory fails only after reading has, which says why.
void TlsSession::write_if_ready() {
    const Libssl& lib = Libssl::loaded();
    if (unwritten_.empty() || lib.SSL_is_init_finished(ssl_.get()) == 0) return;
    lib.SSL_write(ssl_.get(), unwritten_.data(), static_cast<int>(unwritten_.size()));
    lib.ERR_clear_error();
    unwritten_ = std::string();
}

std::string TlsSession::read(std::string_view bytes) {
    const Libssl& lib = Libssl::loaded();
    lib.ERR_clear_error();
    if (!bytes.empty()) {
        lib.BIO_write(lib.SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
    }
    std::string plain;
    std::array<char, 4096> room{};
    int count = 0;
    while ((count = lib.SSL_read(ssl_.get(), room.data(), room.size())) > 0) {
        plain.append(room.data(), static_cast<std::size_t>(count));
    }
    if (lib.SSL_get_error(ssl_.get(), count) != SSL_ERROR_WANT_READ) explain_failure();
    write_if_ready();
    return plain;
}

std::string TlsSession::take_output() {
    const Libssl& lib = Libssl::loaded();
    BIO* const output = lib.SSL_get_wbio(ssl_.get());
    std::string bytes(lib.BIO_ctrl_pending(output), '\0');
    if (!bytes.empty()) lib.BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
}

void TlsSession::explain_failure() const {
    const Libssl& lib = Libssl::loaded();
    const int alert = ERR_GET_REASON(lib.ERR_peek_error()) - SSL_AD_REASON_OFFSET;
    const std::string reason = lib.take_error();
    if (const long verdict = lib.SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) {
        const char* const word = verdict == X509_V_ERR_CERT_HAS_EXPIRED ? "expired"
                                 : verdict == X509_V_ERR_CERT_REVOKED   ? "revoked"
                                                                        : "untrusted";
        fail(Fault::denied, "its certificate is ", word, " (",
             lib.X509_verify_cert_error_string(verdict), "); ", cure_for_verdict(verdict));
    }
    if (const char* const meaning = meaning_of_alert(alert)) {
        fail(Fault::denied, "it refused this PE's certificate ", meaning);
    }
    fail(Fault::denied, "TLS with it failed: ", reason);
}

}  // namespace isomem::net
