// What the programs with kernels share. They touch device memory only through the library.
#pragma once

#include <shmemx.h>

#include <cstdio>
#include <isomem/launch.hpp>
#include <string>
#include <thread>
#include <vector>

using namespace isomem::device;

struct Trial {
    Handle world;
    int left;
    int me;
    int right;
    int* failed_line;
};

/// In a kernel that has a `trial`. The store is plain, since the library is what is in doubt.
#define CHECK(condition) ((condition) ? void() : void(*trial.failed_line = __LINE__))

#define REQUIRE(condition) require(condition, __LINE__)

inline void require(bool holds, int line) {
    if (holds) return;
    std::fprintf(stderr, "PE %d: the check in line %d has failed\n", shmem_my_pe(), line);
    shmem_global_exit(1);
}

template <typename T>
T* zeros(Size count) {
    void* const block = shmemx_calloc_in(SHMEMX_MEM_DEVICE, count, sizeof(T));
    REQUIRE(block != nullptr);
    return static_cast<T*>(block);
}

inline Trial begin_trials() {
    const Handle world = handle();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    return {world, (me + pes - 1) % pes, me, (me + 1) % pes, zeros<int>(1)};
}

/// Runs the body on that many PEs, which are threads of this process.
inline void on_thread_pes(int pes, void (*body)()) {
    shmemx_uniqueid_t id = SHMEMX_UNIQUEID_INITIALIZER;
    REQUIRE(shmemx_get_uniqueid(&id) == SHMEMX_SUCCESS);
    const auto live = [&](int pe) {
        shmemx_init_attr_t attr = SHMEMX_INIT_ATTR_INITIALIZER;
        shmemx_world_t world{};
        REQUIRE(shmemx_set_attr_uniqueid_args(pe, pes, &id, &attr) == SHMEMX_SUCCESS &&
                shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, &attr, &world) == SHMEMX_SUCCESS &&
                shmemx_world_set_current(world) == SHMEMX_SUCCESS);
        body();
        shmem_finalize();
    };
    std::vector<std::thread> threads;
    threads.reserve(pes);
    for (int pe = 0; pe < pes; ++pe) threads.emplace_back(live, pe);
    for (std::thread& thread : threads) thread.join();
}

inline void require_no_failed_check(const Trial& trial) {
    const int line = shmem_int_g(trial.failed_line, trial.me);
    require(line == 0, line);
}

inline bool contains(const std::string& text, const char* part) {
    return text.find(part) != std::string::npos;
}
