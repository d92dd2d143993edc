#include "world/trace.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/bytes.hpp"
#include "base/log.hpp"
#include "collective/collectives.hpp"
#include "net/address.hpp"
#include "world/parcels.hpp"

namespace isomem {
namespace {

constexpr std::size_t trace_piece = 256 * kib;

/// That of the character with which the bytes begin, or 0 if they are no UTF-8.
std::size_t character_length(std::string_view bytes) {
    const auto at = [&](std::size_t index) { return static_cast<unsigned char>(bytes[index]); };
    const auto length = static_cast<std::size_t>(std::countl_one(at(0)));
    if (length == 0) return 1;
    if (length == 1 || length > 4 || length > bytes.size()) return 0;
    std::uint32_t code = at(0) & (0x7fU >> length);
    for (std::size_t index = 1; index < length; ++index) {
        if (at(index) >> 6 != 2) return 0;
        code = code << 6 | (at(index) & 0x3fU);
    }
    constexpr std::array<std::uint32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
    return code >= least.at(length) && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

std::string json_string(std::string_view words) {
    std::string written = "\"";
    while (!words.empty()) {
        const std::size_t length = character_length(words);
        const auto first = static_cast<unsigned char>(words.front());
        if (length == 0) {
            written += "\\ufffd";
        } else if (first < 0x20 || first == '"' || first == '\\') {
            written += "\\u00" + to_hex(raw_bytes(first));
        } else {
            written += words.substr(0, length);
        }
        words.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return written + "\"";
}

std::string in_microseconds(Clock::duration span) {
    const auto nanoseconds = std::max<std::int64_t>(std::chrono::nanoseconds(span).count(), 0);
    return text(nanoseconds / 1000, ".", text(1000 + nanoseconds % 1000).substr(1));
}

/// Gives `take` this PE's entries in pieces. Each entry begins with a comma.
template <typename Take>
void format_entries(int pe, const Recorder::Findings& own, Clock::time_point zero, Take take) {
    const auto head = [pe](const char* phase, std::size_t track, std::string_view name) {
        return text(",\n{\"ph\":\"", phase, R"(","pid":)", pe + 1, ",\"tid\":",
                    // Perfetto wants thread ids that are unique in the whole trace.
                    (std::int64_t{pe} + 1) * 4096 + static_cast<std::int64_t>(track),
                    ",\"name\":", json_string(name));
    };
    const auto naming = [&](const char* what, std::size_t track, std::string_view name) {
        return text(head("M", track, what), R"(,"args":{"name":)", json_string(name), "}}");
    };
    std::string entries = naming("process_name", 0, text("PE ", pe, " on ", net::host_name()));
    for (std::size_t track = 0; track < own.tracks.size(); ++track)
        entries += naming("thread_name", track, own.tracks[track]);
    for (const Recorder::Event& event : own.events) {
        entries += text(
            head("X", event.track, event.routine), ",\"ts\":", in_microseconds(event.start - zero),
            ",\"dur\":", in_microseconds(event.time), R"(,"args":{"bytes":)", event.bytes);
        if (event.pe >= 0) entries += text(",\"pe\":", event.pe);
        if (event.team != 0) entries += ",\"team\":" + json_string(own.team_names[event.team]);
        if (event.waited.count() != 0) entries += ",\"waited_us\":" + in_microseconds(event.waited);
        entries += "}}";
        if (entries.size() >= trace_piece) take(std::exchange(entries, {}));
    }
    if (!entries.empty()) take(entries);
}

/// By this PE's clock, when the first PE began. Clocks of other hosts are set by the end of a
/// barrier, and so are off by about a message's time.
Clock::time_point common_start(Team& world, const Bootstrap& bootstrap, Clock::time_point start) {
    collective::step(world, {});
    const Clock::time_point own = Clock::now();
    Clock::time_point first = own;
    collective::broadcast(world, &first, &first, sizeof first, 0, collective::RootDest::untouched);
    const Clock::duration ahead =
        bootstrap.host_of(world.me()) != bootstrap.host_of(0) ? own - first : Clock::duration();
    const std::int64_t earliest =
        collective::least(world, (start - ahead).time_since_epoch().count());
    return Clock::time_point(Clock::duration(earliest)) + ahead;
}

}  // namespace

int number_world(std::uint64_t name) {
    static std::mutex mutex;
    static auto& numbers = *new std::map<std::uint64_t, int>;
    const std::lock_guard lock(mutex);
    return numbers.try_emplace(name, static_cast<int>(numbers.size()) + 1).first->second;
}

TraceFile::TraceFile(const std::string& path, int world_number) : path_(path) {
    if (std::filesystem::path whole(path); world_number > 1) {
        path_ = whole.replace_filename(
            text(whole.stem().string(), "-", world_number, whole.extension().string()));
    }
    const int number = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (number < 0) {
        fail(Fault::setting, "cannot write the trace to ", Quoted{path_}, ": ",
             std::generic_category().message(errno), "; give ISOMEM_TRACE another file");
    }
    file_ = Descriptor::checked(number, "open the trace");
}

void TraceFile::append(std::string_view more) {
    if (!file_ || write_all(file_.get(), more)) return;
    log(LogLevel::error, text("the trace in ", Quoted{path_},
                              " is incomplete: ", std::generic_category().message(errno)));
    file_ = {};
}

void TraceFile::write(Team& world, const Bootstrap& bootstrap, const Recorder::Findings& own,
                      Clock::time_point start) {
    const Clock::time_point zero = common_start(world, bootstrap, start);
    std::uint64_t dropped = own.dropped;
    collective::reduce(world, {&dropped, &dropped, 1, Element::uint64, ReduceOp::sum});
    if (world.me() != 0) {
        format_entries(world.me(), own, zero, [&](const std::string& piece) {
            send_parcel(world, std::as_bytes(std::span(piece)));
        });
        return send_parcel(world, {});
    }
    append(text(R"({"displayTimeUnit":"ns","otherData":{"calls_left_out":)", dropped,
                "},\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_sort_index\","
                "\"args\":{\"sort_index\":0}}"));
    format_entries(0, own, zero, [&](const std::string& piece) { append(piece); });
    for (int pe = 1; pe < world.size(); ++pe) {
        for (std::vector<char> piece; !(piece = receive_parcel<char>(world, pe)).empty();)
            append({piece.data(), piece.size()});
    }
    append("\n]}\n");
    if (dropped == 0) return;
    log(LogLevel::warn,
        text("the trace leaves out ", dropped, " calls; of each PE it has the first ",
             Recorder::most_events / 2, " and as many of the last"));
}

}  // namespace isomem
