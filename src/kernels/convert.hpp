// Conversions and sums of a tensor's elements, a contiguous run at a time. Buffers need no
// alignment, and do not overlap.
#pragma once

#include <cstddef>
#include <string>

#include "kernels/element.hpp"
#include "kernels/instruction_sets.hpp"

namespace isomem {

[[nodiscard]] bool is_tensor_element(Element element) noexcept;

/// Whether a put may take such a source.
[[nodiscard]] bool goes_into(Element source, Element dest) noexcept;

std::string why_not_into(Element source, Element dest);

using RunLoop = void (*)(void* dest, const void* source, std::size_t count);

/// Both are a tensor's types. The sets differ only in the bits that a NaN keeps.
RunLoop converter(Element to, Element from, InstructionSet set) noexcept;
RunLoop converter(Element to, Element from) noexcept;

/// The source goes into the dest.
RunLoop adder(Element dest, Element source, InstructionSet set) noexcept;
RunLoop adder(Element dest, Element source) noexcept;

}  // namespace isomem
