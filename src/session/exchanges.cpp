#include "session/exchanges.hpp"

#include <algorithm>
#include <exception>

#include "collective/collectives.hpp"

namespace isomem::session {
namespace {

/// What one member brings. The first is the root.
struct Share {
    std::int64_t worker;
    Form source;
    Form dest;
};

struct Pattern {
    enum class Takers { all, root, others };
    enum class Scale { same, joined, split };

    const char* name;
    bool only_root_gives;
    Takers takers;
    Scale scale;

    [[nodiscard]] bool gives(std::size_t member) const { return !only_root_gives || member == 0; }
    [[nodiscard]] bool takes(std::size_t member) const {
        return takers == Takers::all || (takers == Takers::root) == (member == 0);
    }
};

Pattern pattern_of(Op op) {
    using Takers = Pattern::Takers;
    using Scale = Pattern::Scale;
    switch (op) {
        case Op::allreduce: return {"allreduce", false, Takers::all, Scale::same};
        case Op::allgather: return {"allgather", false, Takers::all, Scale::joined};
        case Op::reducescatter: return {"reduce_scatter", false, Takers::all, Scale::split};
        case Op::broadcast: return {"broadcast", true, Takers::all, Scale::same};
        case Op::scatter: return {"scatter", true, Takers::all, Scale::split};
        case Op::gather: return {"gather", false, Takers::root, Scale::joined};
        default: return {"send", true, Takers::others, Scale::same};
    }
}

void check_sources(const Pattern& pattern, std::span<const Share> shares) {
    const Share& root = shares.front();
    for (std::size_t member = 0; member < shares.size() && pattern.gives(member); ++member) {
        const Share& share = shares[member];
        if (!share.source.is_tensor()) {
            fail(Fault::misuse, "the source is ", describe(share.source), " on worker ",
                 share.worker, ", and must be a tensor");
        }
        if (!share.source.is_like(root.source)) {
            fail(Fault::misuse, "the source is ", describe(root.source), " on worker ", root.worker,
                 ", but ", describe(share.source), " on worker ", share.worker);
        }
    }
}

/// Parts are joined and split along the first axis.
Form result_of(const Pattern& pattern, const Form& source, std::size_t members) {
    if (pattern.scale == Pattern::Scale::same) return source;
    std::vector<std::uint64_t> lengths(source.lengths().begin(), source.lengths().end());
    if (lengths.empty()) lengths.push_back(1);
    if (pattern.scale == Pattern::Scale::joined) {
        lengths.front() = bytes_in(lengths.front(), members);
    } else if (lengths.front() % members == 0) {
        lengths.front() /= members;
    } else {
        fail(Fault::misuse, "the source is ", describe(source),
             ", whose first axis does not divide "
             "among ",
             members, " workers; pad or reshape it");
    }
    return Form::of_tensor(source.type, lengths, source.flags);
}

void check_dests(const Pattern& pattern, std::span<const Share> shares, const Form& result) {
    for (std::size_t member = 0; member < shares.size(); ++member) {
        const Form& dest = shares[member].dest;
        if (!pattern.takes(member) || dest.is_blank()) continue;
        const std::int64_t worker = shares[member].worker;
        if (!dest.is_tensor() || dest.type != result.type || dest.size != result.size) {
            fail(Fault::misuse, "the result is ", describe(result), ", but the dest is ",
                 describe(dest), " on worker ", worker);
        }
        if ((dest.flags & read_only) != 0)
            fail(Fault::misuse, "the dest is read-only on worker ", worker);
    }
}

/// Gives where this member's result goes, which is none if it takes nothing.
Value agree(const Post& post, const Pattern& pattern, std::span<const Share> shares,
            std::size_t member, const Value& dest) {
    check_sources(pattern, shares);
    const Form result = result_of(pattern, shares.front().source, shares.size());
    check_dests(pattern, shares, result);
    if (!pattern.takes(member)) return {};
    return dest.form.is_blank() ? post.make_tensor(result) : dest;
}

/// Every member learns why the first source that has failed did so.
void pass_on_failure(Team& team, const Pattern& pattern, std::span<const Share> shares,
                     const Value& source) {
    for (std::size_t member = 0; member < shares.size() && pattern.gives(member); ++member) {
        const Form& form = shares[member].source;
        if (form.kind != Kind::failure) continue;
        const Value failed{form, allocate(form.size)};
        collective::broadcast(team, failed.data.get(), source.data.get(), form.size,
                              static_cast<int>(member), collective::RootDest::written);
        throw Failure(failed);
    }
}

void among(Team& team, const Post& post, const Command& command, const Value& source, Value& dest) {
    const Pattern pattern = pattern_of(command.op);
    const Share own{post.worker(), source.form, dest.form};
    std::vector<Share> shares(static_cast<std::size_t>(team.size()));
    team.await_streams();
    collective::fcollect(team, shares.data(), &own, sizeof own);
    pass_on_failure(team, pattern, shares, source);
    const Value result = agree(post, pattern, shares, static_cast<std::size_t>(team.me()), dest);

    const Form& given = shares.front().source;
    void* const to = result.data.get();
    const void* const from = source.data.get();
    const collective::Operands operands{to, from, result.form.size / size_of(given.type),
                                        given.type, ReduceOp(command.reduce_op)};
    switch (command.op) {
        case Op::allreduce: collective::reduce(team, operands); break;
        case Op::reducescatter: collective::reduce_scatter(team, operands); break;
        case Op::allgather: collective::fcollect(team, to, from, given.size); break;
        case Op::gather: collective::gather(team, to, from, given.size, 0); break;
        case Op::scatter: collective::scatter(team, to, from, result.form.size, 0); break;
        default:
            collective::broadcast(team, to, from, given.size, 0, collective::RootDest::written);
    }
    if (result.form.is_tensor()) dest = result;
}

/// This worker is one of the two, or both.
void between(int from, int to, const Post& post, const Value& source, Value& dest) {
    Team& team = post.couriers();
    const bool sends = post.worker() == from;
    const Share own{post.worker(), source.form, dest.form};
    std::array shares{own, own};
    if (from != to) {
        collective::send(team, &own, sizeof own, sends ? to : from);
        collective::receive(team, &shares[sends ? 1 : 0], sizeof own, sends ? to : from);
    }
    const Form& given = shares.front().source;
    const auto carry = [&](const Value& room) {
        if (from == to) return post.copy(room.data.get(), source.data.get(), given.size);
        if (sends) return collective::send(team, source.data.get(), given.size, to);
        collective::receive(team, room.data.get(), given.size, from);
    };
    if (given.kind == Kind::failure) {
        const Value failed{given, allocate(given.size)};
        carry(failed);
        throw Failure(sends ? source : failed);
    }
    const Value result =
        agree(post, pattern_of(Op::send), shares, post.worker() == to ? 1 : 0, dest);
    carry(result);
    if (result.form.is_tensor()) dest = result;
}

/// It sends first, so that the dest may be the source. The last group sends nothing, so all go on.
void to_next_group(const Post& post, const Value& source, Value& dest) {
    const int next = post.worker() + post.group_size();
    const int previous = post.worker() - post.group_size();
    std::exception_ptr refusal;
    try {
        if (next < post.workers()) between(post.worker(), next, post, source, dest);
    } catch (const Error& error) {
        if (error.fault() != Fault::misuse && error.fault() != Fault::worker) throw;
        refusal = std::current_exception();
    }
    if (previous >= 0) between(previous, post.worker(), post, source, dest);
    if (refusal) std::rethrow_exception(refusal);
}

}  // namespace

const char* name_of(Op collective) { return pattern_of(collective).name; }

void exchange(Post& post, const Command& command, const Value& source, Value& dest) {
    if (command.op == Op::send_to_next_group) return to_next_group(post, source, dest);
    if (command.op == Op::send) {
        if (post.worker() == command.from || post.worker() == command.to)
            between(command.from, command.to, post, source, dest);
        return;
    }
    if ((command.flags & in_group) == 0)
        return among(post.world().world_team(), post, command, source, dest);
    if (!post.group()) fail(Fault::misuse, "a function has destroyed the team of the group");
    among(*post.group(), post, command, source, dest);
}

}  // namespace isomem::session
