#include "core/insight/inquiry.hpp"

#include <unistd.h>

#include <cstring>
#include <map>

#include "base/bytes.hpp"
#include "base/helper_thread.hpp"
#include "base/log.hpp"
#include "core/insight/long_waits.hpp"
#include "core/insight/wait_table.hpp"

namespace isomem {
namespace {

constexpr auto patience_with_nodes = std::chrono::seconds(3);
constexpr std::size_t records_per_message = (Transport::max_message - 64) / sizeof(WaitRecord);

constexpr const char* table_title = "this is what the PEs are doing:\n";

}  // namespace

Inquiry::Inquiry(Bootstrap& bootstrap, const Nodes& nodes, Routes& routes)
    : bootstrap_(bootstrap), nodes_(nodes), routes_(routes) {
    routes.set_handler(Handler::inquiry,
                       [this](int sender, auto message) { hear(sender, message); });
}

void Inquiry::start() {
    is_connected_ = true;
    bootstrap_.observe_inquiries([this] {
        do_later([this] { bootstrap_.answer_inquiry(table_title + table(Head::Kind::question)); });
    });
    const auto address = setting::isomem_overseer.find();
    if (!address || bootstrap_.rank() != 0 || bootstrap_.size() == 1) return;
    overseer_.emplace(address->value, [this] {
        write_all(STDERR_FILENO, text("isomem: ", table_title, table(Head::Kind::question), "\n"));
    });
}

void Inquiry::stop() noexcept {
    bootstrap_.observe_inquiries({});
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
    }
    changed_.notify_all();
    overseer_.reset();
    if (thread_.joinable()) thread_.join();
}

void Inquiry::do_later(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (is_stopping_) return;
    tasks_.push_back(std::move(task));
    if (!thread_.joinable()) thread_ = start_helper("inquiry", [this] { run_tasks(); });
    changed_.notify_all();
}

void Inquiry::run_tasks() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return is_stopping_ || !tasks_.empty(); });
        if (is_stopping_) return;
        const std::function<void()> task = std::move(tasks_.front());
        tasks_.pop_front();
        lock.unlock();
        task();
        lock.lock();
    }
}

bool Inquiry::send(int pe, Head head, std::span<const WaitRecord> records,
                   Clock::time_point deadline) {
    try {
        return routes_.send_by(deadline, pe, Handler::inquiry, raw_bytes(head),
                               std::as_bytes(records));
    } catch (const Error& error) {
        log(LogLevel::debug, error.what());
        return false;
    }
}

void Inquiry::answer(int asker, std::uint32_t serial) {
    const Clock::time_point deadline = Clock::now() + patience_with_nodes;
    const std::vector records = long_waits::of_node(nodes_, routes_);
    for (std::span rest = records;; rest = rest.subspan(records_per_message)) {
        const bool is_last = rest.size() <= records_per_message;
        const Head head{is_last ? Head::Kind::last_records : Head::Kind::records, serial};
        if (!send(asker, head, is_last ? rest : rest.first(records_per_message), deadline) ||
            is_last)
            return;
    }
}

/// On each node: one more than the lowest PE that is known to be reporting a timeout.
std::atomic<std::int32_t>& Inquiry::reporter() const {
    return routes_.control_of(nodes_.local_pes().front()).presence.reporter;
}

void Inquiry::hear(int sender, std::span<const std::byte> message) {
    const auto head = take_first<Head>(message);
    if (message.size() % sizeof(WaitRecord) != 0)
        fail(Fault::broken, "an inquiry of the wrong size");
    if (head.kind <= Head::Kind::last_question) {
        if (!is_connected_) return;
        for (std::int32_t known = reporter(); head.kind == Head::Kind::last_question &&
                                              (known == 0 || known > sender + 1) &&
                                              !reporter().compare_exchange_weak(known, sender + 1);)
            continue;
        return do_later([this, sender, head] { answer(sender, head.serial); });
    }
    const std::lock_guard lock(mutex_);
    if (head.serial != serial_ || !unanswered_.contains(sender)) return;
    for (std::size_t at = 0; at < message.size(); at += sizeof(WaitRecord)) {
        WaitRecord record{};
        std::memcpy(&record, &message[at], sizeof record);
        if (record.pe >= 0 && record.pe < bootstrap_.size()) records_.push_back(record);
    }
    if (head.kind == Head::Kind::last_records) unanswered_.erase(sender);
    changed_.notify_all();
}

std::string Inquiry::table(Head::Kind question) {
    const std::lock_guard one_inquiry(asking_);
    const int pes = bootstrap_.size();
    std::map<Nodes::Id, int> leaders;
    for (int pe = 0; pe < pes; ++pe) leaders.try_emplace(nodes_.node_of(pe), pe);
    leaders.erase(nodes_.node_of(bootstrap_.rank()));

    std::unique_lock lock(mutex_);
    const Head head{question, ++serial_};
    records_ = long_waits::of_node(nodes_, routes_);
    unanswered_.clear();
    for (const auto& [node, leader] : leaders) unanswered_.insert(leader);
    lock.unlock();
    const Clock::time_point deadline = Clock::now() + patience_with_nodes;
    for (const auto& [node, leader] : leaders) send(leader, head, {}, deadline);
    lock.lock();
    changed_.wait_for(lock, patience_with_nodes,
                      [&] { return unanswered_.empty() || is_stopping_; });

    std::vector<int> silent;
    for (int pe = 0; pe < pes; ++pe) {
        const auto leader = leaders.find(nodes_.node_of(pe));
        if (leader != leaders.end() && unanswered_.contains(leader->second)) silent.push_back(pe);
    }
    unanswered_.clear();
    const std::vector records = std::exchange(records_, {});
    lock.unlock();
    return wait_table(nodes_, pes, records, silent);
}

// If two nodes ask at once, each hears the other's question before its own is answered.
std::optional<std::string> Inquiry::table_for_timeout() {
    const std::int32_t own = bootstrap_.rank() + 1;
    if (std::int32_t nobody = 0; !reporter().compare_exchange_strong(nobody, own))
        return std::nullopt;
    const std::string lines = table(Head::Kind::last_question);
    return reporter() == own ? std::optional(table_title + lines) : std::nullopt;
}

}  // namespace isomem
