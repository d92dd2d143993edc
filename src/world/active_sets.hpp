// The deprecated active sets, as teams that form when they are first used.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/context.hpp"
#include "core/team.hpp"

namespace isomem {

/// The members on a node tell each other their seats through pSync, and from then on the set is as
/// fast as any team. The first few sets are kept; each later one forms anew in every call. Threads
/// may use one set at once with different pSync arrays, so the array is part of a set's name.
class ActiveSets {
public:
    /// The context must number PEs as the world does.
    explicit ActiveSets(Context& context) : context_(context), runtime_(context.runtime()) {}

    struct Lease {
        Team* team;
        std::unique_ptr<Team> transient;
    };

    /// The caller must take at least one step on the team before it returns to the program.
    Lease acquire(int start, int log_stride, int size, long* sync);

    void clear();

private:
    std::unique_ptr<Team> form(PeSet pes, std::uint64_t* sync, Place place);

    Context& context_;
    Runtime& runtime_;
    std::mutex mutex_;
    std::map<std::pair<PeSet, const long*>, std::unique_ptr<Team>> kept_;
    std::size_t promised_ = 0;  // kept, or about to be
};

}  // namespace isomem
