// oshrun's command line.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/binding.hpp"
#include "launch/hosts.hpp"

namespace isomem::tools {

struct OshrunOptions {
    enum class Action { run, help, version };

    struct Variable {
        std::string name;
        std::optional<std::string> value;  ///< nothing to pass on the one that it has
    };

    Action action = Action::run;
    int pes = 0;
    launch::Binding binding;
    bool report_bindings = false;
    bool oversubscribes = false;
    bool allows_root = false;
    std::vector<launch::Host> hosts;  ///< each with the number of its PEs; empty if none was given
    std::vector<Variable> variables;
    std::vector<std::string> command;

    /// Reads the words after oshrun's own name. Fails, with the cure, on any that it cannot use.
    static OshrunOptions parse(std::span<char* const> words);
};

/// Fails if the PEs are more than oshrun starts by itself.
void check_fits_one_machine(int pes);

/// What --help prints.
std::string_view oshrun_help();

}  // namespace isomem::tools
