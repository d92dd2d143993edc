"""Writes C++ that succeeds only if isomem.capi agrees with the headers on the names in stdin."""

import ctypes
import sys

from isomem import capi

print("""
#include <pshmem.h>
#include <pshmemx.h>
#include <cassert>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <type_traits>
// What the calling convention knows of a type: its size, and whether it is floating or signed.
template <class T> constexpr long form() {
    if constexpr (std::is_void_v<T>) return 0;
    else if constexpr (std::is_same_v<T, char>) return 10;
    else return sizeof(T) * 10 + (std::is_floating_point_v<T> ? 2 : std::is_signed_v<T>);
}
template <long...> struct Forms {};
template <class R, class... A> Forms<form<R>(), form<A>()...> forms(R (*)(A...));
template <class R, class... A> Forms<form<R>(), form<A>()...> forms(R (*)(A..., ...));
int main() {
""")


def form(kind):
    if kind is None:
        return 0
    code = getattr(kind, "_type_", None)
    return ctypes.sizeof(kind) * 10 + (2 if code in ("f", "d", "g") else code in tuple("bhilq"))


def escaped(structure):
    return "".join(f"\\{byte:o}" for byte in bytes(structure))


def same_signature(expression, result, arguments):
    listed = ", ".join(str(form(each)) for each in (result, *arguments))
    return f"std::is_same_v<decltype(forms({expression})), Forms<{listed}>>"


def claims(name, thing):
    if isinstance(thing, int):
        yield f"(long){name} == {thing}"
    elif isinstance(thing, bytes):
        yield f'std::string_view({name}) == "{thing.decode()}"'
    elif isinstance(thing, ctypes.Structure):
        kind = type(thing).__name__
        is_equal = f'!memcmp(&own, "{escaped(thing)}", sizeof own)'
        yield f"[] {{ static {kind} own = {name}; return {is_equal}; }}()"
    elif not isinstance(thing, type):
        # The twin has the same type, and no overloads.
        yield same_signature(f"p{name.removeprefix('p')}", thing.restype, thing.argtypes)
    elif hasattr(thing, "_argtypes_"):
        yield same_signature(f"{name}()", thing._restype_, thing._argtypes_)
    else:
        yield f"form<{name}>() == {form(thing)} && alignof({name}) == {ctypes.alignment(thing)}"
        for member, kind in getattr(thing, "_fields_", ()):
            yield f"offsetof({name}, {member}) == {getattr(thing, member).offset}"
            yield f"form<decltype({name}::{member})>() == {form(kind)}"


for name in sys.stdin.read().split():
    for claim in claims(name, getattr(capi, name)):
        # A handle or an initializer cannot be looked at while compiling.
        print(f"{'assert' if name.isupper() else 'static_assert'}(({claim}));")
print("}")
