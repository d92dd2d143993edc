#include "collective/cluster/step.hpp"

#include <cstring>

#include "collective/operands.hpp"
#include "core/butterfly.hpp"

namespace isomem::collective::cluster {
namespace {

/// What a leader knows so far of a range of nodes: a call, whose flags are theirs, and their bytes.
class Parcel {
public:
    /// `room` is for the bytes that will follow.
    explicit Parcel(const Call& call, std::size_t room = 0) {
        bytes_.reserve(sizeof call + room);
        bytes_.resize(sizeof call);
        set_call(call);
    }
    explicit Parcel(std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {
        if (bytes_.size() < sizeof(Call)) refuse();
    }

    [[nodiscard]] std::span<const std::byte> whole() const { return bytes_; }
    [[nodiscard]] std::span<const std::byte> payload() const {
        return whole().subspan(sizeof(Call));
    }

    [[nodiscard]] Call call() const {
        Call call;
        std::memcpy(&call, bytes_.data(), sizeof call);
        return call;
    }

    void append(std::span<const std::byte> more) {
        if (payload().size() + more.size() > step_capacity) refuse();
        bytes_.insert(bytes_.end(), more.begin(), more.end());
    }

    /// Takes in the next range of nodes. Without a reducer, their bytes follow ours.
    void merge(const Parcel& next, const Reducer* reducer) {
        Call merged = call();
        merged.flags |= next.call().flags;
        set_call(merged);
        if (reducer == nullptr) return append(next.payload());
        if (next.bytes_.size() != bytes_.size()) refuse();
        std::byte* const own = bytes_.data() + sizeof(Call);
        reducer->combine(own, own, next.payload().data(),
                         payload().size() / reducer->accumulator_size);
    }

    [[noreturn]] static void refuse() {
        fail(Fault::broken, "a step of a collective has brought data of the wrong size");
    }

private:
    void set_call(const Call& call) { std::memcpy(bytes_.data(), &call, sizeof call); }

    std::vector<std::byte> bytes_;
};

/// Both of two partners merge in the same order, so that all get the same bits.
void meet_leaders(Team& team, const Call& call, Parcel& parcel, const Reducer* reducer) {
    const Spread& spread = team.spread();
    const Butterfly butterfly(spread.nodes(), spread.own_node());
    Mailbox& mailbox = team.runtime().mailbox;
    const auto tell = [&](int node) {
        mailbox.tell(team.collective_channel(), {spread.leader_of(node), parcel.whole()});
    };
    const auto hear = [&](int node) {
        const int pe = spread.leader_of(node);
        Parcel theirs(mailbox.listen(team.collective_channel(), pe, name_of(call.collective)));
        if (!call.matches(theirs.call())) report_mismatch(call, pe, theirs.call());
        return theirs;
    };

    if (butterfly.is_guest()) {
        tell(butterfly.companion());
        hear(butterfly.companion());
        parcel = hear(butterfly.companion());
        return;
    }
    if (butterfly.has_guest()) {
        // Only a message can show a guest that has left the team that it is being waited for.
        mailbox.tell(team.collective_channel(),
                     {spread.leader_of(butterfly.companion()), Parcel(call).whole()});
        parcel.merge(hear(butterfly.companion()), reducer);
    }
    for (int distance = 1; distance < butterfly.places(); distance *= 2) {
        const int partner = butterfly.partner(distance);
        tell(partner);
        Parcel other = hear(partner);
        if (partner < spread.own_node()) std::swap(parcel, other);
        parcel.merge(other, reducer);
    }
    if (butterfly.has_guest()) tell(butterfly.companion());
}

/// Only the leader's parcel counts. The outcome is in the leader's post.
std::uint8_t conclude(Team& team, Call call, Parcel parcel, const Reducer* reducer,
                      std::size_t total) {
    Board& board = team.board();
    if (board.me() == 0) {
        meet_leaders(team, call, parcel, reducer);
        if (parcel.payload().size() != total) Parcel::refuse();
        copy_bytes(board.next_payload(), parcel.payload().data(), total);
        call.flags = parcel.call().flags;
    }
    return board.step(call);
}

}  // namespace

std::uint8_t step(Team& team, const Call& call) {
    Call of_node = call;
    of_node.flags = team.board().step(call);
    return conclude(team, call, Parcel(of_node), nullptr, 0);
}

const std::byte* pool(Team& team, const Call& call, std::span<const std::byte> own,
                      std::size_t total) {
    Board& board = team.board();
    std::size_t size = own.size();
    std::memcpy(board.next_payload(), &size, sizeof size);
    copy_bytes(board.next_payload() + sizeof size, own.data(), size);
    board.step(call);

    Parcel parcel(call, board.me() == 0 ? total : 0);
    for (int member = 0; board.me() == 0 && member < board.size(); ++member) {
        const std::byte* const posted = board.posted(member).payload.data();
        std::memcpy(&size, posted, sizeof size);
        parcel.append({posted + sizeof size, size});
    }
    conclude(team, call, std::move(parcel), nullptr, total);
    return board.posted(0).payload.data();
}

void combine(Team& team, const Call& call, const Reducer& reducer, const void* own, void* result) {
    const std::size_t bytes = call.count * reducer.accumulator_size;
    Parcel parcel(call, team.board().me() == 0 ? bytes : 0);
    if (team.board().me() == 0) parcel.append({as_bytes(own), bytes});
    conclude(team, call, std::move(parcel), &reducer, bytes);
    copy_bytes(result, team.board().posted(0).payload.data(), bytes);
}

}  // namespace isomem::collective::cluster
