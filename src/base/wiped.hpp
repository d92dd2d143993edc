// A key, or a plain structure that holds one, which is overwritten when it goes.
#pragma once

#include <cstring>
#include <type_traits>

namespace isomem {

template <typename Value>
struct Wiped : Value {
    static_assert(std::is_trivially_copyable_v<Value>);

    Wiped(const Value& value = {}) : Value(value) {}  // NOLINT(google-explicit-constructor)
    Wiped(const Wiped&) = default;
    Wiped& operator=(const Wiped&) = default;
    ~Wiped() { explicit_bzero(static_cast<Value*>(this), sizeof(Value)); }
};

}  // namespace isomem
