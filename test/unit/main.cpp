// Runs the unit test that is named, or lists them all.
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "unit.hpp"

namespace {

std::vector<CMUnitTest>& tests() {
    static std::vector<CMUnitTest> all;
    return all;
}

}  // namespace

bool isomem::unit::add_test(const char* name, CMUnitTestFunction run) noexcept {
    tests().push_back({name, run, nullptr, nullptr, nullptr});
    return true;
}

int main(int argc, char** argv) {
    // Assertions are made on many threads, from which CMocka cannot jump back.
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const std::string_view wanted = argc == 2 ? argv[1] : "";
    for (const CMUnitTest& test : tests()) {
        if (wanted == "--list") std::puts(test.name);
        if (wanted == test.name) return _cmocka_run_group_tests("unit", &test, 1, nullptr, nullptr);
    }
    if (wanted == "--list") return 0;
    std::fputs("usage: unit NAME | --list\n", stderr);
    return 2;
}
