#include "bootstrap/detect.hpp"

#include <sys/stat.h>

#include <array>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "bootstrap/cluster_client.hpp"
#include "bootstrap/oshrun_client.hpp"
#include "bootstrap/pmi.hpp"
#include "bootstrap/pmi_relay.hpp"
#include "bootstrap/pmix.hpp"
#include "bootstrap/rank_claim.hpp"
#include "bootstrap/torchrun.hpp"
#include "launch/environment.hpp"

namespace isomem {
namespace {

using launch::number_in;
using launch::variable;

/// A variable by which a launcher shows itself.
struct Sign {
    const char* name;
    bool is_size;
    const char* cure;
};

constexpr const char* use_another =
    "use Isomem's own oshrun, Open MPI's mpirun, MPICH's mpiexec, or srun with --mpi=pmix or pmi2";

/// A launcher that others start their daemons with comes after those others.
constexpr std::array<Sign, 10> signs{{
    {"OMPI_COMM_WORLD_SIZE", true, use_another},
    {"PMI_SIZE", true, use_another},
    {"PMI_PORT", false, "leave out mpiexec's -pmi-port, or use Isomem's own oshrun"},
    {"MV2_COMM_WORLD_SIZE", true, use_another},
    {"MPIRUN_NPROCS", true, use_another},
    {"JSM_NAMESPACE_SIZE", true, use_another},
    {"PALS_RANKID", false, use_another},
    {"ALPS_APP_PE", false, use_another},
    {"FLUX_JOB_SIZE", true, use_another},
    {"SLURM_STEP_NUM_TASKS", true,
     "give srun --mpi=pmix or --mpi=pmi2, or use Isomem's own oshrun"},
}};

const Sign* find_sign() {
    for (const Sign& sign : signs) {
        if (!variable(sign.name).empty()) return &sign;
    }
    return nullptr;
}

/// The shell of salloc may be a step, with a number that no int holds.
bool is_slurm_shell(const Sign& sign) {
    return &sign == &signs.back() && !variable("SLURM_STEP_ID").empty() &&
           number_in("SLURM_STEP_ID") < 0;
}

std::string rank_in_job() {
    std::string all;
    for (const char* name : {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2", "PMI_FD",
                             "PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
        all += text(" ", variable(name));
    }
    return all;
}

std::unique_ptr<Bootstrap> join_through_pmi(int socket) {
    const int rank = number_in("PMI_RANK");
    const int size = number_in("PMI_SIZE");
    if (rank < 0 || rank >= size) {
        fail(Fault::setting, "PMI_RANK=", Quoted{variable("PMI_RANK")},
             " is no rank in PMI_SIZE=", Quoted{variable("PMI_SIZE")},
             "; leave them as the launcher sets them");
    }
    if (size == 1) return std::make_unique<Alone>();
    struct stat link {};
    fstat(socket, &link);
    claim_rank(rank_in_job(), text(link.st_ino));
    return join_cluster(connect_pmi(socket, rank, size));
}

[[noreturn]] void refuse(const Sign& sign) {
    if (std::string_view(sign.name) == "PMI_SIZE" && number_in("PMI_FD") >= 0) {
        fail(Fault::setting, "the launcher's socket, PMI_FD=", number_in("PMI_FD"), ", is closed; ",
             mpi_stage() == MpiStage::finalized
                 ? "call shmem_init before MPI_Finalize"
                 : "let the script or tool that starts this program leave it open");
    }
    fail(Fault::setting, "started by a launcher that Isomem cannot talk to (", sign.name, "=",
         Quoted{variable(sign.name)}, "); ", sign.cure);
}

}  // namespace

std::unique_ptr<Bootstrap> join_job() {
    if (started_by_oshrun()) return join_oshrun();
    if (auto again = rejoin_cluster()) return again;
    // Variables pass down from an outer launcher, but an open socket is the innermost one's.
    if (const int socket = number_in("PMI_FD"); is_pmi_socket(socket)) {
        return join_through_pmi(socket);
    }
    if (started_by_torchrun()) return join_torchrun();  // which srun or mpirun may have started
    const bool speaks_pmix = !variable("PMIX_NAMESPACE").empty();
    const Sign* const sign = find_sign();
    const bool is_single =
        sign != nullptr && ((sign->is_size && number_in(sign->name) == 1) || is_slurm_shell(*sign));
    if (!speaks_pmix && (sign == nullptr || is_single)) return std::make_unique<Alone>();
    if (is_claimed_by_ancestor(rank_in_job())) return std::make_unique<Alone>();
    if (!speaks_pmix) refuse(*sign);

    // In a job of one task, as in `srun --pty bash`, any number of programs may then run.
    if (is_single && (sign == &signs.front() || variable("PMIX_NAMESPACE").starts_with("slurm."))) {
        return std::make_unique<Alone>();
    }
    claim_rank(rank_in_job(), "pmix");
    return join_cluster(connect_pmix());
}

std::optional<std::string_view> announced_rank() {
    if (started_by_oshrun())
        return setting::isomem_pe.find().value_or(Setting::Found{"", "0"}).value;
    if (is_pmi_socket(number_in("PMI_FD"))) return variable("PMI_RANK");
    if (started_by_torchrun()) return variable("RANK");
    for (const char* name : {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMI_ID"}) {
        if (!variable(name).empty()) return variable(name);
    }
    if (find_sign() == &signs.back() && number_in("SLURM_PROCID") >= 0)
        return variable("SLURM_PROCID");
    return std::nullopt;
}

}  // namespace isomem
