// The arithmetic of reductions, compiled for each instruction set and chosen at run time.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "kernels/element.hpp"
#include "kernels/instruction_sets.hpp"

namespace isomem {

/// Elements are widened to accumulators, combined, and narrowed to elements again. Buffers need
/// no alignment, and an output may be exactly one of the inputs when their types are equal.
struct Reducer {
    std::size_t element_size;
    std::size_t accumulator_size;
    bool order_matters;  ///< whether rounding depends on the order of combination

    void (*combine)(void* out, const void* left, const void* right, std::size_t count);
    /// Null where the accumulator is the element.
    void (*widen)(void* out, const void* elements, std::size_t count);
    /// Null where the accumulator is the result. An average divides by `members` here.
    void (*narrow)(void* out, const void* accumulators, std::size_t count, int members);

    /// Combines the sources' elements from left to right, in one pass over cache-sized blocks, and
    /// writes the result to every dest. A dest may be exactly one of the sources.
    void reduce(std::span<std::byte* const> dests, std::span<const std::byte* const> sources,
                std::size_t count) const;

    /// Writes to dest i the combination of the sources up to i, or before i if `exclusive`.
    /// Dest i may be source i. Only for reducers that neither widen nor narrow.
    void scan(std::span<std::byte* const> dests, std::span<const std::byte* const> sources,
              std::size_t count, bool exclusive) const;

    /// The same operation on elements that are accumulators already, and stay so.
    [[nodiscard]] Reducer for_accumulators() const {
        return {accumulator_size, accumulator_size, order_matters, combine, nullptr, nullptr};
    }

    /// By element and then by operation. One that does not exist has no `combine`.
    using Table = std::array<std::array<Reducer, 8>, 15>;
    static const Table& table_for(InstructionSet set) noexcept;

    /// Fails if the type does not have the operation.
    static const Reducer& find(Element element, ReduceOp op, const Table& table = best_table) {
        const unsigned row = static_cast<unsigned>(element) - 1;
        const unsigned column = static_cast<unsigned>(op) - 1;
        if (row >= table.size() || column >= table[0].size() ||
            table[row][column].combine == nullptr) [[unlikely]] {
            refuse(element, op);
        }
        return table[row][column];
    }

private:
    [[gnu::visibility("hidden")]] static const Table& best_table;
    [[noreturn]] static void refuse(Element element, ReduceOp op);
};

}  // namespace isomem
