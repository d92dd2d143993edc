// How a SIGQUIT to an oshrun that has handed its job to a cluster's launcher reaches PE 0.
//
// The launchers pass on no signal that a PE can ignore. So oshrun listens, and PE 0 connects and
// sends nothing. For each SIGQUIT, oshrun sends the word that it put in ISOMEM_OVERSEER and a
// count.
#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/polling.hpp"
#include "net/socket.hpp"

namespace isomem::launch {

/// oshrun's end.
class Overseer {
public:
    explicit Overseer(const std::vector<std::string>& interfaces);

    /// For ISOMEM_OVERSEER.
    [[nodiscard]] std::string address() const;

    /// The descriptors to wait on before calling serve() again.
    [[nodiscard]] std::vector<pollfd> awaited() const;
    void serve();

    /// False if nobody is connected.
    bool ask();

private:
    std::uint64_t word_;
    std::uint64_t count_ = 0;
    std::vector<net::Listener> listeners_;
    std::deque<Descriptor> callers_;
};

/// PE 0's end. If the address leads nowhere, nothing happens.
class OverseerLine {
public:
    /// `on_question` is called on a thread of its own.
    OverseerLine(std::string_view address, std::function<void()> on_question);
    OverseerLine(const OverseerLine&) = delete;
    OverseerLine& operator=(const OverseerLine&) = delete;
    ~OverseerLine();

private:
    void listen(const std::string& address, const std::function<void()>& on_question) const;

    Pipe stop_;
    std::thread thread_;
};

}  // namespace isomem::launch
