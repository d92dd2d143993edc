#include "base/log.hpp"

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace isomem {
namespace {

struct Sink {
    std::atomic<LogLevel> level{LogLevel::warn};
    std::recursive_mutex mutex;  // the logger may call the library
    Logger logger;
};

/// Never destroyed, since exit handlers and other threads may still log.
Sink& sink() {
    static auto* const only = new Sink;
    return *only;
}

}  // namespace

void set_log_level(LogLevel level) { sink().level = level; }

void set_logger(Logger logger) {
    const std::lock_guard lock(sink().mutex);
    sink().logger = std::move(logger);
}

bool is_logged(LogLevel level) { return level >= log_level_of_settings().value_or(sink().level); }

bool pass_to_logger(LogLevel level, std::string_view sentence) {
    const std::lock_guard lock(sink().mutex);
    const Logger logger = sink().logger;  // it may replace itself
    if (logger) logger(level, std::string(sentence));
    return static_cast<bool>(logger);
}

void log(LogLevel level, std::string_view sentence) {
    if (!is_logged(level) || pass_to_logger(level, sentence)) return;
    write_all(STDERR_FILENO, text("isomem: ", sentence, "\n"));
}

void unlock_log_after_fork() noexcept { new (&sink().mutex) std::recursive_mutex; }

}  // namespace isomem
