#include "core/insight/conditions.hpp"

#include "base/variables.hpp"

namespace isomem {

std::string name_of_address(const Runtime& runtime, const void* address) {
    const auto at = [](const char* region, std::size_t offset) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return text(region, "+", offset != 0 ? text(reinterpret_cast<const void*>(offset)) : "0");
    };
    if (const DeviceWindow* const heap = runtime.device_heap_with(address))
        return at("device heap", heap->offset_of(address));
    const std::optional<Place> place = runtime.routes.find(address, 1, Access::read);
    if (place && place->region == heap_region) return at("heap", place->offset);
    if (const std::optional<Variable> variable = variable_at(address)) {
        const std::size_t offset = reinterpret_cast<std::uintptr_t>(address) - variable->start;
        return text(variable->name(), offset != 0 ? text("+", offset) : "");
    }
    return place ? at("static data", place->offset) : text(address);
}

const char* sign_of(Comparison comparison) {
    constexpr std::array signs{"==", "!=", ">", ">=", "<", "<="};
    return signs.at(static_cast<std::size_t>(comparison) - 1);
}

}  // namespace isomem
