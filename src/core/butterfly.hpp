// Who meets whom when all of a team's nodes must hear of each other, in logarithmic time.
#pragma once

#include <bit>
#include <vector>

namespace isomem {

/// The schedule has a power of two of places, and in round r each meets the one at distance 2^r.
/// Where there are more nodes than places, the first places also stand in for a guest, the next
/// node. So a range of places is a range of nodes.
class Butterfly {
public:
    Butterfly(int nodes, int own_node)
        : places_(static_cast<int>(std::bit_floor(static_cast<unsigned>(nodes)))),
          guests_(nodes - places_),
          own_node_(own_node),
          own_place_(own_node < 2 * guests_ ? own_node / 2 : own_node - guests_) {}

    [[nodiscard]] int places() const { return places_; }
    [[nodiscard]] int own_place() const { return own_place_; }

    /// For one past the last place, the number of nodes.
    [[nodiscard]] int node_at(int place) const {
        return place < guests_ ? 2 * place : place + guests_;
    }

    [[nodiscard]] bool is_guest() const { return node_at(own_place_) != own_node_; }
    [[nodiscard]] bool has_guest() const { return own_place_ < guests_ && !is_guest(); }

    /// A guest's host, or a host's guest.
    [[nodiscard]] int companion() const { return own_node_ ^ 1; }
    [[nodiscard]] int partner(int distance) const { return node_at(own_place_ ^ distance); }

    /// Every node that this one meets.
    [[nodiscard]] std::vector<int> neighbours() const {
        std::vector<int> nodes;
        if (own_place_ < guests_) nodes.push_back(companion());
        for (int distance = 1; distance < places_ && !is_guest(); distance *= 2) {
            nodes.push_back(partner(distance));
        }
        return nodes;
    }

private:
    int places_;
    int guests_;
    int own_node_;
    int own_place_;
};

}  // namespace isomem
