// The functions of libssl, which is loaded when TLS is first asked for.
#pragma once

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <string>

namespace isomem::net {

class Libssl {
    static void* open();
    [[nodiscard]] void* find(const char* name) const;

    void* handle_ = open();

public:
    /// Fails if it cannot be loaded.
    static const Libssl& loaded();

    /// The oldest error of this thread, in words. It forgets them all.
    [[nodiscard]] std::string take_error() const;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define ISOMEM_FROM_LIBSSL(name) \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
    // NOLINTEND(bugprone-macro-parentheses)
    ISOMEM_FROM_LIBSSL(BIO_ctrl_pending);
    ISOMEM_FROM_LIBSSL(BIO_free_all);
    ISOMEM_FROM_LIBSSL(BIO_new);
    ISOMEM_FROM_LIBSSL(BIO_new_mem_buf);
    ISOMEM_FROM_LIBSSL(BIO_read);
    ISOMEM_FROM_LIBSSL(BIO_s_mem);
    ISOMEM_FROM_LIBSSL(BIO_write);
    ISOMEM_FROM_LIBSSL(ERR_clear_error);
    ISOMEM_FROM_LIBSSL(ERR_peek_error);
    ISOMEM_FROM_LIBSSL(ERR_reason_error_string);
    ISOMEM_FROM_LIBSSL(EVP_PKEY_free);
    ISOMEM_FROM_LIBSSL(OPENSSL_init_ssl);
    ISOMEM_FROM_LIBSSL(PEM_read_bio_PrivateKey);
    ISOMEM_FROM_LIBSSL(PEM_read_bio_X509);
    ISOMEM_FROM_LIBSSL(PEM_read_bio_X509_CRL);
    ISOMEM_FROM_LIBSSL(SSL_CTX_check_private_key);
    ISOMEM_FROM_LIBSSL(SSL_CTX_ctrl);
    ISOMEM_FROM_LIBSSL(SSL_CTX_free);
    ISOMEM_FROM_LIBSSL(SSL_CTX_get_cert_store);
    ISOMEM_FROM_LIBSSL(SSL_CTX_new);
    ISOMEM_FROM_LIBSSL(SSL_CTX_set_default_passwd_cb);
    ISOMEM_FROM_LIBSSL(SSL_CTX_set_num_tickets);
    ISOMEM_FROM_LIBSSL(SSL_CTX_set_verify);
    ISOMEM_FROM_LIBSSL(SSL_CTX_use_PrivateKey);
    ISOMEM_FROM_LIBSSL(SSL_CTX_use_certificate_chain_file);
    ISOMEM_FROM_LIBSSL(SSL_free);
    ISOMEM_FROM_LIBSSL(SSL_get_error);
    ISOMEM_FROM_LIBSSL(SSL_get_rbio);
    ISOMEM_FROM_LIBSSL(SSL_get_verify_result);
    ISOMEM_FROM_LIBSSL(SSL_get_wbio);
    ISOMEM_FROM_LIBSSL(SSL_is_init_finished);
    ISOMEM_FROM_LIBSSL(SSL_new);
    ISOMEM_FROM_LIBSSL(SSL_read);
    ISOMEM_FROM_LIBSSL(SSL_set_accept_state);
    ISOMEM_FROM_LIBSSL(SSL_set_bio);
    ISOMEM_FROM_LIBSSL(SSL_set_connect_state);
    ISOMEM_FROM_LIBSSL(SSL_write);
    ISOMEM_FROM_LIBSSL(TLS_method);
    ISOMEM_FROM_LIBSSL(X509_CRL_free);
    ISOMEM_FROM_LIBSSL(X509_STORE_add_cert);
    ISOMEM_FROM_LIBSSL(X509_STORE_add_crl);
    ISOMEM_FROM_LIBSSL(X509_STORE_set_flags);
    ISOMEM_FROM_LIBSSL(X509_free);
    ISOMEM_FROM_LIBSSL(X509_verify_cert_error_string);
    ISOMEM_FROM_LIBSSL(d2i_X509);
    ISOMEM_FROM_LIBSSL(d2i_X509_CRL);
#undef ISOMEM_FROM_LIBSSL
};

}  // namespace isomem::net
