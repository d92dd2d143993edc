#include "memory/executable.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "base/arithmetic.hpp"
#include "base/mapping.hpp"

namespace isomem {
namespace {

using Headers = std::span<const ElfW(Phdr)>;

/// FNV-1a. It reads the image whole, between objects too, which AddressSanitizer would refuse.
[[gnu::no_sanitize_address]] std::uint64_t hash(std::uint64_t state, const void* data,
                                                std::size_t size) {
    const auto* const bytes = static_cast<const unsigned char*>(data);
    for (std::size_t at = 0; at < size; ++at) state = (state ^ bytes[at]) * 0x100000001b3;
    return state;
}

std::byte* at_address(std::uintptr_t address) {
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::span<const std::byte> build_id(Headers headers, std::uintptr_t bias) {
    for (const auto& header : headers) {
        if (header.p_type != PT_NOTE) continue;
        const std::size_t alignment = std::max<std::size_t>(header.p_align, 4);
        for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= header.p_memsz;) {
            const std::byte* const start = at_address(bias + header.p_vaddr + at);
            const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(start);
            const std::size_t body = round_up(sizeof note + note.n_namesz, alignment);
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU") {
                return {start + body, note.n_descsz};
            }
            at += round_up(body + note.n_descsz, alignment);
        }
    }
    return {};
}

/// Without a build id, the constants stand in for it. Code does not: a debugger changes it.
std::uint64_t identify(Headers headers, std::uintptr_t bias) {
    std::uint64_t state = hash(0xcbf29ce484222325, headers.data(), headers.size_bytes());
    if (const auto id = build_id(headers, bias); !id.empty()) {
        return hash(state, id.data(), id.size());
    }
    for (const auto& header : headers) {
        if (header.p_type == PT_LOAD && header.p_flags == PF_R) {
            state = hash(state, at_address(bias + header.p_vaddr), header.p_filesz);
        }
    }
    return state;
}

std::vector<Segment> find_segments(Headers headers, std::uintptr_t bias) {
    const std::size_t page = page_size();
    std::uintptr_t relro_from = 0;  // rounded as the dynamic linker does when it protects them
    std::uintptr_t relro_to = 0;
    for (const auto& header : headers) {
        if (header.p_type != PT_GNU_RELRO) continue;
        relro_from = round_down(bias + header.p_vaddr, page);
        relro_to = round_down(bias + header.p_vaddr + header.p_memsz, page);
    }

    std::vector<Segment> segments;
    for (const auto& header : headers) {
        if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0) continue;
        const std::uintptr_t from = round_down(bias + header.p_vaddr, page);
        const std::uintptr_t zeros = round_up(bias + header.p_vaddr + header.p_filesz, page);
        const std::uintptr_t to = round_up(bias + header.p_vaddr + header.p_memsz, page);
        const int protection = PROT_READ | PROT_WRITE | ((header.p_flags & PF_X) ? PROT_EXEC : 0);
        const auto add = [&](Segment::Kind kind, std::uintptr_t start, std::uintptr_t end) {
            if (start >= end) return;
            segments.push_back({kind, at_address(start), end - start,
                                std::clamp(zeros, start, end) - start, protection});
        };
        if ((header.p_flags & PF_W) == 0) {
            add(Segment::Kind::constants, from, to);
            continue;
        }
        add(Segment::Kind::variables, from, std::min(to, relro_from));
        add(Segment::Kind::relocated, std::max(from, relro_from), std::min(to, relro_to));
        add(Segment::Kind::variables, std::max(from, relro_to), to);
    }
    std::ranges::stable_sort(segments, {}, &Segment::kind);
    return segments;
}

}  // namespace

Executable Executable::inspect() {
    dl_phdr_info program{};
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
            auto& first = *static_cast<dl_phdr_info*>(found);
            first.dlpi_addr = object->dlpi_addr;
            first.dlpi_phdr = object->dlpi_phdr;
            first.dlpi_phnum = object->dlpi_phnum;
            return 1;  // the executable comes first
        },
        &program);
    const Headers headers(program.dlpi_phdr, program.dlpi_phnum);
    return {find_segments(headers, program.dlpi_addr), identify(headers, program.dlpi_addr)};
}

}  // namespace isomem
