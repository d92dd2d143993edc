#include "base/deadline.hpp"

#include <utility>

#include "base/error.hpp"

namespace isomem {
namespace {

constinit thread_local const Deadline* innermost = nullptr;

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

void Deadline::expire(std::string_view awaited) {
    const auto span = std::chrono::ceil<std::chrono::milliseconds>(innermost->span_).count();
    fail(Fault::timeout, "gave up after ",
         span % 1000 == 0 ? text(span / 1000, " s") : text(span, " ms"), " of waiting for ",
         awaited, "; if it is only slow, raise ", innermost->setting_);
}

}  // namespace isomem
