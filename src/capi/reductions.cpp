#include "capi/reductions.hpp"

namespace isomem::capi {

int reduce(Routine routine, const Members& members, const Operands& operands) noexcept {
    return members.run(routine, [&](Team& team) { collective::reduce(team, operands); });
}

int scan(Routine routine, const Members& members, const Operands& operands, Scan kind) noexcept {
    return members.run(routine, [&](Team& team) { collective::scan(team, operands, kind); });
}

}  // namespace isomem::capi
