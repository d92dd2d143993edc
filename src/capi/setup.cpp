#include "capi/setup.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>

#include "capi/attributes.hpp"
#include "capi/sessions.hpp"
#include "world/process.hpp"

namespace isomem::capi {
namespace {

void set_if_given(int* result, int value) {
    if (result != nullptr) *result = value;
}

std::optional<Remote> locate(shmem_team_t handle, const void* address, int pe) {
    World* const world = world_of(handle);
    const Team* const team = world != nullptr ? find_team(*world, handle) : nullptr;
    if (team == nullptr || !team->pes().has_member(pe)) return std::nullopt;
    auto place = team->runtime().routes.find(address, 1, Access::read);
    if (const DeviceWindow* const heap = team->runtime().device_heap();
        heap != nullptr && heap->covers(heap->offset_of(address), 1)) {
        place = {device_region, heap->offset_of(address)};
    }
    return place ? std::optional(Remote{team->pes().pe_of(pe), *place}) : std::nullopt;
}

}  // namespace

void init(Routine routine) noexcept {
    try {
        Process::get().init();
    } catch (...) {
        report_failure(routine, Scope::collective, nullptr);
    }
}

int init_thread(Routine routine, int requested, int* provided) noexcept {
    try {
        require_thread_level(requested);
        Process::get().init();
        query_thread(provided);
        return 0;
    } catch (const Error& error) {
        if (error.fault() == Fault::exhausted || error.fault() == Fault::system ||
            error.fault() == Fault::timeout || error.fault() == Fault::denied ||
            error.fault() == Fault::interrupted) {
            return explain_failure(routine);
        }
        return report_failure(routine, Scope::collective, nullptr);
    } catch (...) {
        return report_failure(routine, Scope::collective, nullptr);
    }
}

void start_once(Routine routine, int /*ignored*/) noexcept {
    if (!Process::get().is_initialized()) init(routine);
}

void finalize(Routine routine) noexcept {
    if (const World* const world = current_world()) close_sessions(routine, world, INFINITY);
    try {
        Process::get().finalize(
            [&](World& world) { report_failure(routine, Scope::collective, &world); });
    } catch (...) {
        report_failure(routine, Scope::collective, nullptr);
    }
}

void global_exit(int status) {
    World* const world = current_world();
    if (world == nullptr) std::exit(status);
    world->runtime().sentinel.stop_job(status);
    world->bootstrap().leave();
}

void query_initialized(int* initialized) noexcept {
    set_if_given(initialized, Process::get().is_initialized() ? 1 : 0);
}

void query_thread(int* provided) noexcept { set_if_given(provided, SHMEM_THREAD_MULTIPLE); }

int pe_accessible(Routine routine, int pe) noexcept {
    if (current_world() == nullptr) return 0;
    return guarded(routine, [&](World& world) {
        const auto program_of = [&](int each) {
            return world.runtime().routes.transport_to(each).program_of(each);
        };
        return world.world_team().pes().has_member(pe) &&
                       program_of(pe) == program_of(world.runtime().rank)
                   ? 1
                   : 0;
    });
}

int addr_accessible(Routine routine, const void* address, int pe) noexcept {
    const auto remote = locate(SHMEM_TEAM_WORLD, address, pe);
    if (!remote || remote->place.region == device_region) return remote ? 1 : 0;
    return guarded(routine,
                   [&](World& world) { return world.runtime().routes.reaches(*remote) ? 1 : 0; });
}

void* team_ptr(shmem_team_t team, const void* address, int pe) noexcept {
    const auto remote = locate(team, address, pe);
    return remote ? world_of(team)->default_context().mapped(*remote) : nullptr;
}

void info_get_version(int* major, int* minor) noexcept {
    set_if_given(major, SHMEM_MAJOR_VERSION);
    set_if_given(minor, SHMEM_MINOR_VERSION);
}

void info_get_name(char* name) noexcept {
    if (name != nullptr) std::memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

}  // namespace isomem::capi
