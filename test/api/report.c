#include "report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

#ifdef FOR_CHECK_GPU

void prepare_reports(void) { (void)setvbuf(stdout, NULL, _IOLBF, 0); }

int run_and_report(const char* group, const struct test* tests, size_t count, void (*run)(void**)) {
    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        void* test = (void*)&tests[i];
        run(&test);
        printf("ok %zu - %s: %s\n", i + 1, group, tests[i].name);
    }
    return 0;
}

void report_failure(const char* file, int line, const char* message) {
    (void)fprintf(stderr, "%s:%d: %s\n", file, line, message);
    abort();
}

#else

// It needs the standard headers first.
#include <cmocka.h>

void prepare_reports(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    cmocka_set_message_output(CM_OUTPUT_TAP);
}

int run_and_report(const char* group, const struct test* tests, size_t count, void (*run)(void**)) {
    struct CMUnitTest* units = allocate(count * sizeof *units);
    for (size_t i = 0; i < count; i++) {
        units[i] = (struct CMUnitTest){
            .name = tests[i].name, .test_func = run, .initial_state = (void*)&tests[i]};
    }
    const int failures = _cmocka_run_group_tests(group, units, count, NULL, NULL);
    free(units);
    return failures;
}

void report_failure(const char* file, int line, const char* message) {
    print_error("%s:%d: %s\n", file, line, message);
    _fail(file, line);
    abort();  // _fail has, but is not declared so
}

#endif
