#include "late_transport.hpp"

#include <deque>
#include <mutex>

#include "transport/shm/shm_transport.hpp"

namespace isomem::unit {
namespace {

class LateTransport final : public Transport {
public:
    explicit LateTransport(Bootstrap& bootstrap) : inner_(make_shm_transport(bootstrap)) {}

    void expose(std::span<const Region> regions, std::uint64_t program) override {
        inner_->expose(regions, program);
    }
    void grow(RegionId region, std::size_t size) override { inner_->grow(region, size); }
    [[nodiscard]] bool reaches(int pe, RegionId region) const override {
        return inner_->reaches(pe, region);
    }
    [[nodiscard]] std::byte* map(int pe, RegionId region) const override {
        return region == control_region ? inner_->map(pe, region) : nullptr;
    }

    Ticket put(Remote dest, const void* source, const Blocks& blocks,
               const std::optional<Signal>& signal) override {
        return defer([=, this] { inner_->put(dest, source, blocks, signal); });
    }
    Ticket get(void* dest, Remote source, const Blocks& blocks) override {
        return defer([=, this] { inner_->get(dest, source, blocks); });
    }
    Ticket atomic(Remote word, const AtomicRequest& request, void* fetched) override {
        return defer([=, this] { inner_->atomic(word, request, fetched); });
    }
    Ticket accumulate(Remote dest, const void* source, std::size_t count, Element type) override {
        return defer([=, this] { inner_->accumulate(dest, source, count, type); });
    }

    void set_handler(Handler id, MessageHandler handler) override {
        inner_->set_handler(id, std::move(handler));
    }
    bool try_send(int pe, Handler id, std::span<const std::byte> head,
                  std::span<const std::byte> body) override {
        return inner_->try_send(pe, id, head, body);
    }

    void fence(int pe) override { inner_->fence(pe); }

    void progress() override {
        inner_->progress();
        const std::lock_guard lock(mutex_);
        if (queue_.empty()) return;
        queue_.front()();
        queue_.pop_front();
        ++done_;
    }

    [[nodiscard]] bool is_done(Ticket ticket, Completion /*completion*/) override {
        const std::lock_guard lock(mutex_);
        return ticket <= done_;
    }

private:
    Ticket defer(std::function<void()> operation) {
        const std::lock_guard lock(mutex_);
        queue_.push_back(std::move(operation));
        return done_ + queue_.size();
    }

    std::unique_ptr<Transport> inner_;
    std::mutex mutex_;
    std::deque<std::function<void()>> queue_;
    Ticket done_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_late_transport(Bootstrap& bootstrap) {
    return std::make_unique<LateTransport>(bootstrap);
}

}  // namespace isomem::unit
