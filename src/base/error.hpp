// The one exception that the library throws. It stops at capi/, which adds the routine and the PE.
#pragma once

#include <cerrno>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#include "base/text.hpp"

namespace isomem {

enum class Fault {
    misuse,       ///< the program broke a rule, and nothing has happened yet
    mismatch,     ///< the PEs disagree about a collective call
    setting,      ///< an environment variable or an option cannot be read
    exhausted,    ///< a limit was reached
    system,       ///< the operating system refused
    broken,       ///< another PE failed or was lost
    timeout,      ///< a deadline passed
    denied,       ///< a key, certificate, password or id was not accepted
    interrupted,  ///< the program ended a wait
    worker,       ///< a session's worker failed or died
};

/// Its sentence gives the offending value and, where there is one, the cure.
class Error : public std::runtime_error {
public:
    Error(Fault fault, const std::string& sentence) : std::runtime_error(sentence), fault_(fault) {}
    [[nodiscard]] Fault fault() const noexcept { return fault_; }

private:
    Fault fault_;
};

/// Takes its parts by value, so that the caller's fast path need not keep them in memory.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Fault fault, Parts... parts) {
    throw Error(fault, text(parts...));
}

/// Fails with errno's explanation after the parts, which say what was being tried.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail_with_errno(Parts... parts) {
    const int code = errno;
    throw Error(Fault::system, text(parts..., ": ", std::generic_category().message(code)));
}

[[gnu::cold]] inline Error exception_being_handled() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {Fault::exhausted, "out of memory"};
    } catch (const std::exception& error) {
        return {Fault::system, error.what()};
    }
}

}  // namespace isomem
