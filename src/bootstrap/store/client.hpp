// A PE's side of the store, as a Bootstrap.
#pragma once

#include <memory>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/store/venue.hpp"

namespace isomem::store {

/// Returns once all PEs have come. PE 0 also starts the store, which lives as long as the result.
std::unique_ptr<Bootstrap> meet_at(const Venue& venue, const Terms& terms);

}  // namespace isomem::store
