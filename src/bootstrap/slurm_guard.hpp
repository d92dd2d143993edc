// Ends a job under srun --mpi=pmi2 when this process dies, which that launcher does not do.
#pragma once

#include "base/descriptor.hpp"
#include "bootstrap/pmi_socket.hpp"

namespace isomem {

/// A shell, which is no child of the program, holds the launcher's socket and sleeps on another.
/// If that one closes while the guard is armed, the shell asks the launcher to abort.
class SlurmGuard {
public:
    /// Where there is no shell, it guards nothing.
    explicit SlurmGuard(int launcher_socket);

    void arm(bool armed) const { line_.send(armed ? "armed" : "at ease"); }
    void abandon() noexcept { line_.close(); }

private:
    LineSocket line_;
};

}  // namespace isomem
