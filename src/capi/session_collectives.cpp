#include "capi/session_collectives.hpp"

namespace isomem::capi {

int session_collective(Routine routine, session::Op collective, SessionOperands operands,
                       unsigned flags, int op) noexcept {
    return in_session(routine, operands.session, [&](session::Controller& controller) {
        require_flags(flags, session::in_group);
        name_of(ReduceOp(op));
        controller.exchange({.op = collective,
                             .reduce_op = static_cast<std::uint8_t>(op),
                             .flags = static_cast<std::uint16_t>(flags),
                             .target = id_of(operands.dest)},
                            id_of(operands.source));
    });
}

int session_send(Routine routine, SessionOperands operands, int sender, int receiver) noexcept {
    return in_session(routine, operands.session, [&](session::Controller& controller) {
        controller.exchange({.op = session::Op::send,
                             .target = id_of(operands.dest),
                             .from = sender,
                             .to = receiver},
                            id_of(operands.source));
    });
}

}  // namespace isomem::capi
