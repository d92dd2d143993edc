// The program's function for mistakes and lost peers.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "base/error.hpp"

namespace isomem {

class World;

/// It may return. Where there is none, the job ends. The world is null for a call that has none.
using ErrorHandler = std::function<void(const World*, Fault, const std::string& sentence)>;

/// One that any thread may replace or take at any time.
class SharedErrorHandler {
public:
    explicit SharedErrorHandler(ErrorHandler handler = {}) : handler_(std::move(handler)) {}

    void set(ErrorHandler handler) {
        const std::lock_guard lock(mutex_);
        handler_ = std::move(handler);
    }

    [[nodiscard]] ErrorHandler get() const {
        const std::lock_guard lock(mutex_);
        return handler_;
    }

private:
    mutable std::mutex mutex_;
    ErrorHandler handler_;
};

}  // namespace isomem
