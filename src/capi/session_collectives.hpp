// Collectives on the references of a session.
#pragma once

#include "capi/session_boundary.hpp"

namespace isomem::capi {

struct SessionOperands {
    shmemx_session_t session;
    shmemx_ref_t dest;
    shmemx_ref_t source;
};

int session_collective(Routine routine, session::Op collective, SessionOperands operands,
                       unsigned flags = 0, int op = SHMEMX_OP_SUM) noexcept;
int session_send(Routine routine, SessionOperands operands, int sender, int receiver) noexcept;

}  // namespace isomem::capi
