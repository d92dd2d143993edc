#include "base/variables.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/descriptor.hpp"

namespace isomem {
namespace {

/// Empty unless all can be read.
template <typename Entry>
std::vector<Entry> read_entries(int file, std::uint64_t offset, std::uint64_t bytes) {
    constexpr std::uint64_t implausible = std::uint64_t{1} << 30;
    std::vector<Entry> entries(bytes < implausible ? bytes / sizeof(Entry) : 0);
    const auto size = static_cast<ssize_t>(entries.size() * sizeof(Entry));
    if (pread(file, entries.data(), size, static_cast<off_t>(offset)) != size) entries.clear();
    return entries;
}

std::uintptr_t load_address() {
    std::uintptr_t address = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* executable, std::size_t /*size*/, void* result) {
            *static_cast<std::uintptr_t*>(result) = executable->dlpi_addr;
            return 1;
        },
        &address);
    return address;
}

struct VariableTable {
    VariableTable() {
        const Descriptor file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
        const std::vector header = read_entries<Elf64_Ehdr>(file.get(), 0, sizeof(Elf64_Ehdr));
        if (header.empty()) return;
        const std::vector sections = read_entries<Elf64_Shdr>(
            file.get(), header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
        const auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
        if (table == sections.end() || table->sh_link >= sections.size()) return;
        const Elf64_Shdr& strings = sections[table->sh_link];
        names = read_entries<char>(file.get(), strings.sh_offset, strings.sh_size);
        names.push_back(0);
        add(read_entries<Elf64_Sym>(file.get(), table->sh_offset, table->sh_size));
    }

    void add(const std::vector<Elf64_Sym>& symbols) {
        const std::uintptr_t base = load_address();
        std::vector<Variable> all;
        for (const Elf64_Sym& each : symbols) {
            if (ELF64_ST_TYPE(each.st_info) == STT_OBJECT && each.st_size != 0 &&
                each.st_name < names.size())
                all.push_back({base + each.st_value, each.st_size, &names[each.st_name]});
        }
        std::ranges::sort(all, {}, &Variable::start);
        // Those that overlap are one variable under several names.
        for (const Variable& each : all) {
            Variable* const last = variables.empty() ? nullptr : &variables.back();
            if (last == nullptr || each.start >= last->start + last->size) {
                variables.push_back(each);
            } else {
                last->size = std::max(last->size, each.start + each.size - last->start);
            }
        }
    }

    std::vector<char> names;
    std::vector<Variable> variables;
};

}  // namespace

std::string Variable::name() const {
    int status = 0;
    const std::string_view written = symbol;
    // A plain name such as "i" is also the code of a type.
    const std::unique_ptr<char, void (*)(void*)> demangled(
        written.starts_with("_Z") ? abi::__cxa_demangle(symbol, nullptr, nullptr, &status)
                                  : nullptr,
        std::free);
    // A function's static variable has a number after its name.
    return demangled ? demangled.get() : std::string(written.substr(0, written.find('.', 1)));
}

std::optional<Variable> variable_at(const void* address) {
    static const auto* const table = new VariableTable;
    const auto number = reinterpret_cast<std::uintptr_t>(address);
    const auto after = std::ranges::upper_bound(table->variables, number, {}, &Variable::start);
    if (after == table->variables.begin()) return std::nullopt;
    const Variable& found = *std::prev(after);
    return number - found.start < found.size ? std::optional(found) : std::nullopt;
}

}  // namespace isomem
