#include "net/tls_library.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/shared_library.hpp"

namespace isomem::net {

/// Only the release whose headers gave the prototypes will do.
void* Libssl::open() {
#ifdef OPENSSL_SHLIB_VERSION
    const std::string name = text("libssl.so.", OPENSSL_SHLIB_VERSION);
#else
    const std::string name = "libssl.so." SHLIB_VERSION_NUMBER;
#endif
    void* const handle = open_library(name.c_str());
    if (handle == nullptr) {
        fail(Fault::system, "TLS needs OpenSSL's ", name,
             ", which cannot be loaded; install it, or add its folder to LD_LIBRARY_PATH");
    }
    return handle;
}

void* Libssl::find(const char* name) const {
    return find_function(handle_, name, "OpenSSL 1.1.1 or later");
}

const Libssl& Libssl::loaded() {
    static const Libssl library = [] {
        const Libssl made;
        // The store's thread may still run while exit handlers do.
        made.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT | OPENSSL_INIT_LOAD_SSL_STRINGS, nullptr);
        return made;
    }();
    return library;
}

std::string Libssl::take_error() const {
    const unsigned long code = ERR_peek_error();
    const char* const reason = ERR_reason_error_string(code);
    ERR_clear_error();
    if (ERR_GET_LIB(code) == ERR_LIB_SYS)
        return std::generic_category().message(ERR_GET_REASON(code));
    return reason != nullptr ? reason : "no reason is known";
}

}  // namespace isomem::net
