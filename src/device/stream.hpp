// An ordered queue of work that runs behind its caller.
#pragma once

#include <cstdint>
#include <functional>

#include "device/task.hpp"
#include "kernels/atomic.hpp"
#include "kernels/compare.hpp"
#include "kernels/move.hpp"

namespace isomem {

/// As the program names them. The null stream is the default one.
using StreamHandle = void*;
using EventHandle = void*;

/// What an unsigned word of 4 or 8 bytes is awaited for.
struct SignalCondition {
    std::uint8_t width;
    Comparison comparison;
    std::uint64_t value;
};

/// No member waits, and any thread may call any.
class Stream {
public:
    Stream() = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    virtual ~Stream() = default;

    /// Fails if call() would, for a caller that cannot take back what it does before that.
    virtual void prepare_call() {}

    /// The task may wait, and may use the device. It holds back no other stream.
    virtual void call(Task task) = 0;

    // Work that the device may do without the CPU. False leaves it to a task. The words are in
    // device memory that is mapped here, and the buffers anywhere.

    virtual bool try_copy(void* /*dest*/, const void* /*source*/, const Blocks& /*blocks*/) {
        return false;
    }
    virtual bool try_move(const Move& /*move*/) { return false; }
    /// Whoever sees the update also sees what the stream did before.
    virtual bool try_update(void* /*word*/, const AtomicRequest& /*update*/) { return false; }
    virtual bool try_await(const void* /*word*/, const SignalCondition& /*condition*/) {
        return false;
    }

    /// Makes the event stand for all that the stream has been given so far.
    virtual void record(EventHandle event) = 0;

    /// Holds back later work until what the event stands for now is done.
    virtual void follow(EventHandle event) = 0;

    [[nodiscard]] virtual bool is_idle() = 0;
};

}  // namespace isomem
