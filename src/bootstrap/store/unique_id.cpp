#include "bootstrap/store/unique_id.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <list>
#include <mutex>

#include "base/random.hpp"

namespace isomem::store {
namespace {

constexpr std::array<char, 8> id_magic{'i', 's', 'o', 'm', 'e', 'm', 'i', 'd'};

/// The magic, the version and the checksum have these places in every version.
struct Contents {
    std::array<char, 8> magic;
    std::uint32_t version;
    std::uint32_t address_count;
    std::uint64_t tag;
    std::uint64_t network_namespace;
    net::Key key;
    std::array<net::Address, 7> addresses;  // loopback first
    std::array<char, 44> host;
    std::uint64_t checksum;

    /// FNV-1a, which any change of one byte alters.
    [[nodiscard]] std::uint64_t sum() const {
        std::uint64_t sum = 0xcbf29ce484222325;
        for (const char byte : bytes_of(*this).substr(0, offsetof(Contents, checksum))) {
            sum = (sum ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
        }
        return sum;
    }
    [[nodiscard]] std::string host_name() const { return std::string(text_in(host)); }
};

/// A forked child inherits it, and so can be PE 0.
class Shelf {
public:
    struct Entry {
        std::uint64_t tag;  // not the whole id, which holds the key
        std::vector<net::Listener> listeners;
    };

    static Shelf& get() {
        static Shelf* const shelf = [] {
            auto* const made = new Shelf;
            the_shelf = made;
            const auto unlock = [] { the_shelf->mutex_.unlock(); };
            pthread_atfork([] { the_shelf->mutex_.lock(); }, unlock, unlock);
            return made;
        }();
        return *shelf;
    }

    void put(Entry entry) {
        const std::lock_guard lock(mutex_);
        entries_.push_back(std::move(entry));
        if (entries_.size() > most_unused_ids) entries_.pop_front();
    }

    std::vector<net::Listener> take(std::uint64_t tag) {
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find(entries_, tag, &Entry::tag);
        if (found == entries_.end()) return {};
        std::vector<net::Listener> listeners = std::move(found->listeners);
        entries_.erase(found);
        return listeners;
    }

private:
    static inline Shelf* the_shelf = nullptr;
    std::mutex mutex_;
    std::list<Entry> entries_;
};

std::uint64_t tag_in(const UniqueId& id) {
    std::uint64_t tag = 0;
    std::memcpy(&tag, &id[offsetof(Contents, tag)], sizeof tag);
    return tag;
}

bool is_listening(const net::Listener& listener) {
    int answer = 0;
    socklen_t size = sizeof answer;
    getsockopt(listener.socket.get(), SOL_SOCKET, SO_ACCEPTCONN, &answer, &size);
    return answer != 0;
}

}  // namespace

std::vector<net::Listener> listen_for_id(const std::vector<std::string>& interfaces,
                                         bool only_loopback) {
    const std::vector addresses = net::addresses_of(net::usable_interfaces(), interfaces);
    return net::listen_on(addresses, only_loopback ? 1 : Contents{}.addresses.size());
}

UniqueId id_of(std::span<const net::Listener> listeners) {
    Contents contents{id_magic,
                      protocol_version,
                      0,
                      random_word(),
                      net::network_identity({}),
                      net::random_key(),
                      {},
                      {},
                      0};
    for (const net::Listener& each : listeners) {
        contents.addresses.at(contents.address_count++) = each.address;
    }
    net::host_name().copy(contents.host.data(), contents.host.size());
    contents.checksum = contents.sum();
    return std::bit_cast<UniqueId>(contents);
}

Venue venue_in(const UniqueId& id) {
    const Wiped<Contents> contents = std::bit_cast<Contents>(id);
    const bool is_whole = contents.magic == id_magic && contents.checksum == contents.sum();
    if (is_whole && contents.version != protocol_version) {
        fail(Fault::mismatch, "the unique id is of version ", contents.version,
             " of the protocol, not ", protocol_version, "; link all PEs with the same Isomem");
    }
    if (!is_whole || contents.address_count > contents.addresses.size()) {
        fail(Fault::denied, "the unique id is ", id == UniqueId{} ? "empty" : "damaged",
             "; pass on all ", id.size(), " bytes that shmemx_get_uniqueid gave, unchanged");
    }
    Venue venue{contents.key, contents.tag, "give all PEs the same unique id"};
    if (contents.network_namespace == net::network_identity({})) {
        venue.endpoints.push_back(Endpoint::of(contents.addresses.front()));
    }
    const std::span addresses = std::span(contents.addresses).first(contents.address_count);
    for (const net::Address& each : net::routes_to(addresses, net::usable_interfaces())) {
        venue.endpoints.push_back(Endpoint::of(each));
    }
    venue.promise = Venue::Promise::listening;
    venue.absence_cure =
        text("the maker of the unique id, on host ", contents.host_name(),
             ", has ended, or its ISOMEM_NET_IFACE names no way there, or it has met all its PEs "
             "and this rank is taken twice; an id serves one meeting");
    return venue;
}

void keep_listeners(const UniqueId& id, std::vector<net::Listener> listeners) {
    Shelf::get().put({tag_in(id), std::move(listeners)});
}

ListenerLoan::ListenerLoan(const UniqueId& id)
    : tag_(tag_in(id)), listeners_(Shelf::get().take(tag_)) {
    for (net::Listener& each : listeners_) closed_at_fork_.emplace_back(each.socket);
    if (!listeners_.empty() && is_listening(listeners_.front())) return;
    fail(Fault::misuse, "this process cannot be PE 0 of the unique id, which was made on host ",
         std::bit_cast<Contents>(id).host_name(),
         ": another process made it, or rank 0 is taken twice, or it has served a meeting, or ",
         most_unused_ids,
         " newer ones are unused; call shmemx_get_uniqueid in PE 0 for each meeting");
}

ListenerLoan::~ListenerLoan() {
    closed_at_fork_.clear();
    if (!listeners_.empty()) Shelf::get().put({tag_, std::move(listeners_)});
}

std::vector<int> ListenerLoan::numbers() const {
    std::vector<int> numbers;
    numbers.reserve(listeners_.size());
    for (const net::Listener& each : listeners_) numbers.push_back(each.socket.get());
    return numbers;
}

void ListenerLoan::spend() {
    closed_at_fork_.clear();
    Listeners spent;
    for (net::Listener& each : std::exchange(listeners_, {})) spent.add(std::move(each.socket));
}

}  // namespace isomem::store
