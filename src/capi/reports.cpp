#include "capi/reports.hpp"

#include <atomic>
#include <utility>

#include "base/log.hpp"
#include "capi/worlds.hpp"
#include "core/insight/long_waits.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

constinit int untaken_errors = 0;
constinit thread_local int own_untaken_error = SHMEMX_SUCCESS;

void keep_error(shmemx_world_t /*world*/, int code, const char* /*message*/, void* /*context*/) {
    if (std::exchange(own_untaken_error, code) == SHMEMX_SUCCESS) ++std::atomic_ref(untaken_errors);
}

}  // namespace

static_assert(code_of(Fault::misuse) == SHMEMX_ERROR_MISUSE &&
              code_of(Fault::mismatch) == SHMEMX_ERROR_MISMATCH &&
              code_of(Fault::setting) == SHMEMX_ERROR_SETTING &&
              code_of(Fault::exhausted) == SHMEMX_ERROR_EXHAUSTED &&
              code_of(Fault::system) == SHMEMX_ERROR_SYSTEM &&
              code_of(Fault::broken) == SHMEMX_ERROR_BROKEN &&
              code_of(Fault::timeout) == SHMEMX_ERROR_TIMEOUT &&
              code_of(Fault::denied) == SHMEMX_ERROR_DENIED &&
              code_of(Fault::interrupted) == SHMEMX_ERROR_INTERRUPTED &&
              code_of(Fault::worker) == SHMEMX_ERROR_WORKER);
static_assert(LogLevel(SHMEMX_LOG_DEBUG) == LogLevel::debug &&
              LogLevel(SHMEMX_LOG_WARN) == LogLevel::warn &&
              LogLevel(SHMEMX_LOG_FATAL) == LogLevel::fatal);

ErrorHandler handler_from(shmemx_error_handler_t handler, void* context) {
    if (handler == nullptr) return {};
    return [=](const World* world, Fault fault, const std::string& sentence) {
        handler(handle_of(world), code_of(fault), sentence.c_str(), context);
    };
}

ErrorHandler deferring_handler() { return handler_from(keep_error, nullptr); }

void set_error_handler(shmemx_error_handler_t handler, void* context) noexcept {
    World* const world = current_world();
    SharedErrorHandler& place =
        world != nullptr ? world->error_handler() : Process::get().error_handler();
    place.set(handler_from(handler, context));
}

void defer_errors() noexcept { set_error_handler(keep_error, nullptr); }

const void* error_counter() noexcept { return &untaken_errors; }

int take_error() noexcept {
    if (own_untaken_error != SHMEMX_SUCCESS) --std::atomic_ref(untaken_errors);
    return std::exchange(own_untaken_error, SHMEMX_SUCCESS);
}

void set_interrupt_check(shmemx_interrupt_check_t check, void* context) noexcept {
    Deadline::set_check({check, context});
}

void name_call_site(const char* place) noexcept {
    if (place != nullptr) long_waits::name_call_site(place);
}

int set_log_level(Routine routine, int level) noexcept {
    return by_value(routine, [&] {
        if (level < SHMEMX_LOG_DEBUG || level > SHMEMX_LOG_FATAL) {
            fail(Fault::misuse, "level ", level, " is none of the SHMEMX_LOG_ constants");
        }
        isomem::set_log_level(LogLevel(level));
    });
}

void set_logger(shmemx_logger_t logger, void* context) noexcept {
    if (logger == nullptr) return isomem::set_logger({});
    isomem::set_logger([=](LogLevel level, const std::string& sentence) {
        logger(static_cast<int>(level), sentence.c_str(), context);
    });
}

}  // namespace isomem::capi
