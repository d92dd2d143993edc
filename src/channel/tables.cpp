#include "channel/tables.hpp"

#include "channel/hub.hpp"

namespace isomem::channel {
namespace {

template <typename Entry>
int append(std::vector<Entry>& table, Entry entry) {
    if (table.size() == device::detail::most_semaphores)
        fail(Fault::misuse, "a service's table is full at ", table.size(), "; use another service");
    table.push_back(std::move(entry));
    return static_cast<int>(table.size() - 1);
}

template <typename Entry>
Entry& entry_at(std::vector<Entry>& table, int id, const char* kind) {
    if (static_cast<std::size_t>(id) >= table.size()) {
        fail(Fault::misuse, "the service has no ", kind, " ", id, ", since ", table.size(),
             " have been added; use the number that adding it gave");
    }
    return table[static_cast<std::size_t>(id)];
}

/// One side of a put.
struct End {
    const char* name;
    const Memory& memory;
    std::uint64_t offset;
    std::uint64_t pitch;
    int owner;
};

/// Gives the pitch.
std::ptrdiff_t check_end(const End& end, const Trigger& trigger) {
    const Memory& memory = end.memory;
    if (memory.pe != end.owner) {
        fail(Fault::misuse, "the ", end.name, " is memory of PE ", memory.pe, ", not of PE ",
             end.owner, "; a put goes from this PE to the semaphore's peer");
    }
    memory.require_open();
    const bool has_rows = trigger.height > 1;
    const std::uint64_t pitch = end.pitch != 0 && has_rows ? end.pitch : trigger.width;
    if (pitch < trigger.width) {
        fail(Fault::misuse, "the ", end.name, "'s pitch of ", pitch,
             " bytes is less than the width of ", trigger.width,
             "; a pitch is the distance from one row's start to the next");
    }
    if (end.offset > memory.size ||
        extent_of(trigger.width, trigger.height, pitch) > memory.size - end.offset) {
        fail(Fault::misuse,
             has_rows
                 ? text(trigger.height, " rows of ", trigger.width, " bytes, ", pitch, " apart,")
                 : text(trigger.width, " bytes"),
             " at offset ", end.offset, " leave the ", end.name, " of ", memory.size,
             " bytes; check the offset and the size");
    }
    return static_cast<std::ptrdiff_t>(pitch);
}

}  // namespace

int Tables::add(std::shared_ptr<Memory> memory) {
    memory->require_open();
    const std::lock_guard lock(mutex_);
    return append(memories_, std::move(memory));
}

int Tables::add(std::shared_ptr<Semaphore> semaphore) {
    const std::lock_guard lock(mutex_);
    return append(semaphores_, Row{std::move(semaphore)});
}

void Tables::set_pitches(int semaphore, std::uint64_t dest, std::uint64_t source) {
    const std::lock_guard lock(mutex_);
    Row& row = entry_at(semaphores_, semaphore, "semaphore");
    row.dest_pitch = dest;
    row.source_pitch = source;
}

std::shared_ptr<Semaphore> Tables::semaphore(int id) {
    const std::lock_guard lock(mutex_);
    return entry_at(semaphores_, id, "semaphore").semaphore;
}

Job Tables::resolve(const Trigger& trigger) {
    const std::lock_guard lock(mutex_);
    const Row& row = entry_at(semaphores_, trigger.semaphore, "semaphore");
    Job job{row.semaphore.get(), trigger.steps};
    if ((job.steps & device::detail::put_step) == 0) return job;

    job.dest = entry_at(memories_, static_cast<int>(trigger.dest), "memory").get();
    job.source = entry_at(memories_, static_cast<int>(trigger.source), "memory").get();
    job.dest_offset = trigger.dest_offset;
    job.source_offset = trigger.source_offset;
    const auto either = [](std::uint64_t own, std::uint64_t usual) {
        return own != 0 ? own : usual;
    };
    const End dest{"destination", *job.dest, job.dest_offset,
                   either(trigger.dest_pitch, row.dest_pitch), job.semaphore->pe()};
    const End source{"source", *job.source, job.source_offset,
                     either(trigger.source_pitch, row.source_pitch),
                     job.semaphore->hub().runtime.rank};
    job.blocks = {trigger.width, trigger.height, check_end(dest, trigger),
                  check_end(source, trigger)};
    if (!job.dest->is_writable) fail(Fault::misuse, "the destination is read-only");

    const auto width = static_cast<std::ptrdiff_t>(trigger.width);
    if (job.blocks.dest_stride == width && job.blocks.source_stride == width) {
        const std::ptrdiff_t all = width * trigger.height;
        job.blocks = {static_cast<std::size_t>(all), 1, all, all};
    }
    return job;
}

}  // namespace isomem::channel
