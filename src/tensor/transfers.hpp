// The operations on a tensor's data.
//
// Each is checked when it is made, and later run by a thread or given to a GPU's stream. It follows
// this PE's earlier operations on that rank, and its local array is free once it has run.
#pragma once

#include "device/stream.hpp"
#include "kernels/patch.hpp"
#include "tensor/view.hpp"

namespace isomem::tensor {

enum class Update { set, add };

/// Fails for a number that is neither.
Update checked_update(int op);

/// What a put and a get share.
class Transfer {
public:
    [[nodiscard]] std::array<const Tensor*, 2> tensors() const { return {tensor_, beside_}; }

protected:
    Transfer(const View& view, const Local& local, int rank, const char* local_role);

    [[nodiscard]] bool is_empty() const { return volume(patch_.box.counts) == 0; }

    /// Null unless a device may do it alone.
    [[nodiscard]] std::byte* mapped_on_device() const;

    const Tensor* tensor_;
    const Tensor* beside_;
    Remote remote_{};
    Patch patch_;
    Strided local_;
};

class Put : public Transfer {
public:
    Put(const View& dest, const Local& source, int rank, Update update);

    void run() const;
    bool try_on(Stream& stream) const;
};

class Get : public Transfer {
public:
    Get(const Local& dest, const View& source, int rank);

    void run() const;
    bool try_on(Stream& stream) const;
};

/// Zeroes this PE's own data, or its signals in every row.
class Clearing {
public:
    enum class Part { data, signals };

    Clearing(const View& view, Part part);

    [[nodiscard]] std::array<const Tensor*, 1> tensors() const { return {view_.tensor}; }
    void run() const;
    bool try_on(Stream& stream) const;

private:
    template <typename Visit>
    void for_each_move(Visit visit) const;

    View view_;
    Part part_;
};

}  // namespace isomem::tensor
