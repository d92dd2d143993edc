// What a transport between nodes is given.
#pragma once

#include <functional>
#include <string>

#include "base/doorbell.hpp"
#include "base/error.hpp"
#include "base/settings.hpp"
#include "bootstrap/bootstrap.hpp"
#include "kernels/move.hpp"
#include "net/crypto.hpp"

namespace isomem {

struct NetworkOptions {
    Bootstrap& bootstrap;
    const Settings& settings;
    net::Key key;  ///< a random secret that the PEs of one world share

    /// To be rung after anything has arrived, which wakes this PE's sleeping waits.
    Doorbell& arrivals;

    /// Told, on any thread, of a peer that has died or cannot be reached, in a sentence that names
    /// the PE and its host. It returns at once. Operations to that peer then never complete. The
    /// fault is misuse or exhaustion if the cause lies with this PE.
    std::function<void(const Error& loss)> on_loss;

    /// Not zero once the world is broken, which ends a wait for a tile's lock.
    const std::uint32_t* halted = &never_halted;
};

}  // namespace isomem
