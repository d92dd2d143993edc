// What a worker keeps behind a reference, and what travels as an argument.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "kernels/element.hpp"

namespace isomem::session {

/// Never used again in the controller's process. Zero is none.
using RefId = std::uint64_t;

/// Numbered as the SHMEMX_VALUE_ constants, but for the last, which programs never see.
enum class Kind : std::int32_t {
    none,
    boolean,
    integer,
    real,
    string,
    bytes,
    type,
    shape,
    ref,
    tensor,
    object,
    failure,
};

// Numbered as the SHMEMX_SESSION_ flags.
inline constexpr std::uint32_t in_group = 1;
inline constexpr std::uint32_t root_only = 2;
inline constexpr std::uint32_t on_device = 4;
inline constexpr std::uint32_t read_only = 8;

/// All of a value but its bytes.
struct Form {
    static constexpr int most_axes = 8;

    Kind kind = Kind::none;
    Element type = Element::none;
    std::int32_t ndim = 0;
    std::uint32_t flags = 0;
    std::int64_t integer = 0;  ///< also a boolean, a reference, or the worker that failed
    double real = 0;
    std::uint64_t size = 0;  ///< of the bytes
    std::array<std::uint64_t, most_axes> shape = {};

    /// Fails if there can be no such tensor.
    static Form of_tensor(Element type, std::span<const std::uint64_t> lengths,
                          std::uint32_t flags = 0);

    [[nodiscard]] std::span<const std::uint64_t> lengths() const {
        return {shape.data(), static_cast<std::size_t>(ndim)};
    }
    [[nodiscard]] bool is_tensor() const { return kind == Kind::tensor; }
    [[nodiscard]] bool is_blank() const { return kind == Kind::none || kind == Kind::failure; }
    [[nodiscard]] bool is_like(const Form& other) const {
        return kind == other.kind && type == other.type && ndim == other.ndim &&
               shape == other.shape;
    }
};

/// Such as "a string" or "a tensor of float with the shape (2, 3)".
std::string describe(const Form& form);

using Storage = std::shared_ptr<std::byte>;

/// Host memory with no particular contents, and a zero byte after them. Fails if there is none.
Storage allocate(std::size_t size);

/// Copies share their bytes.
struct Value {
    Form form = {};
    Storage data = {};
    void* owner = nullptr;  ///< the program's, for bytes or an object that it has handed over

    /// The bytes stay the caller's.
    static Value viewing(const Form& form, const void* bytes);
    /// The bytes are the host's.
    static Value copying(const Form& form, const void* bytes);

    static Value of_integer(std::int64_t number);
    static Value of_failure(int worker, std::string_view sentence);

    [[nodiscard]] bool has_failed() const { return form.kind == Kind::failure; }
    [[nodiscard]] std::span<std::byte> bytes() const { return {data.get(), form.size}; }
    [[nodiscard]] std::string_view words() const {
        return {reinterpret_cast<const char*>(data.get()), form.size};
    }
};

/// Carries a value that has failed to whoever needed it. It has the fault `worker`.
class Failure : public Error {
public:
    Failure(int worker, std::string_view sentence)
        : Error(Fault::worker, std::string(sentence)), worker_(worker) {}
    explicit Failure(const Value& failed)
        : Failure(static_cast<int>(failed.form.integer), failed.words()) {}

    [[nodiscard]] int worker() const { return worker_; }

private:
    int worker_;
};

}  // namespace isomem::session
