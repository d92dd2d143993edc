// Runs one job on this machine, from the start of its PEs to its one status and line.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launch/ending.hpp"
#include "launch/input_relay.hpp"
#include "launch/output_relay.hpp"
#include "launch/processes.hpp"
#include "launch/service.hpp"
#include "launch/signals.hpp"

namespace isomem::launch {

/// The first cause of an ending decides the status and the line. What follows from it, such as
/// the deaths of the other PEs, is not reported.
class Job {
public:
    Job(int pes, const std::vector<std::string>& command);

    /// Starts one PE on each list of CPUs.
    void start(const std::vector<CpuList>& binding);

    /// Returns the job's status once its processes are gone and its output is written.
    int wait();

private:
    void wait_for_event();
    void handle_signal(int signal);
    void judge(const Processes::Change& change);
    [[nodiscard]] std::optional<Ending> explain(const Processes::Change& change) const;
    void heed_service();
    void meet_deadlines();
    [[nodiscard]] Clock::time_point loss_deadline() const;

    void record(Ending ending);
    void end(Ending ending, bool orderly = false);
    bool wait_for_reader(pollfd awaited);
    int conclude();

    std::string program_;
    Signals signals_;
    OutputRelay output_;
    InputRelay input_;
    Service service_;
    Processes processes_;  // last, so that the PEs die first when an exception ends the job

    std::optional<Ending> ending_;
    std::optional<int> awaited_pe_;  ///< its loss is the ending, unless its status says more
    bool dismissed_ = false;
    bool orderly_ = false;
    Clock::time_point terminate_at_ = never;
    Clock::time_point kill_at_ = never;
    int stop_signal_ = 0;  ///< the last signal by which oshrun was asked to end
    bool interrupted_ = false;
};

}  // namespace isomem::launch
