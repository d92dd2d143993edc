// oshrun's side of the protocol: gives out ranks, keeps what PEs share, and hears why a job must
// end.
#pragma once

#include <sys/types.h>

#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "base/polling.hpp"
#include "launch/ending.hpp"
#include "launch/protocol.hpp"

namespace isomem::launch {

class Service {
public:
    /// Where a PE stands with the library.
    enum class Stage { unstarted, started, finalized };

    /// A reason to end the job.
    struct Request {
        Ending ending;
        bool orderly = false;  ///< shmem_global_exit, not a failure
    };

    /// A PE whose connection closed before its goodbye.
    struct Loss {
        int pe;
        Clock::time_point when;
    };

    explicit Service(int pes);

    /// For ISOMEM_LAUNCHER.
    [[nodiscard]] const std::string& name() const { return name_; }

    /// The descriptors to wait on before calling serve() again.
    [[nodiscard]] std::vector<pollfd> awaited() const;

    /// Answers everything that has been sent so far. Never waits.
    void serve();

    /// The PE's process is gone, so a round that lacks it can never complete.
    void note_ended(int pe);

    /// Tells every PE, and any that connects later, to end: in order with the status of
    /// shmem_global_exit if one is given, and otherwise because the job has failed.
    void dismiss(std::optional<int> exit_status);

    /// Finds out what the PEs are doing, for take_reports().
    void inquire();
    std::string take_reports() { return std::exchange(reports_, {}); }

    [[nodiscard]] Stage stage(int pe) const { return ranks_.at(pe).stage; }
    [[nodiscard]] const std::optional<Request>& first_request() const { return request_; }
    [[nodiscard]] const std::optional<Loss>& first_loss() const { return loss_; }

    static Ending left_without_finalizing(int pe);

private:
    struct Connection {
        Descriptor socket;
        pid_t process;
        std::optional<int> pe = {};  ///< between its welcome and its goodbye
        bool ends_itself = false;    ///< it has sent exit, so it needs no dismissal
        bool garbled = false;        ///< not read again, but left open so that its PE adds no line
        std::deque<Packet> unsent = {};

        /// Never waits: what the socket has no room for goes in a later flush().
        void send(Packet packet);
        void flush();
    };

    struct Rank {
        Stage stage = Stage::unstarted;
        Connection* connection = nullptr;
        pid_t holder = 0;  ///< the process that last started the library
        std::optional<std::string> contribution;
        bool ended = false;
    };

    void accept_connections();
    void read_packets(Connection& connection);
    void handle(Connection& connection, Packet packet);
    Packet greet(Connection& connection, int pe);
    void contribute(int pe, Packet share);
    void send_values(Connection& connection, const Packet& fetch);
    void check_for_absentee();
    void release_rank(Connection& connection);
    void request(Ending ending, bool orderly = false);

    std::string name_;
    Descriptor listener_;
    std::list<Connection> connections_;
    std::vector<Rank> ranks_;
    std::size_t contributions_ = 0;
    std::vector<std::string> rounds_;  ///< each holds every PE's contribution, by rank
    std::optional<Request> request_;
    std::optional<Loss> loss_;
    std::optional<Packet> dismissal_;
    std::string reports_;
};

}  // namespace isomem::launch
