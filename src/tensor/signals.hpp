// The operations on the signals of a view's tiles. They are made and run as transfers are.
#pragma once

#include "tensor/transfers.hpp"

namespace isomem::tensor {

/// One row of a view's signals, as they lie on this PE.
class Signals {
public:
    Signals(const View& view, int row);

    [[nodiscard]] std::array<const Tensor*, 1> tensors() const { return {tensor_}; }

    /// In C order. Fails if there is no room for all.
    void fetch(std::int64_t* values, std::size_t room) const;

protected:
    template <typename Visit>
    void for_each(Visit visit) const {
        for_each_index(tiles_, [&](const Extents& tile) {
            visit(row_ + position_of(tile, tensor_->layout.grid));
        });
    }

    const Tensor* tensor_;

private:
    std::int64_t* row_ = nullptr;
    Box tiles_;
};

class Signalling : public Signals {
public:
    /// Whose puts it is the news of: this PE's to the signalled rank, or to any.
    enum class Follows { puts_to_target, all_puts };

    /// Without a rank, it goes to all.
    Signalling(const Signals& signals, std::int64_t value, Update update, std::optional<int> rank,
               Follows follows = Follows::all_puts);

    void run() const;
    bool try_on(Stream& stream) const;

private:
    template <typename Visit>
    void for_each_target(Visit visit) const;

    AtomicRequest update_;
    std::optional<int> rank_;
    Follows follows_;
};

class Waiting : public Signals {
public:
    Waiting(const Signals& signals, Comparison comparison, std::int64_t value);

    void run() const;
    static bool try_on(Stream& /*stream*/) { return false; }

protected:
    /// Gives the value for which the comparison held.
    std::int64_t await(const std::int64_t* word) const;

    Comparison comparison_;
    std::int64_t value_;
};

/// Waits until each signal is at least the count, and subtracts that.
class Consuming : public Waiting {
public:
    Consuming(const Signals& signals, std::int64_t count);

    void run() const;
};

}  // namespace isomem::tensor
