// oshrun: runs a program as a job of PEs on this machine, or has a launcher run it on several.
#include <unistd.h>

#include <cstdlib>
#include <exception>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "launch/job.hpp"
#include "tools/hand_over.hpp"
#include "tools/oshrun_options.hpp"

namespace isomem::tools {
namespace {

constexpr int usage_status = 2;

void say(std::string_view sentence) { write_all(STDERR_FILENO, text("oshrun: ", sentence, "\n")); }

int print(std::string_view lines) {
    if (!write_all(STDOUT_FILENO, lines)) fail_with_errno("cannot write to standard output");
    return EXIT_SUCCESS;
}

void report_bindings(const std::vector<CpuList>& binding) {
    for (std::size_t pe = 0; pe < binding.size(); ++pe) {
        const CpuList& cpus = binding[pe];
        say(cpus.empty() ? text("PE ", pe, " is not bound")
                         : text("PE ", pe, " is bound to ", format_cpus(cpus)));
    }
}

int run(const OshrunOptions& options) {
    if (options.action == OshrunOptions::Action::help) return print(oshrun_help());
    if (options.action == OshrunOptions::Action::version) {
        return print("oshrun (Isomem) " PACKAGE_VERSION "\n");
    }
    for (const auto& [name, value] : options.variables) {
        if (value) setenv(name.c_str(), value->c_str(), 1);
    }
    if (needs_other_hosts(options)) hand_over(options);

    check_fits_one_machine(options.pes);
    const launch::BindingPlan binding = launch::plan_binding(options.binding, options.pes);
    if (binding.lacks_group) {
        say(text("warning: --bind-to is ignored; ",
                 has_hwloc ? "this machine has no such level, so choose another"
                           : "build Isomem with hwloc"));
    }
    if (options.report_bindings) report_bindings(binding.cpus);

    launch::Job job(options.pes, options.command);
    job.start(binding.cpus);
    return job.wait();
}

}  // namespace
}  // namespace isomem::tools

int main(int argc, char** argv) {
    using namespace isomem;
    try {
        return tools::run(tools::OshrunOptions::parse({argv + 1, argv + argc}));
    } catch (const Error& error) {
        tools::say(error.what());
        return error.fault() == Fault::setting ? tools::usage_status : EXIT_FAILURE;
    } catch (const std::exception& error) {
        tools::say(text("cannot run the job: ", error.what()));
        return EXIT_FAILURE;
    }
}
