#include "launch/binding.hpp"

#include <algorithm>
#include <cstdlib>

namespace isomem::launch {
namespace {

/// hwloc's plug-ins find only devices, and loading them takes longer than starting a small job.
class WithoutHwlocPlugins {
public:
    WithoutHwlocPlugins() { setenv(variable, "", /*replace=*/0); }
    WithoutHwlocPlugins(const WithoutHwlocPlugins&) = delete;
    WithoutHwlocPlugins& operator=(const WithoutHwlocPlugins&) = delete;
    ~WithoutHwlocPlugins() {
        if (!was_set_) unsetenv(variable);
    }

private:
    static constexpr const char* variable = "HWLOC_PLUGINS_PATH";
    bool was_set_ = std::getenv(variable) != nullptr;
};

}  // namespace

BindingPlan plan_binding(Binding binding, int pes) {
    std::vector<CpuList> plan(static_cast<std::size_t>(pes));
    const bool shares = binding.kind == Binding::Kind::equal_share;
    const bool is_crowded = plan.size() > allowed_cpus().size();
    if (binding.kind == Binding::Kind::none || (shares && (pes == 1 || is_crowded))) return {plan};

    const WithoutHwlocPlugins quickly;
    auto groups = allowed_cpus_by(shares ? CpuGroup::core : binding.group);
    if (shares && groups.size() < plan.size()) groups = allowed_cpus_by(CpuGroup::hardware_thread);
    if (groups.empty() || is_crowded) return {plan, groups.empty() && !shares};

    const std::size_t each = shares ? groups.size() / plan.size() : 1;
    for (std::size_t pe = 0; pe < plan.size(); ++pe) {
        // Spreads the PEs over the whole machine, for its caches and its memory channels.
        const std::size_t first = pe * groups.size() / plan.size();
        for (std::size_t group = first; group < first + each; ++group) {
            plan[pe].insert(plan[pe].end(), groups[group].begin(), groups[group].end());
        }
        std::ranges::sort(plan[pe]);
    }
    return {plan};
}

}  // namespace isomem::launch
