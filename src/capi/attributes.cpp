#include "capi/attributes.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/arguments.hpp"
#include "capi/boundary.hpp"
#include "capi/reports.hpp"

namespace isomem::capi {
namespace {

/// Zero comes back for no limit.
Clock::duration timeout_from(double seconds, const char* name, Clock::duration fallback) {
    return seconds == 0 ? fallback : span_of_timeout(seconds, name).value_or(Clock::duration{});
}

std::optional<Transports> transports_from(unsigned mask) {
    constexpr unsigned all = SHMEMX_TRANSPORT_SHM | SHMEMX_TRANSPORT_TCP | SHMEMX_TRANSPORT_VERBS;
    if ((mask & ~all) != 0) {
        fail(Fault::misuse, "transports is ", mask,
             ", which is not made of SHMEMX_TRANSPORT_ bits");
    }
    if (mask == 0) return std::nullopt;
    return Transports{.shm = (mask & SHMEMX_TRANSPORT_SHM) != 0,
                      .tcp = (mask & SHMEMX_TRANSPORT_TCP) != 0,
                      .verbs = (mask & SHMEMX_TRANSPORT_VERBS) != 0};
}

std::string_view or_empty(const char* words) { return words != nullptr ? words : ""; }

std::span<const char> bytes_or_text(const char* data, std::size_t size) {
    return {data, size != 0 ? size : or_empty(data).size()};
}

TlsSettings tls_from(const shmemx_tls_t& tls) {
    require_known_size<88>(tls, "tls", "SHMEMX_TLS_INITIALIZER");
    require_buffer(tls.key, tls.key_size, "tls.key");
    require_buffer(tls.password, tls.password_size, "tls.password");
    TlsSettings settings{or_empty(tls.authorities),
                         or_empty(tls.certificate),
                         {},
                         or_empty(tls.key_file),
                         bytes_or_text(static_cast<const char*>(tls.key), tls.key_size),
                         bytes_or_text(tls.password, tls.password_size),
                         {}};
    if (tls.revocations != nullptr) settings.revocations = tls.revocations;
    if (tls.decipher == nullptr) return settings;
    settings.decipher = [&tls](std::span<const char> password, std::span<char> plain) {
        std::size_t size = plain.size();
        const int status = tls.decipher(password.data(), password.size(), plain.data(), &size,
                                        tls.decipher_context);
        return status == 0 && size <= plain.size() ? std::optional(size) : std::nullopt;
    };
    return settings;
}

decltype(Meeting::way) way_from(unsigned flags, const shmemx_init_attr_t& attr) {
    switch (flags) {
        case SHMEMX_INIT_WITH_UNIQUEID: return std::bit_cast<UniqueId>(attr.uniqueid);
        case SHMEMX_INIT_WITH_ADDRESS:
            if (attr.address == nullptr)
                fail(Fault::misuse, "address is NULL; give tcp://host:port");
            return Meeting::AtAddress{attr.address, attr.socket > 0 ? attr.socket : -1};
        case SHMEMX_INIT_WITH_ALLGATHER:
            if (attr.allgather == nullptr)
                fail(Fault::misuse, "allgather is NULL; give a function");
            return [&attr](std::span<const std::byte> own, std::span<std::byte> all) {
                const int status =
                    attr.allgather(own.data(), all.data(), own.size(), attr.allgather_context);
                if (status != 0) fail(Fault::system, "the allgather function returned ", status);
            };
        default:
            fail(Fault::misuse, "flags is ", flags,
                 "; give one of the SHMEMX_INIT_WITH_ constants");
    }
}

}  // namespace

void require_thread_level(int level) {
    if (level < SHMEM_THREAD_SINGLE || level > SHMEM_THREAD_MULTIPLE) {
        fail(Fault::misuse, "thread level ", level, " is none of the SHMEM_THREAD_ constants");
    }
}

void require_initialized(const shmemx_init_attr_t* attr) {
    if (attr == nullptr)
        fail(Fault::misuse, "attr is NULL; give one begun as SHMEMX_INIT_ATTR_INITIALIZER");
    require_known_size<376>(*attr, "attr", "SHMEMX_INIT_ATTR_INITIALIZER");
}

StartRequest request_from(unsigned flags, const shmemx_init_attr_t* attr) {
    if (flags == SHMEMX_INIT_WITH_LAUNCHER && attr == nullptr) return {};
    require_initialized(attr);
    require_thread_level(attr->thread_level);
    StartRequest request{
        .transports = transports_from(attr->transports),
        .error_handler = handler_from(attr->error_handler, attr->error_context),
        .launcher_timeout = default_rendezvous_timeout,
        .heap_timeout = timeout_from(attr->heap_timeout, "heap_timeout", std::chrono::seconds(120)),
        .control_timeout = timeout_from(attr->control_timeout, "control_timeout", {})};
    if (attr->heap_size != 0) request.heap_cap = attr->heap_size;
    if (attr->device_heap_size != 0) request.device_heap_cap = attr->device_heap_size;
    if (attr->rendezvous_timeout != 0)
        request.rendezvous_timeout =
            timeout_from(attr->rendezvous_timeout, "rendezvous_timeout", {});
    if (flags == SHMEMX_INIT_WITH_LAUNCHER) {
        if (attr->tls != nullptr)
            fail(Fault::misuse,
                 "a launcher's job cannot meet by TLS; choose another way, or leave tls NULL");
        if (attr->size > 0)
            fail(Fault::misuse, "size is ", attr->size,
                 ", but flags leaves that to the launcher; give the SHMEMX_INIT_WITH_ constant for "
                 "how the PEs meet");
        return request;
    }
    request.meeting = Meeting{way_from(flags, *attr), attr->rank, attr->size, attr->heap_size};
    if (attr->tls != nullptr) request.meeting->tls = tls_from(*attr->tls);
    return request;
}

void call_off_all_gather(unsigned flags, const shmemx_init_attr_t* attr) noexcept {
    if (flags != SHMEMX_INIT_WITH_ALLGATHER || attr == nullptr) return;
    if (attr->struct_size < sizeof *attr || attr->struct_size >= implausible_size) return;
    try {
        const Error cause = exception_being_handled();
        call_off(std::get<Meeting::AllGather>(way_from(flags, *attr)), attr->rank, attr->size,
                 cause);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the first failure is the one to report
    }
}

}  // namespace isomem::capi
