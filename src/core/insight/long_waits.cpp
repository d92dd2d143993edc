#include "core/insight/long_waits.hpp"

#include <mutex>

#include "base/this_call.hpp"
#include "core/team.hpp"

namespace isomem::long_waits {
namespace {

constinit thread_local WaitSlot* own_slot = nullptr;

std::int64_t in_milliseconds(Clock::time_point time) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(time.time_since_epoch()).count();
}

template <std::size_t size>
void fill_in(std::array<char, size>& field, std::string_view words) {
    field = {};
    words.copy(field.data(), size - 1);
}

WaitRecord begin_record(int pe, Clock::duration waited) {
    WaitRecord record{};
    record.pe = pe;
    record.milliseconds = in_milliseconds(Clock::now() - waited);
    fill_in(record.routine, this_call.routine);
    record.site = CallSite::find();
    if (const Team* const team = this_call.team) {
        record.team = team->collective_channel();
        record.start = team->pes().start;
        record.stride = team->pes().stride;
        record.size = team->size();
        record.is_among_node = team->pes().among != nullptr ? 1 : 0;
        fill_in(record.team_name, team->name());
    }
    return record;
}

}  // namespace

void show(WaitSlots& slots, int pe, const Awaited& awaited, Clock::duration waited) {
    std::optional<WaitRecord> fresh;
    if (own_slot == nullptr) {
        auto* const free = std::ranges::find_if(
            slots, [](WaitSlot& each) { return !each.is_taken.exchange(true); });
        if (free == slots.end()) return;
        own_slot = free;
        fresh = begin_record(pe, waited);
    }
    const bool names_a_pe = awaited.pe >= 0 && this_call.team == nullptr;
    const std::string subject = awaited.subject ? awaited.subject()
                                : names_a_pe    ? text("PE ", awaited.pe)
                                                : "";
    const std::lock_guard lock(own_slot->lock);
    WaitRecord& record = own_slot->record;
    if (fresh) record = *fresh;
    record.behind = awaited.subject ? awaited.pe : -1;
    fill_in(record.subject, subject);
    own_slot->is_shown = true;
}

void withdraw() noexcept {
    WaitSlot* const slot = std::exchange(own_slot, nullptr);
    if (slot == nullptr) return;
    const std::lock_guard lock(slot->lock);
    slot->is_shown = false;
    slot->is_taken = false;
}

void name_call_site(std::string_view place) {
    if (own_slot == nullptr) return;
    const std::lock_guard lock(own_slot->lock);
    own_slot->record.site = CallSite::named(place);
}

std::vector<WaitRecord> of_node(const Nodes& nodes, const Routes& routes) {
    using namespace std::chrono_literals;
    std::vector<WaitRecord> records;
    for (const int pe : nodes.local_pes()) {
        for (WaitSlot& slot : routes.control_of(pe).presence.waits) {
            if (!slot.is_taken) continue;
            // Its owner may have been stopped while it wrote.
            std::unique_lock lock(slot.lock, std::defer_lock);
            for (int tries = 0; !lock.try_lock() && tries < 50; ++tries)
                std::this_thread::sleep_for(1ms);
            if (!lock || !slot.is_shown) continue;
            WaitRecord& record = records.emplace_back(slot.record);
            record.milliseconds = in_milliseconds(Clock::now()) - record.milliseconds;
        }
    }
    return records;
}

}  // namespace isomem::long_waits
