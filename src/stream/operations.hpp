// Communication in the order of a stream.
#pragma once

#include <optional>
#include <utility>

#include "core/context.hpp"
#include "core/team.hpp"
#include "device/stream.hpp"

namespace isomem::stream {

/// Who is told, within the handler of the exception, that an operation has failed on its stream.
struct Caller {
    const char* routine;
    void (*report)(const char* routine, Runtime& runtime) noexcept;
};

/// Each member checks its arguments, gives the work to the stream and returns. The device does by
/// itself what it can, and a task does the rest as a thread of the program would.
class Operations {
public:
    Operations(Stream& stream, Context& context, Caller caller)
        : stream_(stream), context_(context), caller_(caller) {}

    void put(void* dest, const void* source, const Blocks& blocks, int pe,
             const std::optional<PutSignal>& signal = std::nullopt);
    void get(void* dest, const void* source, const Blocks& blocks, int pe);

    /// For work that the device may do by itself.
    [[nodiscard]] Stream& stream() const { return stream_; }

    /// It reaches the PE after the stream's earlier puts.
    void signal(const PutSignal& signal, int pe);
    void await(const void* word, const SignalCondition& condition);
    void quiet();

    /// `run` makes the collective call, once the team's earlier ones are over.
    template <typename Run>
    void collective(Team& team, Run run) {
        stream_.prepare_call();
        const std::uint64_t turn = team.stream_turns().take();
        call(
            [&team, turn, run = std::move(run)] {
                this_call.team = &team;
                team.await_turn(turn);
                run(team);
            },
            [&team] {
                // The team may go once the turn is over.
                Doorbell& bell = team.runtime().health.bell();
                team.stream_turns().end();
                bell.ring();
            });
    }

    /// Nothing is run in a broken world.
    template <typename Body>
    void call(Body body) {
        stream_.call(guarded(std::move(body)));
    }

    /// `ending` follows even in a broken world.
    template <typename Body, typename Ending>
    void call(Body body, Ending ending) {
        stream_.call([task = guarded(std::move(body)), ending] {
            task();
            ending();
        });
    }

private:
    template <typename Body>
    auto guarded(Body body) const {
        return
            [&runtime = context_.runtime(), caller = caller_, body = std::move(body)]() noexcept {
                const CallScope scope(caller.routine, runtime.recorder.get());
                try {
                    if (!runtime.health.is_broken()) body();
                } catch (...) {
                    if (!runtime.health.is_broken()) caller.report(caller.routine, runtime);
                }
            };
    }

    /// Null unless it is in a device heap that is mapped here. What the device does by itself
    /// cannot be recorded.
    [[nodiscard]] std::byte* on_device(Remote remote) const {
        return remote.place.region == device_region && !context_.runtime().recorder
                   ? context_.mapped(remote)
                   : nullptr;
    }

    Stream& stream_;
    Context& context_;
    Caller caller_;
};

}  // namespace isomem::stream
