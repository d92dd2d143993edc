// For libFuzzer: feeds any bytes to the TCP transport's executor, as if a peer had sent them.
//
// Each region is a separate allocation, so AddressSanitizer sees an access that leaves it. The
// stream is run twice, cut into different pieces, and must have the same effect both times.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "transport/tcp/executor.hpp"

namespace isomem::tcp {
namespace {

using Bytes = std::vector<std::uint8_t>;  // which, unlike std::byte, is compared by memcmp
constexpr std::size_t long_size = 2 * short_payload + 8;
constexpr std::uint8_t filler = 0xa5;

void require(bool holds) {
    if (!holds) std::abort();
}

std::span<std::byte> view(Bytes& bytes) { return std::as_writable_bytes(std::span(bytes)); }

void append(Bytes& bytes, const void* more, std::size_t size) {
    const auto* const first = static_cast<const std::uint8_t*>(more);
    bytes.insert(bytes.end(), first, first + size);
}

struct Effects {
    Bytes heap = Bytes(long_size);
    Bytes variables = Bytes(64);
    Bytes constants = Bytes(64);
    Bytes fetched = Bytes(8);
    Bytes scattered = Bytes(64);
    Bytes gotten = Bytes(long_size);
    Bytes messages;
    bool is_refused = false;

    bool operator==(const Effects&) const = default;
};

class Victim {
public:
    explicit Victim(bool same_program)
        : executor_({1, same_program}, exposure_, requester_, queue_) {
        const auto expose = [&](RegionId id, Bytes& bytes, bool writable) {
            exposure_.expose({id, view(bytes).data(), bytes.size(), bytes.size(), writable});
        };
        expose(heap_region, effects.heap, true);
        expose(variables_region, effects.variables, true);
        expose(variables_region + 1, effects.constants, false);
        lent_ = exposure_.lend(view(loan_));
        exposure_.set_handler(Handler::mailbox, [this](int /*sender*/, auto message) {
            append(effects.messages, message.data(), message.size());
        });
        // Operations 1 to 4, for acks and replies to refer to.
        requester_.put({}, effects.constants.data(), {8}, std::nullopt);
        requester_.atomic({}, {AtomicOp::add, 8}, effects.fetched.data());
        requester_.get(effects.scattered.data(), {}, {4, 8, 8, 4});
        requester_.get(effects.gotten.data(), {}, {long_size});
    }

    void feed(std::span<const std::byte> stream, std::size_t piece) {
        while (!stream.empty() && !effects.is_refused) {
            const Executor::Room room = executor_.room();
            require(!room.staged.empty());
            const std::size_t size =
                std::min({piece, stream.size(), room.direct.size() + room.staged.size()});
            const std::size_t direct = std::min(size, room.direct.size());
            std::copy_n(stream.data(), direct, room.direct.data());
            std::copy_n(stream.data() + direct, size - direct, room.staged.data());
            stream = stream.subspan(size);
            try {
                executor_.received(size);
            } catch (const Error&) {
                effects.is_refused = true;
            }
        }
    }

    void withdraw() {
        exposure_.withdraw(lent_);
        loan_ = Bytes();
    }

    /// Reads the start of the answers, as a socket would.
    void drain(std::size_t piece) {
        for (int turn = 0; turn < 8; ++turn) {
            executor_.acknowledge();
            std::array<iovec, 5> room{};
            Bytes sent;
            for (const iovec& part : queue_.gather(room)) append(sent, part.iov_base, part.iov_len);
            require(sent.empty() == queue_.is_empty());
            queue_.consume(turn % 2 == 0 ? std::min(piece, sent.size()) : sent.size());
        }
    }

    Effects effects;

private:
    Bytes loan_ = Bytes(long_size);
    RegionId lent_ = 0;
    Exposure exposure_;
    SendQueue queue_;
    Requester requester_{queue_};
    Executor executor_;
};

Effects run(std::span<const std::byte> stream, std::size_t piece, bool same_program) {
    // Enough to complete a long payload, which a short input could not.
    static Bytes tail(long_size, filler);
    Victim victim(same_program);
    victim.feed(stream, piece);
    victim.feed(view(tail).first(1001), 16 * piece);
    victim.withdraw();
    victim.feed(view(tail), 1000 + piece);
    victim.drain(piece);
    require(victim.effects.constants == Bytes(64));
    require(same_program || victim.effects.variables == Bytes(64));
    return std::move(victim.effects);
}

}  // namespace
}  // namespace isomem::tcp

/// The first byte chooses the size of the pieces, and whether the peer runs the same program.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace isomem::tcp;
    if (size == 0) return 0;
    const auto stream = std::as_bytes(std::span(data + 1, size - 1));
    const bool same_program = data[0] % 2 == 0;
    require(run(stream, data[0] / 2 + 1, same_program) == run(stream, long_size, same_program));
    return 0;
}
