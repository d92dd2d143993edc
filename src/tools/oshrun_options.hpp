// oshrun's command line.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/binding.hpp"

namespace isomem::tools {

struct OshrunOptions {
    enum class Action { run, help, version };

    struct Variable {
        std::string name;
        std::string value;
    };

    Action action = Action::run;
    int pes = 0;
    launch::Binding binding;
    bool report_bindings = false;
    std::vector<Variable> variables;
    std::vector<std::string> command;

    /// Reads the words after oshrun's own name. Fails, with the cure, on any that it cannot use.
    static OshrunOptions parse(std::span<char* const> words);
};

/// What --help prints.
std::string_view oshrun_help();

}  // namespace isomem::tools
