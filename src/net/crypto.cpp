#include "net/crypto.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/shared_library.hpp"

namespace isomem::net {
namespace {

/// These functions are the same in every release since 1.1.1.
class Libcrypto {
public:
    static const Libcrypto& loaded() {
        static const Libcrypto library;
        return library;
    }

    int (*initialize)(std::uint64_t options, const void* settings) = nullptr;
    const void* (*sha256)() = nullptr;
    unsigned char* (*hmac)(const void* hash, const void* key, int key_size, const void* message,
                           std::size_t size, unsigned char* digest,
                           unsigned* digest_size) = nullptr;
    int (*compare)(const void* first, const void* second, std::size_t size) = nullptr;

private:
    Libcrypto() {
        for (const char* name : {"libcrypto.so.3", "libcrypto.so.1.1", "libcrypto.so"}) {
            if (handle_ == nullptr) handle_ = open_library(name);
        }
        if (handle_ == nullptr) {
            fail(Fault::system,
                 "a job on several nodes needs OpenSSL's libcrypto.so.3, which cannot be loaded; "
                 "install libssl3, or add its folder to LD_LIBRARY_PATH");
        }
        find(initialize, "OPENSSL_init_crypto");
        find(sha256, "EVP_sha256");
        find(hmac, "HMAC");
        find(compare, "CRYPTO_memcmp");
        // Peers may still connect while exit handlers run, so OpenSSL must not clean up in one.
        constexpr std::uint64_t no_atexit = 0x80000;
        initialize(no_atexit, nullptr);
    }

    template <typename Function>
    void find(Function*& function, const char* name) {
        function =
            reinterpret_cast<Function*>(find_function(handle_, name, "OpenSSL 1.1.1 or later"));
    }

    void* handle_ = nullptr;
};

}  // namespace

Key random_key() { return random_value<Key>(); }

Signer::Signer(const Key& key) : key_(key) {
    // The first use is slow and may fail, which is better at start-up.
    [[maybe_unused]] const Digest trial = sign(std::as_bytes(std::span(key_)));
}

Digest Signer::sign(std::span<const std::byte> message) const {
    const Libcrypto& library = Libcrypto::loaded();
    Digest digest{};
    if (library.hmac(library.sha256(), key_.data(), static_cast<int>(key_.size()), message.data(),
                     message.size(), digest.data(), nullptr) == nullptr) {
        fail(Fault::system, "libcrypto cannot compute HMAC-SHA-256; check OpenSSL's configuration");
    }
    return digest;
}

bool Signer::verifies(std::span<const std::byte> message, const Digest& digest) const {
    return Libcrypto::loaded().compare(sign(message).data(), digest.data(), digest.size()) == 0;
}

}  // namespace isomem::net
