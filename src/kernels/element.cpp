#include "kernels/element.hpp"

#include <array>

#include "base/error.hpp"

namespace isomem {
namespace {

struct Facts {
    const char* name;
    std::size_t size;
};

constexpr std::array<Facts, 15> elements{{
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"half", 2},
    {"bfloat16", 2},
    {"float", 4},
    {"double", 8},
    {"long double", sizeof(long double)},
    {"complex float", 8},
    {"complex double", 16},
}};

const Facts& facts_of(Element element) {
    if (element < Element::int8 || element > Element::complex128) {
        fail(Fault::misuse, "type ", static_cast<int>(element),
             " is none of the SHMEMX_TYPE_ constants");
    }
    return elements[static_cast<std::size_t>(element) - 1];
}

}  // namespace

std::size_t size_of(Element element) { return facts_of(element).size; }

const char* name_of(Element element) { return facts_of(element).name; }

const char* name_of(ReduceOp op) {
    constexpr std::array names{"and", "or", "xor", "max", "min", "sum", "prod", "avg"};
    if (op < ReduceOp::bit_and || op > ReduceOp::average) {
        fail(Fault::misuse, "operation ", static_cast<int>(op),
             " is none of the SHMEMX_OP_ constants");
    }
    return names[static_cast<std::size_t>(op) - 1];
}

}  // namespace isomem
