// Lines for the user: on standard error, or to the program's logger.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/settings.hpp"

namespace isomem {

using Logger = std::function<void(LogLevel, const std::string&)>;

/// The settings override it.
void set_log_level(LogLevel level);

/// The previous one is not called after this. Without one, lines go to standard error.
void set_logger(Logger logger);

[[nodiscard]] bool is_logged(LogLevel level);

/// On standard error a line has "isomem: " before it and is one write, so that those of PEs do not
/// mix.
void log(LogLevel level, std::string_view sentence);

/// For a line that the launcher prints. False if there is no logger.
bool pass_to_logger(LogLevel level, std::string_view sentence);

/// For a forked child, since another thread may have been logging.
void unlock_log_after_fork() noexcept;

}  // namespace isomem
