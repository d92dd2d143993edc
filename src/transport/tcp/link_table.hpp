// Finds the link to a PE without a lock, in memory that grows with the peers in use.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "transport/tcp/link.hpp"

namespace isomem::tcp {

/// Links are only ever added, by one thread at a time. Any thread may look at any time.
class LinkTable {
public:
    explicit LinkTable(int pes) : pages_(divide_up(static_cast<std::size_t>(pes), page_size)) {}
    LinkTable(const LinkTable&) = delete;
    LinkTable& operator=(const LinkTable&) = delete;

    ~LinkTable() {
        for_each([](Link& link) { delete &link; });
        for (const std::atomic<Page*>& page : pages_) delete page.load();
    }

    [[nodiscard]] Link* find(int pe) const {
        const auto at = static_cast<std::size_t>(pe);
        const Page* const page = pages_[at / page_size].load(std::memory_order_acquire);
        return page != nullptr ? (*page)[at % page_size].load(std::memory_order_acquire) : nullptr;
    }

    Link& add(std::unique_ptr<Link> link) {
        const auto at = static_cast<std::size_t>(link->peer().rank);
        std::atomic<Page*>& page = pages_[at / page_size];
        if (page == nullptr) page = new Page();
        (*page)[at % page_size] = link.get();
        return *link.release();
    }

    template <typename Visitor>
    void for_each(Visitor visitor) const {
        for (const Page* const page : pages_) {
            if (page == nullptr) continue;
            for (Link* const link : *page) {
                if (link != nullptr) visitor(*link);
            }
        }
    }

private:
    static constexpr std::size_t page_size = 256;
    using Page = std::array<std::atomic<Link*>, page_size>;

    std::vector<std::atomic<Page*>> pages_;
};

}  // namespace isomem::tcp
