#include "bootstrap/pmix.hpp"

#include "base/error.hpp"
#include "base/shared_library.hpp"

#ifdef HAVE_PMIX

#include <dlfcn.h>
#include <pmix.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>

#include "base/helper_thread.hpp"

namespace isomem {
namespace {

void* load_library() {
    // By its bare name first, which finds the copy that an MPI has loaded. Its plug-ins need
    // RTLD_GLOBAL.
    for (const char* path : {"libpmix.so.2", PMIX_LIBRARY_FOLDER "/libpmix.so.2"}) {
        if (void* const library = open_library(path, RTLD_NOW | RTLD_GLOBAL)) return library;
    }
    fail(Fault::setting, "the launcher speaks PMIx, but libpmix cannot be loaded (", dlerror(),
         "); install it on this host, or add its folder to LD_LIBRARY_PATH");
}

/// Only functions and structures that are alike in every PMIx since 2 are used, and none of the
/// header's macros, which call functions of their own version.
struct Library {
    template <typename Function>
    Function* find(const char* name) const {
        return reinterpret_cast<Function*>(find_function(handle, name, "PMIx 4"));
    }

    void* handle = load_library();
    decltype(PMIx_Init)* init = find<decltype(PMIx_Init)>("PMIx_Init");
    decltype(PMIx_Initialized)* is_initialized =
        find<decltype(PMIx_Initialized)>("PMIx_Initialized");
    decltype(PMIx_Put)* put = find<decltype(PMIx_Put)>("PMIx_Put");
    decltype(PMIx_Commit)* commit = find<decltype(PMIx_Commit)>("PMIx_Commit");
    decltype(PMIx_Fence)* fence = find<decltype(PMIx_Fence)>("PMIx_Fence");
    decltype(PMIx_Get)* get = find<decltype(PMIx_Get)>("PMIx_Get");
    decltype(PMIx_Abort)* abort = find<decltype(PMIx_Abort)>("PMIx_Abort");
    decltype(PMIx_Finalize)* finalize = find<decltype(PMIx_Finalize)>("PMIx_Finalize");
    decltype(PMIx_Error_string)* explain = find<decltype(PMIx_Error_string)>("PMIx_Error_string");
};

struct FreeValue {
    void operator()(pmix_value_t* value) const {
        if (value->type == PMIX_STRING) std::free(value->data.string);
        if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
        std::free(value);
    }
};
using Value = std::unique_ptr<pmix_value_t, FreeValue>;

/// PMIx declares a key as an array of full length.
std::array<char, PMIX_MAX_KEYLEN + 1> padded(std::string_view key) {
    std::array<char, PMIX_MAX_KEYLEN + 1> letters{};
    key.copy(letters.data(), PMIX_MAX_KEYLEN);
    return letters;
}

pmix_info_t flag(std::string_view name, bool value = true) {
    pmix_info_t info{};
    name.copy(info.key, PMIX_MAX_KEYLEN);
    info.value.type = PMIX_BOOL;
    info.value.data.flag = value;
    return info;
}

class Pmix final : public Launcher {
public:
    Pmix() {
        // PMIx's thread takes its name, signal mask and CPUs from ours, and so counts as a helper.
        pmix_status_t status = PMIX_SUCCESS;
        start_helper("pmix", [&] { status = library_.init(&self_, nullptr, 0); }).join();
        if (status != PMIX_SUCCESS) {
            fail(Fault::broken, "the launcher's PMIx server does not answer (",
                 library_.explain(status),
                 "); put the launcher's own libpmix on LD_LIBRARY_PATH, or unset PMIX_NAMESPACE "
                 "if no launcher started this process");
        }
        size_ = number(PMIX_JOB_SIZE, PMIX_RANK_WILDCARD).value_or(0);
        if (size_ < 1) {
            fail(Fault::broken, "the launcher's PMIx server gives no size for the job; ",
                 "in a program that uses MPI, call shmem_init before MPI_Finalize");
        }
        initialize_for_open_mpi_5();
    }

    [[nodiscard]] int rank() const override { return static_cast<int>(self_.rank); }
    [[nodiscard]] int size() const override { return size_; }

    std::optional<HostMap> hosts() override {
        if (number(PMIX_LOCAL_SIZE, PMIX_RANK_WILDCARD) == size_) return HostMap();
        if (const Value map = known(PMIX_ANL_MAP, PMIX_RANK_WILDCARD, PMIX_STRING)) {
            if (auto hosts = HostMap::parse(map->data.string, size_)) return hosts;
        }
        std::vector<int> hosts;
        for (int pe = 0; pe < size_; ++pe) {
            const auto host = number(PMIX_NODEID, static_cast<pmix_rank_t>(pe));
            if (!host) return std::nullopt;
            hosts.push_back(*host);
        }
        return HostMap(std::move(hosts));
    }

    void publish(const std::string& key, std::string_view bytes) override {
        pmix_value_t value{};
        value.type = PMIX_BYTE_OBJECT;
        value.data.bo = {const_cast<char*>(bytes.data()), bytes.size()};
        check(library_.put(PMIX_GLOBAL, padded(key).data(), &value), "store a value");
        check(library_.commit(), "store a value");
        // Under Slurm 22.05, a fence that collects nothing does not wait for the other hosts.
        const bool collects = std::string_view(self_.nspace).starts_with("slurm.");
        const pmix_info_t collect = flag(PMIX_COLLECT_DATA, collects);
        const pmix_proc_t everyone = process(PMIX_RANK_WILDCARD);
        check(library_.fence(&everyone, 1, &collect, 1), "meet the other PEs");
    }

    std::string look_up(const std::string& key, int pe) override {
        const std::shared_lock not_parting(parting_);
        const pmix_proc_t owner = process(static_cast<pmix_rank_t>(pe));
        pmix_value_t* found = nullptr;
        pmix_status_t status = library_.get(&owner, padded(key).data(), nullptr, 0, &found);
        const Value value(found);
        if (status == PMIX_SUCCESS && value->type != PMIX_BYTE_OBJECT) status = PMIX_ERROR;
        check(status, text("get the start-up data of PE ", pe));
        return {value->data.bo.bytes, value->data.bo.size};
    }

    void abort(int status) override {
        // Open MPI 5's launcher can hang if this process exits while it acts on the request.
        if (library_.abort(status, "", nullptr, 0) == PMIX_SUCCESS)
            std::this_thread::sleep_for(std::chrono::seconds(2));
    }

    void part() override {
        parting_.lock();  // for good: a later look-up waits for the process to end
        // An MPI that is still running has a count of its own.
        while (library_.is_initialized() != 0 && library_.finalize(nullptr, 0) == PMIX_SUCCESS)
            continue;
    }

private:
    /// Open MPI 5 leaves out its PMIx_Init if another has been made, and then fails for want of
    /// its own name. So that call is made for it, if the name is where it is known to be, unset.
    void initialize_for_open_mpi_5() const {
        struct ProcessInfo {
            std::uint32_t job, rank;
            pmix_proc_t name;
        };
        void* const opal = dlopen("libopen-pal.so.80", RTLD_LAZY | RTLD_NOLOAD);
        if (opal == nullptr) return;
        auto* const info = static_cast<ProcessInfo*>(dlsym(opal, "opal_process_info"));
        if (info != nullptr && info->name.nspace[0] == '\0' &&
            info->name.rank == PMIX_RANK_INVALID) {
            library_.init(&info->name, nullptr, 0);
        }
        dlclose(opal);
    }

    [[nodiscard]] pmix_proc_t process(pmix_rank_t rank) const {
        pmix_proc_t named = self_;
        named.rank = rank;
        return named;
    }

    /// What the launcher told this process when it joined. It costs no traffic.
    [[nodiscard]] Value known(const char* key, pmix_rank_t rank, pmix_data_type_t type) const {
        const pmix_proc_t about = process(rank);
        const pmix_info_t only_here = flag(PMIX_OPTIONAL);
        pmix_value_t* found = nullptr;
        if (library_.get(&about, padded(key).data(), &only_here, 1, &found) != PMIX_SUCCESS)
            return {};
        Value value(found);
        return value && value->type == type ? std::move(value) : nullptr;
    }

    [[nodiscard]] std::optional<int> number(const char* key, pmix_rank_t rank) const {
        const Value value = known(key, rank, PMIX_UINT32);
        return value ? std::optional(static_cast<int>(value->data.uint32)) : std::nullopt;
    }

    void check(pmix_status_t status, std::string_view action) const {
        if (status == PMIX_SUCCESS) return;
        fail(Fault::broken, "cannot ", action,
             " through the launcher (PMIx: ", library_.explain(status),
             "); see whether another PE has failed");
    }

    Library library_;
    pmix_proc_t self_{};
    int size_ = 0;
    std::shared_mutex parting_;
};

}  // namespace

std::unique_ptr<Launcher> connect_pmix() { return std::make_unique<Pmix>(); }

}  // namespace isomem

#else

std::unique_ptr<isomem::Launcher> isomem::connect_pmix() {
    fail(Fault::setting,
         "the launcher speaks PMIx, and Isomem was built without it; install libpmix-dev and "
         "build again, or use oshrun, MPICH's mpiexec or srun --mpi=pmi2");
}

#endif
