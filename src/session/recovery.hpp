// Finds out whether a worker's failure has cut any communication short.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/observer.hpp"
#include "session/link.hpp"
#include "session/protocol.hpp"

namespace isomem::session {

/// A worker whose command has failed must not go on at once: the others may be in a collective of
/// that command, which its next one would meet. So it pauses until all have finished the command
/// without it. If instead some wait and none can still release them, or if it was sent a message
/// that it never took, the session is broken.
///
/// Each worker shows its progress in the link's heap, where the others read it even while it
/// computes.
class Recovery final : public Observer {
public:
    enum class Phase : std::uint64_t { running, idle, stuck, paused };

    /// Collective on the link, so the controller makes one too. The calling thread is the worker.
    explicit Recovery(const Link& link);

    /// The session's own messages are always taken.
    void ignore(Channel channel) { ignored_ = channel; }

    void enter(Phase phase);
    void finish(Number command) { shown_.finished.store(command, std::memory_order_release); }

    /// Waits until it is known. Gives what was cut short, if anything was.
    std::optional<std::string> settle(Number failed, const Health& workers);

    void stalled(const Awaited& awaited) noexcept override;
    void resumed() noexcept override;
    void sending(std::uint64_t channel, int pe) noexcept override;
    void received(std::uint64_t channel, int pe) noexcept override;

private:
    using Word = std::atomic<std::uint64_t>;

    /// After it come the counts of the messages sent to each worker.
    struct Shown {
        Word finished;
        Word phase;  ///< in the low two bits; the others count the changes
        Word looks;  ///< counts those that a stuck worker takes at what it awaits
    };

    struct Sighting {
        int worker;
        Number finished;
        std::uint64_t phase;
        std::uint64_t looks;

        [[nodiscard]] bool is(Phase wanted) const { return Phase(phase & 3) == wanted; }
    };

    [[nodiscard]] Word& sent_to(int worker) const {
        return reinterpret_cast<Word*>(&shown_ + 1)[worker];
    }
    [[nodiscard]] std::uint64_t read(const Word& word, int worker) const;
    [[nodiscard]] std::vector<Sighting> look() const;
    [[nodiscard]] std::optional<std::string> find_untaken_message() const;

    const Link& link_;
    int me_;
    Shown& shown_;
    std::vector<Word> received_;
    std::thread::id thread_ = std::this_thread::get_id();
    Channel ignored_ = 0;
    std::uint64_t changes_ = 0;
    unsigned stalls_ = 0;  // in the present wait
};

}  // namespace isomem::session
