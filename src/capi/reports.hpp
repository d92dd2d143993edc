// The error handler and the log, as the program sets them.
#pragma once

#include "capi/boundary.hpp"

namespace isomem::capi {

/// Empty for NULL.
ErrorHandler handler_from(shmemx_error_handler_t handler, void* context);

/// That of defer_errors().
ErrorHandler deferring_handler();

void set_error_handler(shmemx_error_handler_t handler, void* context) noexcept;
void defer_errors() noexcept;
const void* error_counter() noexcept;
int take_error() noexcept;
void set_interrupt_check(shmemx_interrupt_check_t check, void* context) noexcept;
void name_call_site(const char* place) noexcept;
int set_log_level(Routine routine, int level) noexcept;
void set_logger(shmemx_logger_t logger, void* context) noexcept;

}  // namespace isomem::capi
