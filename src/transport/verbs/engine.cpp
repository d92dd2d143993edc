#include "transport/verbs/engine.hpp"

#include "base/helper_thread.hpp"

namespace isomem::verbs {
namespace {

using namespace std::chrono_literals;

/// While a thread polls there are no ticks, so now and then it sees to the lanes of the others.
constexpr unsigned polls_per_round = 256;

}  // namespace

Engine::Engine(const Station& station, const Exposure& exposure,
               std::function<bool(int)> is_same_program)
    : station_(station),
      is_same_program_(std::move(is_same_program)),
      lanes_{std::make_unique<Lane>(station, 0)},
      server_(station, exposure),
      duty_(station.device.completion_events(), calls_.descriptor()) {
    calls_.add(knock_.descriptor(), EPOLLIN, nullptr);
    calls_.add(station.device.device_events(), EPOLLIN, nullptr);
    spare_lanes_.reserve(most_lanes);
}

Engine::~Engine() { stop(); }

void Engine::start() {
    arm_all();
    thread_ = start_helper("verbs", [this] { run(); });
}

void Engine::stop() noexcept {
    is_stopping_ = true;
    {
        const std::lock_guard lock(mutex_);
        duty_.wake();
    }
    if (thread_.joinable()) thread_.join();
}

template <typename Action>
void Engine::guarded(Action action) {
    try {
        action();
    } catch (const std::exception&) {
        station_.on_loss(exception_being_handled());
    }
}

void Engine::note(bool has_moved) {
    if (!has_moved) return;
    traffic_.fetch_add(1, std::memory_order_relaxed);
    station_.arrivals.ring();
}

std::shared_ptr<Lane> Engine::lend_lane() {
    const std::lock_guard lock(lending_);
    if (spare_lanes_.empty()) {
        const std::size_t number = lane_count_;
        if (number == most_lanes) return nullptr;
        lanes_[number] = std::make_unique<Lane>(station_, static_cast<std::uint32_t>(number));
        lane_count_ = number + 1;
        lanes_[number]->arm_and_poll();
        spare_lanes_.push_back(lanes_[number].get());
    }
    Lane* const lane = spare_lanes_.back();
    spare_lanes_.pop_back();
    return {lane, [this](Lane* returned) {
                const std::lock_guard relock(lending_);
                spare_lanes_.push_back(returned);
            }};
}

void Engine::hear(int pe, const Greeting& greeting) {
    const std::lock_guard lock(hearing_);
    greetings_.emplace_back(pe, greeting).second.host.back() = 0;
    knock_.start(0ns);
}

void Engine::shut_out(int pe) noexcept {
    const std::lock_guard lock(mutex_);
    server_.shut_out(pe);
}

void Engine::poll_own_lanes() {
    const std::thread::id self = std::this_thread::get_id();
    for (const auto& lane : lanes().subspan(1)) {
        if (lane->was_last_used_by(self)) note(lane->try_poll());
    }
}

void Engine::flush() {
    note(shared_lane().try_poll());
    poll_own_lanes();
}

void Engine::progress() {
    poll_own_lanes();
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return;
    duty_.begin_poll();
    guarded([&] { note(server_.poll()); });
    for (const auto& lane : ++polls_ % polls_per_round == 0 ? lanes() : lanes().first(1)) {
        note(lane->try_poll());
    }
    duty_.end_poll();
}

void Engine::rest() {
    const std::lock_guard lock(mutex_);
    duty_.take_over();
    arm_all();
}

void Engine::arm_server() {
    guarded([&] {
        server_.completions().arm();
        note(server_.poll());
    });
}

void Engine::arm_all() {
    arm_server();
    for (const auto& lane : lanes()) note(lane->arm_and_poll());
}

void Engine::run() {
    prefer_short_turns();
    while (!is_stopping_) {
        const Duty::Causes causes = duty_.sleep(-1ms);
        if (causes.calls) take_calls();
        if (!causes.links && !causes.tick) continue;
        mutex_.give_way();
        const std::lock_guard lock(mutex_);
        if (is_stopping_) return;
        if (causes.tick) duty_.tick();
        take_event();
        if (causes.tick) arm_all();
    }
}

// Only one: under a flood there is always another, and greetings and the lock must get their turns.
void Engine::take_event() {
    void* const fired = station_.device.take_completion_event();
    if (fired == nullptr) return;
    static_cast<CompletionQueue*>(fired)->note_event();
    if (fired == &server_.completions()) return arm_server();
    for (const auto& lane : lanes()) {
        if (fired != &lane->completions()) continue;
        // A stream takes its own completions, and must not pay an interrupt for each.
        if (lane->is_streaming()) {
            duty_.note_activity();
        } else {
            lane->arm_and_poll();
        }
        note(true);  // a put may have taken the completion, and it wakes nobody
    }
}

void Engine::take_calls() {
    if (const auto fatal = station_.device.take_fatal_event())
        station_.on_loss({Fault::system, *fatal});
    std::vector<std::pair<int, Greeting>> heard;
    {
        const std::lock_guard lock(hearing_);
        knock_.acknowledge();
        heard.swap(greetings_);
    }
    for (const std::pair<int, Greeting>& each : heard) {
        guarded([&] {
            const auto& [pe, greeting] = each;
            if (greeting.role == Greeting::Role::caller) {
                const bool same_program = is_same_program_(pe);
                const std::lock_guard lock(mutex_);
                station_.greet(pe, server_.accept(pe, same_program, greeting));
            } else if (greeting.lane < lanes().size()) {
                lanes()[greeting.lane]->take_answer(pe, greeting);
            } else {
                fail(Fault::broken, name_of(pe, greeting), " answers no call");
            }
        });
    }
}

bool Engine::drain() {
    bool is_drained = true;
    for (const auto& lane : lanes()) is_drained = lane->drain() && is_drained;
    return is_drained;
}

void Engine::abandon() noexcept {
    duty_.abandon();
    calls_.abandon();
    knock_.abandon();
}

}  // namespace isomem::verbs
