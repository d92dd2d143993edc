// Moves the executable's variables into a memory file, so that peers reach them as they do a heap.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "memory/executable.hpp"
#include "memory/region.hpp"

namespace isomem {

class StaticData {
public:
    StaticData();

    /// A write by another thread meanwhile would be lost, so this runs before main where it can.
    void share();

    /// Records why share() will not be called, for the message that a transfer then gets.
    void keep_private(std::string reason) { why_private_ = std::move(reason); }

    [[nodiscard]] bool is_shared() const { return static_cast<bool>(file_); }
    [[nodiscard]] const std::string& why_private() const { return why_private_; }
    [[nodiscard]] const Executable& executable() const { return executable_; }

    /// What peers may reach. Fails if the program has closed the file.
    [[nodiscard]] std::vector<Region> regions() const;

    // A child would share its parent's variables. It gets a copy instead, which must be taken
    // before the fork, since afterwards the parent goes on writing.
    void before_fork() noexcept;
    void after_fork_in_parent() noexcept;
    void after_fork_in_child() noexcept;

private:
    struct Piece {
        Segment segment;
        std::size_t file_offset;
        void* snapshot = nullptr;
    };

    [[nodiscard]] bool file_is_intact() const noexcept;
    void take_snapshot(Piece& piece) const noexcept;

    Executable executable_;
    std::vector<Piece> pieces_;  // the segments that are in the file
    Descriptor file_;
    ino_t inode_ = 0;
    std::string why_private_;
};

}  // namespace isomem
