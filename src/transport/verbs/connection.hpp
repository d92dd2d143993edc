// One lane's operations on one peer, from their work requests to their completion.
#pragma once

#include <list>
#include <vector>

#include "transport/verbs/directory.hpp"
#include "transport/verbs/work_queue.hpp"

namespace isomem::verbs {

struct Operation {
    enum class Kind : std::uint8_t {
        write,
        read,
        atomic,
        frames,  ///< bytes for the peer's CPU: a put to a lent buffer, a patch or a message
        fence,
        settle,  ///< brings about the remote completion of all before it
        retire,  ///< likewise, the local completion
    };

    Kind kind;
    Place place = {};
    Strip local = {};  ///< the source, the dest or the word to fetch into
    // The spacing at the peer.
    std::size_t block = 0;
    std::ptrdiff_t stride = 0;
    AtomicRequest request = {};
    wire::Kind frame = {};
    std::uint8_t detail = 0;
    std::span<const std::byte> head = {};  ///< before `local`, if the two fit one frame

    // For the connection.
    std::uint64_t number = 0;
    std::size_t done = 0;
    bool is_borrowed = false;
};

/// Operations become requests strictly in their order. One that lacks something waits in the
/// backlog, and whatever it waits for ends with a completion or a greeting, which leads to pump().
///
/// The device executes requests in order, with these exceptions, which the class makes up for:
///  - a write is acknowledged before it is in memory, but a later read or reply shows that it is;
///  - until then, another write can overtake it;
///  - a frame is acknowledged before the peer's CPU has executed it, and a write can overtake it;
///  - any request can overtake an atomic, unless it has the fence flag.
///
/// For one thread at a time.
class Connection {
public:
    struct Means {
        Workshop& workshop;
        const Directory& directory;
        ibv_srq& receives;
        AtomicsBy atomics;
    };

    Connection(const Means& means, int pe);

    [[nodiscard]] WorkQueue& queue() { return queue_; }
    [[nodiscard]] std::string name() const { return name_of(pe_, peer_); }

    void open(const Greeting& answer);
    void close() noexcept;

    /// What it adds to the chain, the caller must ring for.
    Receipt issue(Operation operation);
    /// One receipt for a put and for the signal that was issued after it.
    static Receipt joined(Receipt put, Receipt signal);
    void hurry(Ticket ticket, Completion completion);
    void pump();

    [[nodiscard]] bool is_done(Ticket ticket, Completion completion) const;
    [[nodiscard]] bool is_congested() const { return backlog_.size() >= longest_backlog; }
    [[nodiscard]] bool has_backlog() const { return !backlog_.empty(); }
    [[nodiscard]] bool is_idle() const { return backlog_.empty() && queue_.is_idle(); }

    /// Whether it waits for what other connections hold.
    [[nodiscard]] bool is_starved() const { return is_starved_; }

    /// Makes sure that what this one holds will come back.
    void release_buffers();

    void take_completion(const ibv_wc& completion);
    void take_reply(std::uint64_t value);

    // For the lane's lists.
    bool is_listed_as_starved = false;
    bool is_listed_as_busy = false;

private:
    static constexpr std::size_t longest_backlog = 128;

    /// What local completion waits for. A ticket is an operation's number, and then one of these.
    enum Awaits : Ticket { nothing, start, retirement, reply, ways };

    /// Operations of one sort, whose effect only a later answer confirms.
    class Unconfirmed {
    public:
        void add(std::uint64_t number) {
            if (!is_any()) confirm(number - 1);
            latest_ = number;
        }
        void note_asked(std::uint64_t number) { asked_ = number; }
        void confirm(std::uint64_t number) { confirmed_ = std::max(confirmed_, number); }

        [[nodiscard]] std::uint64_t latest() const { return latest_; }
        [[nodiscard]] bool is_any_up_to(std::uint64_t number) const {
            return is_any() && confirmed_ < number;
        }
        [[nodiscard]] bool needs_asking(std::uint64_t number) const {
            return is_any_up_to(number) && asked_ < number;
        }

    private:
        [[nodiscard]] bool is_any() const { return latest_ > confirmed_; }

        std::uint64_t latest_ = 0;
        std::uint64_t asked_ = 0;
        std::uint64_t confirmed_ = 0;
    };

    struct Question {
        std::uint64_t number;
        Strip answer;
    };
    struct Waiting {
        Operation operation;
        std::vector<std::byte> head = {};  ///< with the body, if that is a message
    };
    /// The start of what is left of a transfer, as far as one request can take it.
    struct Piece {
        FarAddress far;
        std::size_t size;
    };

    // Each of these is true when it has done its part, and is called again if not.

    bool advance(Operation& operation);
    bool write(Operation& operation);
    bool read(Operation& operation);
    bool send_frames(Operation& operation);
    bool send_atomic(const Operation& operation);
    bool fence();
    bool settle();
    bool sync();
    bool flush();
    void read_any_word();
    bool order_writes();
    void fence_nic_atomics();
    bool may_use_memory();
    bool has_room(std::size_t count = 1);
    std::byte* take_buffer(std::size_t size);
    std::optional<Piece> next_piece(const Operation& operation);
    const Extent* find_extent(Place place);
    std::optional<ibv_sge> find_registered(const Operation& operation, std::size_t size) const;
    std::byte* begin_copy(ibv_wr_opcode opcode, std::size_t size, std::uint64_t operations);
    void aim(FarAddress far);
    bool read_through_buffer(FarAddress far, WorkQueue::Work work, bool is_signalled);
    void note_question(std::uint64_t number, const Strip& answer);
    Awaits prepare(Operation& operation) const;

    // In nic_atomics.cpp.

    enum class Stage { fresh, comparing, locking, reading, writing };

    [[nodiscard]] bool is_for_nic(const AtomicRequest& request) const;
    bool atomic_on_nic(const Operation& operation);
    bool check_byte_order();
    bool compare_until_unchanged(const Operation& operation, FarAddress word);
    bool update_under_lock(const Operation& operation, FarAddress word);
    bool add_atomic(FarAddress word, const AtomicRequest& request, WorkQueue::Work work);
    bool consult(FarAddress word, const AtomicRequest& request, Stage next);

    /// Stores the first bytes of the word, if anything is to be fetched.
    static void deliver(const Strip& fetched, std::uint64_t word);

    [[nodiscard]] FarAddress in_directory(std::size_t offset) const {
        return {peer_.directory + offset, static_cast<std::uint32_t>(peer_.directory_key)};
    }

    Workshop& workshop_;
    const Directory& directory_;
    AtomicsBy atomics_;
    int pe_;
    WorkQueue queue_;
    Greeting peer_{};
    bool is_open_ = false;
    bool is_starved_ = false;

    std::list<Waiting> backlog_;
    std::uint64_t issued_ = 0;
    std::uint64_t started_ = 0;          // so many have all their requests
    std::uint64_t settled_ = 0;          // so many will complete remotely with no more asking
    std::uint64_t awaited_request_ = 0;  // until this one is complete, nothing goes on

    Unconfirmed writes_;
    Unconfirmed frames_;
    std::uint64_t fenced_writes_ = 0;
    std::uint64_t fenced_frames_ = 0;
    std::uint64_t last_nic_atomic_ = 0;  // a request's number
    std::array<Question, most_questions> questions_;
    std::uint64_t asked_ = 0;
    std::uint64_t answered_ = 0;

    std::vector<Extent> extents_;  // the start of the peer's list
    std::vector<Extent> listing_;  // all of it, as it was just read
    std::size_t recent_extent_ = 0;

    // Of the atomic that takes several steps.
    Stage stage_ = Stage::fresh;
    std::uint64_t seen_ = 0;
    std::uint64_t guess_ = 0;
    bool has_checked_byte_order_ = false;
};

}  // namespace isomem::verbs
