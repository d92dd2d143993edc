#include "core/short_lock.hpp"

#include "base/arguments.hpp"
#include "core/insight/conditions.hpp"

namespace isomem {
namespace {

constexpr std::uint32_t one_ticket = 1U << 16;
constexpr std::uint32_t last_ticket = one_ticket - 1;

std::uint32_t next_in(std::uint32_t word) { return word / one_ticket; }
std::uint32_t turn_in(std::uint32_t word) { return word % one_ticket; }
std::uint32_t queue_in(std::uint32_t word) { return (next_in(word) - turn_in(word)) % one_ticket; }

}  // namespace

ShortLock::ShortLock(Context& context, int* word)
    : context_(context), word_(reinterpret_cast<std::uint32_t*>(word)) {
    Runtime& runtime = context.runtime();
    static_cast<void>(runtime.routes.resolve(word, sizeof *word, runtime.rank, Access::write));
    require_aligned(word, sizeof *word);
}

std::uint32_t ShortLock::apply(AtomicOp op, std::uint32_t operand, std::uint32_t expected) {
    return context_.fetch(op, word_, 0, operand, expected);
}

void ShortLock::set() {
    context_.runtime().health.check();
    const std::uint32_t earlier = apply(AtomicOp::add, one_ticket);
    if (queue_in(earlier) == 0) return;
    if (queue_in(earlier) == last_ticket) {
        fail(Fault::mismatch, "the lock at ", word_, " holds the stray value ", earlier,
             " on PE 0; set it to zero on every PE before its first use");
    }
    Runtime& runtime = context_.runtime();
    const auto name = [&] { return text("the lock at ", name_of_address(runtime, word_)); };
    runtime.waiter.until([&] { return turn_in(apply(AtomicOp::load)) == next_in(earlier); },
                         {.subject = Subject(name)});
}

bool ShortLock::try_set() {
    const std::uint32_t seen = apply(AtomicOp::load);
    if (queue_in(seen) == 0 && apply(AtomicOp::compare_swap, seen + one_ticket, seen) == seen) {
        return true;
    }
    context_.runtime().waiter.missed();
    return false;
}

void ShortLock::clear() {
    const std::uint32_t seen = apply(AtomicOp::load);
    if (queue_in(seen) == 0) {
        fail(Fault::misuse, "this PE does not hold the lock at ", word_, "; set it first");
    }
    context_.drain();
    // When the turn wraps around, it must not carry into the upper half.
    apply(AtomicOp::add, turn_in(seen) == last_ticket ? 0U - last_ticket : 1U);
}

}  // namespace isomem
