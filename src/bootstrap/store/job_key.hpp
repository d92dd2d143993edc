// The key of a meeting at an address, which the PEs must have before they meet.
#pragma once

#include <string_view>

#include "bootstrap/store/venue.hpp"

namespace isomem::store {

net::Key key_from(std::string_view words);

/// Gives the venue ISOMEM_JOB_KEY. Without that, it is the user's key file, which is made if there
/// is none; or, if the PEs have certificates, a key that all know.
void set_job_key(Venue& venue, bool has_certificates);

}  // namespace isomem::store
