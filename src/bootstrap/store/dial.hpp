// How a PE finds the store, and is admitted to it.
#pragma once

#include <memory>

#include "bootstrap/store/channel.hpp"
#include "bootstrap/store/venue.hpp"

namespace isomem::store {

struct Admission {
    std::unique_ptr<Channel> channel;
    Hello first;  ///< PE 0's
};

/// Calls again and again while PE 0 may yet come, until the thread's Deadline.
Admission dial(const Venue& venue, const Terms& terms);

}  // namespace isomem::store
