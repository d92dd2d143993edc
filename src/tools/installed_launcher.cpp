#include "tools/installed_launcher.hpp"

#include <wordexp.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>

#include "base/error.hpp"
#include "base/settings.hpp"

namespace isomem::tools {
namespace {

using Kind = InstalledLauncher::Kind;

#ifdef HAVE_PMIX
constexpr bool has_pmix = true;
#else
constexpr bool has_pmix = false;
#endif

/// All that the program prints. Nothing if it cannot be run.
std::optional<std::string> answer_of(const std::string& program, const char* option) {
    const std::string command = text("exec </dev/null 2>&1; command -v ", shell_quoted(program),
                                     " >/dev/null && echo && ", shell_quoted(program), " ", option);
    FILE* const pipe = popen(command.c_str(), "re");  // NOLINT(cert-env33-c): the word is quoted
    if (pipe == nullptr) fail_with_errno("cannot run ", Quoted{program});
    std::string answer;
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) answer += static_cast<char>(letter);
    pclose(pipe);
    return answer.empty() ? std::nullopt : std::optional(answer);
}

/// By what it says of itself, since any of them may be called mpirun.
std::optional<Kind> kind_in(std::string_view version) {
    static constexpr std::array<std::pair<std::string_view, Kind>, 8> marks{{
        {"(OpenRTE)", Kind::open_mpi_4},
        {"(Open MPI) 3.", Kind::open_mpi_4},
        {"(Open MPI) 4.", Kind::open_mpi_4},
        {"(Open MPI)", Kind::prrte},
        {"(PRRTE)", Kind::prrte},
        {"HYDRA", Kind::hydra},
        {"Intel(R) MPI", Kind::hydra},
        {"\nslurm", Kind::slurm},
    }};
    for (const auto& [mark, kind] : marks) {
        if (version.find(mark) != std::string_view::npos) return kind;
    }
    return std::nullopt;
}

bool can_be_joined(Kind kind) { return has_pmix || kind == Kind::slurm || kind == Kind::hydra; }

/// Split and unquoted as a shell would, but no command in it is run.
std::vector<std::string> words_of_setting() {
    const char* const name = setting::isomem_launch_with.names[0];
    const char* const value = std::getenv(name);
    if (value == nullptr) return {};
    std::string written = value;
    written.erase(written.find_last_not_of("\r\n") + 1);
    wordexp_t words{};
    if (wordexp(written.c_str(), &words, WRDE_NOCMD) != 0) {
        fail(Fault::setting, "cannot read ", name, "=", Quoted{written},
             "; give one command, quoted as for a shell");
    }
    std::vector<std::string> copies(words.we_wordv, words.we_wordv + words.we_wordc);
    wordfree(&words);
    return copies;
}

Kind kind_of_chosen(const std::string& program) {
    const auto refuse = [&](const char* why) {
        fail(Fault::setting, "ISOMEM_LAUNCH_WITH names ", Quoted{program}, ", which ", why);
    };
    const auto version = answer_of(program, "--version");
    if (!version) refuse("was not found; give its path, or add its folder to PATH");
    const bool is_oshrun = program.substr(program.rfind('/') + 1) == "oshrun";
    const auto kind = is_oshrun ? std::nullopt : kind_in(version.value_or(""));
    if (!kind) refuse("is none of srun, Open MPI's mpirun, prterun and MPICH's mpiexec");
    if (kind && !can_be_joined(*kind)) {
        refuse("speaks PMIx; build Isomem with libpmix-dev, or name MPICH's mpiexec");
    }
    return kind.value_or(Kind::hydra);
}

}  // namespace

InstalledLauncher InstalledLauncher::find(bool in_slurm_allocation) {
    const std::vector<std::string> words = words_of_setting();
    if (!words.empty() && !words.front().starts_with('-')) {
        return {kind_of_chosen(words.front()), words.front(), {words.begin() + 1, words.end()}};
    }
    for (const std::string program : {"srun", "mpirun", "mpiexec", "prterun", "mpirun.openmpi",
                                      "mpiexec.hydra", "mpiexec.mpich"}) {
        if (program == "srun" && !in_slurm_allocation) continue;
        const auto kind = kind_in(answer_of(program, "--version").value_or(""));
        if (kind && can_be_joined(*kind)) return {*kind, program, words};
    }
    fail(Fault::system, "a job on other hosts needs a cluster's launcher, and none is on PATH; ",
         has_pmix ? "install Open MPI's mpirun or MPICH's mpiexec" : "install MPICH's mpiexec",
         ", or name one in ISOMEM_LAUNCH_WITH");
}

std::string InstalledLauncher::best_slurm_protocol() const {
    std::istringstream offered(answer_of(program, "--mpi=list").value_or(""));
    std::string best;
    for (std::string word; offered >> word;) {
        if (has_pmix && word == "pmix") return word;
        if (word == "pmi2") best = word;
    }
    if (best.empty()) {
        fail(Fault::system, "srun --mpi=list offers ", has_pmix ? "neither pmix nor" : "no",
             " pmi2; name another launcher in ISOMEM_LAUNCH_WITH");
    }
    return best;
}

std::string shell_quoted(std::string_view word) {
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

}  // namespace isomem::tools
