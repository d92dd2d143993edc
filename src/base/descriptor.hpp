// An owned file descriptor, and the plain reads and writes that go with one.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace isomem {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) noexcept : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    /// Owns the result of a system call, or fails with "cannot <action>". The descriptor never
    /// takes the place of a closed standard stream, where a stray printf would reach it.
    static Descriptor checked(int result, const char* action);

    [[nodiscard]] int get() const noexcept { return number_; }
    explicit operator bool() const noexcept { return number_ >= 0; }

    /// Gives up the number without closing it.
    int release() noexcept { return std::exchange(number_, -1); }

private:
    int number_ = -1;
};

/// Writes everything, waiting if it must. False, with errno set, on an error.
bool write_all(int descriptor, std::string_view bytes) noexcept;

/// The contents of a small file such as those in /proc, or nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);

}  // namespace isomem
