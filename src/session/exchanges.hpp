// The collectives on references.
#pragma once

#include "session/post.hpp"
#include "session/protocol.hpp"

namespace isomem::session {

/// Such as "allreduce".
const char* name_of(Op collective);

/// The members first show each other their operands. If those will not do, all throw alike, a
/// Failure or a Fault::misuse, and nothing has been cut short. A dest that is none, or has failed,
/// becomes a new tensor.
void exchange(Post& post, const Command& command, const Value& source, Value& dest);

}  // namespace isomem::session
