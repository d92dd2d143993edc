#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "net/tls.hpp"
#include "net/tls_library.hpp"

namespace isomem::net {
namespace {

constexpr std::size_t longest_key = 64 << 10;

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

/// Room that never moves, and is wiped.
class Secret {
public:
    explicit Secret(std::size_t size) : bytes_(size) {}
    Secret(const Secret&) = delete;
    Secret& operator=(const Secret&) = delete;
    ~Secret() { explicit_bzero(bytes_.data(), bytes_.size()); }

    std::span<char> room() { return bytes_; }

private:
    std::vector<char> bytes_;
};

struct Password {
    std::span<const char> letters;
    bool was_needed = false;
};

/// Without one of these, OpenSSL would ask at the terminal.
int give_password(char* room, int size, int /*is_for_writing*/, void* context) {
    auto* const password = static_cast<Password*>(context);
    if (password == nullptr) return -1;
    password->was_needed = true;
    if (password->letters.empty() || std::ssize(password->letters) > size) return -1;
    std::ranges::copy(password->letters, room);
    return static_cast<int>(password->letters.size());
}

/// Messages quote paths, so a key that was given as one must not get that far.
void require_paths(const TlsSettings& settings) {
    for (const auto& [name, path] : {std::pair{"authorities", settings.authorities},
                                     {"certificate", settings.certificate},
                                     {"revocations", settings.revocations.value_or("")},
                                     {"key_file", settings.key_file}}) {
        if (path.find("-----BEGIN") == std::string_view::npos) continue;
        fail(Fault::misuse, "tls.", name, " holds PEM text; give the path of a file instead");
    }
}

/// Something that the store of trust holds, and how to get it there.
template <typename Object>
struct Sort {
    const char* name;
    const char* cure_for_none;
    bool allows_other_files;  ///< in a folder
    Object* (*from_pem)(BIO*, Object**, pem_password_cb*, void*);
    Object* (*from_der)(Object**, const unsigned char**, long);
    int (*add)(X509_STORE*, Object*);
    void (*free)(Object*);
};

/// Gives the number that the file holds.
template <typename Object>
int add_file(X509_STORE* store, const Sort<Object>& sort, const std::string& path) {
    const Libssl& lib = Libssl::loaded();
    const std::optional<std::string> bytes = read_file(path);
    if (!bytes) fail_with_errno("cannot read the ", sort.name, " in ", Quoted{path});
    const auto add = [&](Object* made) {
        const Owned<Object> one(made, sort.free);
        return one && sort.add(store, one.get()) == 1;
    };
    int count = 0;
    const auto* next = reinterpret_cast<const unsigned char*>(bytes->data());
    const auto* const end = next + bytes->size();
    while (next != end && add(sort.from_der(nullptr, &next, end - next))) ++count;
    bool is_whole = next == end;
    if (count == 0) {
        lib.ERR_clear_error();
        const Owned<BIO> pem(lib.BIO_new_mem_buf(bytes->data(), static_cast<int>(bytes->size())),
                             lib.BIO_free_all);
        while (pem && add(sort.from_pem(pem.get(), nullptr, give_password, nullptr))) ++count;
        is_whole = ERR_GET_REASON(lib.ERR_peek_error()) == PEM_R_NO_START_LINE;
    }
    // Reading on past a damaged list would let in those whom it revokes.
    if (!is_whole) {
        fail(Fault::denied, "the ", sort.name, " in ", Quoted{path},
             " is damaged: ", lib.take_error());
    }
    lib.ERR_clear_error();
    return count;
}

/// Adds each file of the list and of its folders. Each entry must yield something.
template <typename Object>
void add_each(X509_STORE* store, const Sort<Object>& sort, std::string_view list) {
    const auto require_some = [&](int count, std::string_view path) {
        if (count > 0) return;
        fail(Fault::denied, Quoted{path}, " holds no ", sort.name,
             "; give only those, in PEM or DER form");
    };
    int total = 0;
    for (std::string_view entry : split(list, ',')) {
        entry = trimmed(entry, " \t\n");
        if (entry.empty()) continue;
        std::error_code error;
        const bool is_folder = std::filesystem::is_directory(entry, error);
        int count = is_folder ? 0 : add_file(store, sort, std::string(entry));
        for (std::filesystem::directory_iterator each(entry, error), end; !error && each != end;
             each.increment(error)) {
            std::error_code dangling;
            if (each->is_directory(dangling)) continue;
            const int found =
                each->is_regular_file(dangling) ? add_file(store, sort, each->path()) : 0;
            if (!sort.allows_other_files) require_some(found, each->path().native());
            count += found;
        }
        if (is_folder && error) {
            fail(Fault::system, "cannot read the folder ", Quoted{entry}, ": ", error.message());
        }
        require_some(count, entry);
        total += count;
    }
    if (total == 0)
        fail(Fault::misuse, "the TLS settings name no ", sort.name, "; ", sort.cure_for_none);
}

void trust(SSL_CTX* context, const TlsSettings& settings) {
    const Libssl& lib = Libssl::loaded();
    X509_STORE* const store = lib.SSL_CTX_get_cert_store(context);
    const Sort<X509> authority{"certificate of an authority",
                               "give a file or folder",
                               true,
                               lib.PEM_read_bio_X509,
                               lib.d2i_X509,
                               lib.X509_STORE_add_cert,
                               lib.X509_free};
    add_each(store, authority, settings.authorities);
    if (!settings.revocations) return;
    const Sort<X509_CRL> revocation{"revocation list",
                                    "give a file or folder, or NULL to check none",
                                    false,
                                    lib.PEM_read_bio_X509_CRL,
                                    lib.d2i_X509_CRL,
                                    lib.X509_STORE_add_crl,
                                    lib.X509_CRL_free};
    add_each(store, revocation, *settings.revocations);
    lib.X509_STORE_set_flags(store, X509_V_FLAG_CRL_CHECK | X509_V_FLAG_CRL_CHECK_ALL);
}

/// Not through stdio, whose buffer could not be wiped.
std::span<const char> read_secret(const std::string& path, Secret& secret) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::span<char> rest = secret.room();
    for (;;) {
        const ssize_t count = file ? read(file.get(), rest.data(), rest.size()) : -1;
        if (count == 0) return {secret.room().data(), rest.data()};
        if (count > 0) {
            rest = rest.subspan(static_cast<std::size_t>(count));
        } else if (!file || errno != EINTR) {
            fail_with_errno("cannot read the private key in ", Quoted{path});
        }
    }
}

Owned<EVP_PKEY> private_key(const TlsSettings& settings) {
    const Libssl& lib = Libssl::loaded();
    if (settings.key.empty() == settings.key_file.empty()) {
        fail(Fault::misuse,
             "TLS needs the private key either as a file or as bytes; give one of them");
    }
    Secret file(longest_key);
    const std::span<const char> key =
        settings.key.empty() ? read_secret(std::string(settings.key_file), file) : settings.key;

    Secret plain(std::max<std::size_t>(2 * settings.password.size(), PEM_BUFSIZE));
    Password password{settings.password};
    if (settings.decipher) {
        const std::optional<std::size_t> length =
            settings.decipher(settings.password, plain.room());
        if (!length || *length > plain.room().size()) {
            fail(Fault::denied, "the callback could not decipher the password of the private key");
        }
        password.letters = plain.room().first(*length);
    }
    const Owned<BIO> source(
        lib.BIO_new_mem_buf(key.data(), static_cast<int>(std::min(key.size(), longest_key))),
        lib.BIO_free_all);
    Owned<EVP_PKEY> opened(
        source ? lib.PEM_read_bio_PrivateKey(source.get(), nullptr, give_password, &password)
               : nullptr,
        lib.EVP_PKEY_free);
    lib.ERR_clear_error();
    if (opened) return opened;
    fail(Fault::denied,
         !password.was_needed       ? "the private key cannot be read; give one in PEM form"
         : password.letters.empty() ? "the private key is enciphered; give its password"
                                    : "the password of the private key is wrong");
}

void present(SSL_CTX* context, const TlsSettings& settings) {
    const Libssl& lib = Libssl::loaded();
    const std::string certificate(settings.certificate);
    if (certificate.empty())
        fail(Fault::misuse, "the TLS settings name no certificate; give a file");
    if (lib.SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1) {
        const bool is_unread = ERR_GET_LIB(lib.ERR_peek_error()) == ERR_LIB_SYS;
        fail(is_unread ? Fault::system : Fault::denied, "cannot use the certificate in ",
             Quoted{certificate}, ": ", lib.take_error());
    }
    if (lib.SSL_CTX_use_PrivateKey(context, private_key(settings).get()) != 1 ||
        lib.SSL_CTX_check_private_key(context) != 1) {
        lib.ERR_clear_error();
        fail(Fault::denied, "the private key is not that of the certificate in ",
             Quoted{certificate});
    }
}

}  // namespace

TlsContext::TlsContext(const TlsSettings& settings)
    : context_(Libssl::loaded().SSL_CTX_new(Libssl::loaded().TLS_method()),
               Libssl::loaded().SSL_CTX_free) {
    const Libssl& lib = Libssl::loaded();
    SSL_CTX* const context = context_.get();
    if (context == nullptr ||
        lib.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) != 1) {
        fail(Fault::system, "libssl cannot set up TLS 1.3: ", lib.take_error());
    }
    lib.ERR_clear_error();
    lib.SSL_CTX_set_num_tickets(context, 0);  // no session is resumed, so each shows a certificate
    lib.SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    lib.SSL_CTX_set_default_passwd_cb(context, give_password);
    require_paths(settings);
    trust(context, settings);
    present(context, settings);
}

}  // namespace isomem::net
