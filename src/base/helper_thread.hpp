// The library's own threads.
#pragma once

#include <functional>
#include <thread>

namespace isomem {

/// A plain one. Unlike std::thread, it says what to do if the system refuses.
std::thread start_thread(std::function<void()> body);

/// Starts a thread that takes no signals, and may run on all the job's CPUs so that it need not
/// wait for that of a PE which computes. `job` is a word of up to 8 letters, for its name.
std::thread start_helper(const char* job, std::function<void()> body);

/// Likewise, for one that makes calls in the program's stead, or waits as those do.
std::thread start_deputy(const char* job, std::function<void()> body);

/// Whether the caller is the only thread of the process that can do anything for the program.
bool is_only_thread_of_program();

}  // namespace isomem
