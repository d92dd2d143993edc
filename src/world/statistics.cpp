#include "world/statistics.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/columns.hpp"
#include "base/descriptor.hpp"
#include "world/parcels.hpp"

namespace isomem {
namespace {

constexpr std::size_t most_pes_shown = 32;
constexpr std::size_t most_pairs_shown = 64;

struct RoutineRow {
    std::array<char, 96> name;
    Recorder::Totals totals;
};

struct PairRow {
    std::int64_t from;
    std::int64_t to;
    Recorder::Traffic traffic;

    [[nodiscard]] std::uint64_t volume() const {
        return traffic.written + traffic.read + 8 * traffic.atomics;
    }
};

struct PeRow {
    int pe;
    Recorder::Totals totals;
};

void add_to(Recorder::Totals& sum, const Recorder::Totals& more) {
    sum.calls += more.calls;
    sum.bytes += more.bytes;
    sum.time += more.time;
    sum.waited += more.waited;
}

/// Keeps those that come first by the key, and says how many have gone.
template <typename Row, typename Key>
std::size_t keep_greatest(std::vector<Row>& rows, std::size_t most, Key key) {
    std::ranges::stable_sort(rows, std::greater(), key);
    const std::size_t dropped = rows.size() - std::min(rows.size(), most);
    rows.resize(rows.size() - dropped);
    return dropped;
}

std::vector<std::string> cells_of(std::string name, const Recorder::Totals& totals) {
    return {std::move(name), text(totals.calls), text(totals.bytes), text(Seconds{totals.time}),
            text(Seconds{totals.waited})};
}

class Summary {
public:
    void add(int pe, const std::vector<RoutineRow>& routines, const std::vector<PairRow>& pairs) {
        PeRow& own = pes_.emplace_back(PeRow{pe, {}});
        for (const RoutineRow& each : routines) {
            add_to(routines_[std::string(text_in(each.name))], each.totals);
            add_to(own.totals, each.totals);
        }
        pairs_.insert(pairs_.end(), pairs.begin(), pairs.end());
        dropped_pairs_ += keep_greatest(pairs_, most_pairs_shown, &PairRow::volume);
    }

    std::string lines() { return text(by_routine(), "\n\n", by_pe(), by_pair(), "\n"); }

private:
    [[nodiscard]] std::string by_routine() const {
        std::vector<std::pair<std::string, Recorder::Totals>> rows(routines_.begin(),
                                                                   routines_.end());
        keep_greatest(rows, rows.size(), [](const auto& row) { return row.second.time; });
        Columns table({"Routine", ">Calls", ">Bytes", ">Time", ">Waiting"});
        for (const auto& [name, totals] : rows) table.add(cells_of(name, totals));
        return table.lines();
    }

    /// The PE that waits least is the one that the others wait for.
    std::string by_pe() {
        std::ranges::stable_sort(pes_, {}, [](const PeRow& row) { return row.totals.waited; });
        const std::size_t dropped = pes_.size() - std::min(pes_.size(), most_pes_shown);
        const auto middle = pes_.begin() + static_cast<std::ptrdiff_t>((pes_.size() - dropped) / 2);
        pes_.erase(middle, middle + static_cast<std::ptrdiff_t>(dropped));
        std::ranges::sort(pes_, {}, &PeRow::pe);
        Columns table({"PE", ">Calls", ">Bytes", ">Time", ">Waiting"});
        for (const PeRow& row : pes_) table.add(cells_of(text(row.pe), row.totals));
        return text(table.lines(),
                    dropped != 0 ? text("\n  and ", dropped, " PEs whose waits lie between") : "");
    }

    std::string by_pair() {
        if (pairs_.empty()) return "";
        std::ranges::sort(pairs_, {},
                          [](const PairRow& row) { return std::pair(row.from, row.to); });
        Columns table({"PE", "Peer", ">Bytes sent", ">Bytes read", ">Atomics"});
        for (const auto& [from, to, traffic] : pairs_) {
            table.add({text(from), text(to), text(traffic.written), text(traffic.read),
                       text(traffic.atomics)});
        }
        return text(
            "\n\n", table.lines(),
            dropped_pairs_ != 0 ? text("\n  and ", dropped_pairs_, " pairs with less") : "");
    }

    std::map<std::string, Recorder::Totals> routines_;
    std::vector<PeRow> pes_;
    std::vector<PairRow> pairs_;
    std::size_t dropped_pairs_ = 0;
};

}  // namespace

void print_statistics(Team& world, const Recorder::Findings& own, Clock::duration age) {
    std::vector<RoutineRow> routines;
    for (const auto& [key, totals] : own.routines) {
        RoutineRow& row = routines.emplace_back(RoutineRow{{}, totals});
        text(key.first, key.second ? " (run by a stream)" : "")
            .copy(row.name.data(), row.name.size());
    }
    std::vector<PairRow> pairs;
    for (const auto& [pe, traffic] : own.traffic) pairs.push_back({world.me(), pe, traffic});
    if (world.me() != 0) {
        send_parcel(world, std::as_bytes(std::span(routines)));
        return send_parcel(world, std::as_bytes(std::span(pairs)));
    }
    Summary summary;
    summary.add(0, routines, pairs);
    for (int pe = 1; pe < world.size(); ++pe) {
        routines = receive_parcel<RoutineRow>(world, pe);
        summary.add(pe, routines, receive_parcel<PairRow>(world, pe));
    }
    write_all(STDERR_FILENO,
              text("isomem: statistics of ", world.size(), world.size() == 1 ? " PE" : " PEs",
                   " over ", Seconds{age}, ", as sums:\n", summary.lines()));
}

}  // namespace isomem
