// Stands in for the transport in a build without it.
#ifndef HAVE_VERBS

#include "base/error.hpp"
#include "transport/verbs/verbs_transport.hpp"

namespace isomem {
namespace {

[[noreturn]] void refuse() {
    fail(Fault::setting, "Isomem was built without verbs; configure it --with-verbs");
}

}  // namespace

std::vector<verbs::Port> verbs::survey_ports() { refuse(); }

std::unique_ptr<Transport> make_verbs_transport(const NetworkOptions& /*network*/,
                                                const VerbsOptions& /*options*/) {
    refuse();
}

}  // namespace isomem

#endif
