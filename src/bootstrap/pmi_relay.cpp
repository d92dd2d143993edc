#include "bootstrap/pmi_relay.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "base/log.hpp"
#include "base/polling.hpp"

namespace isomem {
namespace {

/// The program, and the libraries that may be an MPI. An interpreter loads those out of its sight.
std::vector<std::string> possible_mpis() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t /*size*/, void* list) {
            const std::string_view path = object->dlpi_name;
            if (path.empty() || path.find("mpi", path.rfind('/') + 1) != std::string_view::npos) {
                static_cast<std::vector<std::string>*>(list)->emplace_back(path);
            }
            return 0;
        },
        &paths);
    return paths;
}

bool says_yes(void* library, const char* question) {
    auto* const ask = reinterpret_cast<int (*)(int*)>(dlsym(library, question));
    int yes = 0;
    return ask != nullptr && ask(&yes) == 0 && yes != 0;
}

/// A spawn is a request of many lines for each program, and only the last is answered.
void pass_spawn_on(std::string request, LineSocket& mpi, PmiSocket& launcher) {
    while (!request.ends_with("\nendcmd")) request += "\n" + mpi.receive().value_or("endcmd");
    std::string words = request;
    std::ranges::replace(words, '\n', ' ');
    if (pmi_field(words, "spawnssofar") != pmi_field(words, "totspawns")) {
        return launcher.tell(request);
    }
    mpi.send(launcher.ask(request));
}

void serve(LineSocket mpi, PmiSocket& launcher) {
    while (const auto request = mpi.receive()) {
        const std::string_view command = pmi_field(*request, "cmd");
        if (command == "init" && pmi_field(*request, "pmi_version") != "1") {
            fail(Fault::mismatch,
                 "this MPI speaks PMI-2, and cannot share the launcher with Isomem; start the "
                 "job through PMIx, or use an MPI that speaks PMI-1");
        }
        if (command == "init") {
            mpi.send("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0");
        } else if (command == "finalize") {
            mpi.send("cmd=finalize_ack rc=0");
        } else if (command == "abort") {
            launcher.tell(*request);
        } else if (request->starts_with("mcmd=")) {
            pass_spawn_on(*request, mpi, launcher);
        } else {
            mpi.send(launcher.ask(*request));
        }
    }
}

}  // namespace

MpiStage mpi_stage() {
    MpiStage stage = MpiStage::unstarted;
    for (const std::string& path : possible_mpis()) {
        void* const library =
            dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (library == nullptr) continue;
        if (says_yes(library, "PMPI_Initialized")) {
            stage = says_yes(library, "PMPI_Finalized") ? MpiStage::finalized : MpiStage::running;
        }
        dlclose(library);
    }
    return stage;
}

void relay_for_mpi(int number, std::shared_ptr<PmiSocket> launcher) {
    auto [theirs, own_end] = socket_pair();
    auto ours = std::make_shared<Descriptor>(std::move(own_end));
    if (dup3(theirs.get(), number, O_CLOEXEC) < 0) fail_with_errno("cannot replace PMI_FD");
    start_helper("pmi", [ours, launcher = std::move(launcher)] {
        try {
            serve(LineSocket(std::move(*ours)), *launcher);
        } catch (const std::exception& error) {
            log(LogLevel::fatal, error.what());  // MPI now finds its socket closed, and fails
        }
    }).detach();
}

}  // namespace isomem
