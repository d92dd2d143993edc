// How PE 0 reports for all, in TAP: through CMocka, or by itself for `make check-gpu`.
#pragma once

#include <stddef.h>

struct test;

// Comes before any thread starts.
void prepare_reports(void);

// Calls `run` with the address of a pointer to each test, and gives the number that failed.
int run_and_report(const char* group, const struct test* tests, size_t count, void (*run)(void**));

// Ends the process, since a PE that went on to the next test would leave the others waiting.
__attribute__((noreturn)) void report_failure(const char* file, int line, const char* message);
