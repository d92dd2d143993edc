#include "session/value.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/arithmetic.hpp"
#include "base/cpu.hpp"
#include "base/memory_limit.hpp"
#include "kernels/copy.hpp"

namespace isomem::session {
namespace {

constexpr std::size_t huge_page = 2 * mib;

/// So that a failure fits one message. A traceback's middle tells the least.
constexpr std::size_t longest_failure = 12 * kib;

std::string describe_shape(const Form& form) {
    std::string lengths;
    for (const std::uint64_t each : form.lengths()) add_to_list(lengths, ", ", each);
    return text("(", lengths, ")");
}

}  // namespace

Form Form::of_tensor(Element type, std::span<const std::uint64_t> lengths, std::uint32_t flags) {
    Form form{Kind::tensor, type, static_cast<std::int32_t>(lengths.size()), flags};
    std::ranges::copy(lengths, form.shape.begin());
    form.size = size_of(type);
    for (const std::uint64_t each : lengths) form.size = bytes_in(each, form.size);
    return form;
}

std::string describe(const Form& form) {
    switch (form.kind) {
        case Kind::none: return "none";
        case Kind::boolean: return "a boolean";
        case Kind::integer: return "an integer";
        case Kind::real: return "a float";
        case Kind::string: return "a string";
        case Kind::bytes: return "bytes";
        case Kind::type: return "an element type";
        case Kind::shape: return "a shape";
        case Kind::ref: return "a reference";
        case Kind::tensor:
            return text("a tensor of ", name_of(form.type), " with the shape ",
                        describe_shape(form));
        case Kind::object: return "an object";
        case Kind::failure: break;
    }
    return "the result of a call that failed";
}

Storage allocate(std::size_t size) {
    const bool is_large = size >= 2 * huge_page;
    if (is_large) {
        static const MemoryLimit limit = memory_limit();
        if (size > limit.bytes) {
            fail(Fault::exhausted, "cannot allocate ", ByteSize{size}, ": ", limit.source, " is ",
                 ByteSize{limit.bytes});
        }
    }
    void* block = nullptr;
    if (posix_memalign(&block, is_large ? huge_page : cache_line, size + 1) != 0)
        fail(Fault::exhausted, "cannot allocate ", ByteSize{size}, ": out of memory");
    // Faults on small pages would cost more than filling it does.
    if (is_large) madvise(block, round_down(size, huge_page), MADV_HUGEPAGE);
    Storage storage(static_cast<std::byte*>(block), [](std::byte* gone) { std::free(gone); });
    storage.get()[size] = {};
    return storage;
}

Value Value::viewing(const Form& form, const void* bytes) {
    return {form, Storage(Storage(), static_cast<std::byte*>(const_cast<void*>(bytes)))};
}

Value Value::copying(const Form& form, const void* bytes) {
    Value copy{form, allocate(form.size)};
    copy_bytes(copy.data.get(), bytes, form.size);
    return copy;
}

Value Value::of_integer(std::int64_t number) {
    return {{.kind = Kind::integer, .integer = number}};
}

Value Value::of_failure(int worker, std::string_view sentence) {
    constexpr std::size_t half = longest_failure / 2;
    const std::string kept =
        sentence.size() <= longest_failure
            ? std::string(sentence)
            : text(sentence.substr(0, half), "\n[...]\n", sentence.substr(sentence.size() - half));
    return copying({.kind = Kind::failure, .integer = worker, .size = kept.size()}, kept.data());
}

}  // namespace isomem::session
