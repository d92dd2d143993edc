// Which held operations the TCP transport sends early.
#include <string_view>

#include "transport/tcp/habit.hpp"
#include "unit.hpp"

namespace isomem::unit {
namespace {

/// Plays waits (w), holds (h), updates sent at once (s) and ticks (.), and gives them back with
/// each hastened hold as H.
std::string hastened_in(std::string_view events) {
    tcp::Habit habit;
    std::string played(events);
    bool holds_any = false;
    for (char& event : played) {
        if (event == 's') habit.note_sent();
        if (event == 'w') habit.note_wait();
        if (event == '.') habit.note_tick(holds_any);
        holds_any = event == 'h';
        if (holds_any && habit.note_hold()) event = 'H';
    }
    return played;
}

UNIT_TEST(tcp_hastens_the_hold_that_was_left_before) {
    assert_string_equal(hastened_in("wh.wh..wh.").c_str(), "wh.wH..wH.");
    assert_string_equal(hastened_in("whwh.whwh.whwh.").c_str(), "whwh.whwH.whwH.");
    assert_string_equal(hastened_in("whhh.wh.whh.").c_str(), "whhh.wH.wHh.");
    assert_string_equal(hastened_in("whwhwh.wh.wh.").c_str(), "whwhwh.wh.wH.");
    assert_string_equal(hastened_in("swh.hwh..swh..swh.").c_str(), "swh.hwH..swH..swH.");
}

UNIT_TEST(tcp_hastens_nothing_that_the_program_sends_or_streams) {
    assert_string_equal(hastened_in("whwhw.whwhw.").c_str(), "whwhw.whwhw.");
    assert_string_equal(hastened_in("wh.h.h.h.").c_str(), "wh.h.h.h.");
    assert_string_equal(hastened_in("wh.whw.whw.").c_str(), "wh.wHw.whw.");
}

}  // namespace
}  // namespace isomem::unit
