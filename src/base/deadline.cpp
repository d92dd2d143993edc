#include "base/deadline.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace isomem {
namespace {

constexpr Clock::duration check_interval = std::chrono::milliseconds(100);

constinit thread_local const Deadline* innermost = nullptr;
constinit thread_local Deadline::Check own_check;
constinit thread_local bool is_checking = false;  // the check may itself wait

}  // namespace

Deadline::Deadline(Clock::duration span, const char* setting)
    : span_(span),
      end_(span > Clock::duration::zero() ? Clock::now() + span : Clock::time_point::max()),
      setting_(setting),
      outer_(std::exchange(innermost, this)) {}

Deadline::~Deadline() { innermost = outer_; }

Clock::time_point Deadline::end() {
    return innermost != nullptr ? innermost->end_ : Clock::time_point::max();
}

void Deadline::set_check(Check check) { own_check = check; }

Deadline::OwnCheck::OwnCheck(std::function<bool(bool)> is_over)
    : is_over_(std::move(is_over)),
      outer_(std::exchange(own_check, {is_over_ ? run : nullptr, this})) {}

Deadline::OwnCheck::~OwnCheck() { own_check = outer_; }

int Deadline::OwnCheck::run(void* self) {
    const OwnCheck& own = *static_cast<OwnCheck*>(self);
    const Check& outer = own.outer_;
    return own.is_over_(outer.function != nullptr && outer.function(outer.context) != 0) ? 1 : 0;
}

bool Deadline::has_passed() {
    if (Clock::now() >= end()) return true;
    if (own_check.function == nullptr || std::exchange(is_checking, true)) return false;
    const int answer = own_check.function(own_check.context);
    is_checking = false;
    return answer != 0;
}

Clock::time_point Deadline::next_look() {
    return own_check.function != nullptr ? std::min(end(), Clock::now() + check_interval) : end();
}

void Deadline::expire(std::string_view awaited) {
    if (Clock::now() < end()) fail(Fault::interrupted, "interrupted while waiting for ", awaited);
    const auto span = std::chrono::ceil<std::chrono::milliseconds>(innermost->span_).count();
    fail(Fault::timeout, "gave up after ",
         span % 1000 == 0 ? text(span / 1000, " s") : text(span, " ms"), " of waiting for ",
         awaited, "; if it is only slow, raise ", innermost->setting_);
}

}  // namespace isomem
