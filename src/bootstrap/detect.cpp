#include "bootstrap/detect.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "bootstrap/oshrun_client.hpp"

namespace isomem {

std::unique_ptr<Bootstrap> join_job() {
    if (started_by_oshrun()) return join_oshrun();
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
        const char* const size = std::getenv(name);
        if (size != nullptr && std::strtol(size, nullptr, 10) > 1) {
            fail(Fault::setting, "started by a launcher that Isomem cannot talk to (", name, "=",
                 Quoted{size}, "); use Isomem's own oshrun");
        }
    }
    return std::make_unique<Alone>();
}

}  // namespace isomem
