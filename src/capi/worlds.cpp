#include "capi/worlds.hpp"

#include <bit>
#include <cmath>

#include "base/arguments.hpp"
#include "base/held.hpp"
#include "capi/attributes.hpp"
#include "capi/memory.hpp"
#include "capi/sessions.hpp"
#include "core/device/host_copy.hpp"

namespace isomem::capi {
namespace {

shmemx_world_t handle_of(WorldId id) {
    return reinterpret_cast<shmemx_world_t>(id);  // NOLINT(performance-no-int-to-ptr)
}

WorldId id_of(shmemx_world_t world) { return reinterpret_cast<WorldId>(world); }

/// A start is reported under the rank that it asked for.
template <typename Start>
int start_by_value(Routine routine, unsigned flags, const shmemx_init_attr_t* attr,
                   Start start) noexcept {
    std::optional<int> rank;
    bool has_reached_meeting = false;
    try {
        StartRequest request = request_from(flags, attr);
        if (request.meeting) {
            rank = request.meeting->rank;
            request.meeting->has_begun = &has_reached_meeting;
        }
        start(request);
        return SHMEMX_SUCCESS;
    } catch (...) {
        if (!has_reached_meeting) call_off_all_gather(flags, attr);
        return explain_failure(routine, rank);
    }
}

}  // namespace

shmemx_world_t handle_of(const World* world) noexcept {
    return handle_of(Process::get().worlds().id_of(world));
}

int init_attr(Routine routine, unsigned flags, const shmemx_init_attr_t* attr) noexcept {
    return start_by_value(routine, flags, attr,
                          [](const StartRequest& request) { Process::get().init_with(request); });
}

int get_uniqueid(Routine routine, shmemx_uniqueid_t* id) noexcept {
    return by_value(routine, [&] {
        require_pointer(id, "the place for the id");
        *id = std::bit_cast<shmemx_uniqueid_t>(
            make_unique_id(Settings::from_environment().net_interfaces));
    });
}

int set_uniqueid_arguments(Routine routine, int rank, int size, const shmemx_uniqueid_t* id,
                           shmemx_init_attr_t* attr) noexcept {
    return by_value(routine, [&] {
        require_pointer(id, "the id");
        require_initialized(attr);
        attr->rank = rank;
        attr->size = size;
        attr->uniqueid = *id;
    });
}

int init_status() noexcept {
    Process& process = Process::get();
    // In this order, a start that completes in between does not look like none.
    const bool is_starting = process.has_unfinished_world();
    if (const auto is_broken = process.worlds().is_current_broken()) {
        return *is_broken ? SHMEMX_STATUS_BROKEN : SHMEMX_STATUS_READY;
    }
    return is_starting ? SHMEMX_STATUS_HEAP_CREATED : SHMEMX_STATUS_NOT_STARTED;
}

int world_create(Routine routine, unsigned flags, const shmemx_init_attr_t* attr,
                 shmemx_world_t* world) noexcept {
    if (world != nullptr) *world = SHMEMX_WORLD_NONE;
    return start_by_value(routine, flags, attr, [&](const StartRequest& request) {
        require_pointer(world, "the place for the new world");
        *world = handle_of(Process::get().create(request));
    });
}

int world_set_current(Routine routine, shmemx_world_t world) noexcept {
    return by_value(routine, [&] { Process::get().worlds().choose(id_of(world)); });
}

int world_finalize(Routine routine, shmemx_world_t world) noexcept {
    int code = SHMEMX_SUCCESS;
    const int refusal = by_value(routine, [&] {
        Process& process = Process::get();
        World& ending = process.worlds().find(id_of(world));
        close_sessions(routine, &ending, INFINITY);
        process.end(ending, [&](World& failed) {
            code = report_failure(routine, Scope::collective, &failed);
        });
    });
    return refusal != SHMEMX_SUCCESS ? refusal : code;
}

int heap_hold(Routine routine, const void* start, std::size_t size) noexcept {
    return by_value(routine, [&] {
        World* const world = current_world();
        held::add(start, size, world != nullptr && is_opaque(world->runtime(), start));
    });
}

int heap_release(Routine routine, const void* start, std::size_t size) noexcept {
    return by_value(routine, [&] { held::remove(start, size); });
}

Heap::Usage heap_usage(Routine routine, int kind) noexcept {
    return guarded(routine, [&](World& world) {
        const Heap* const heap = is_device_heap(kind) ? world.devices().open_heap() : &world.heap();
        return heap != nullptr ? heap->usage() : Heap::Usage{};
    });
}

}  // namespace isomem::capi
