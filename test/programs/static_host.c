// Loads static_module.c and runs it: MODULE local|global TARGET.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static long host_global;

static int is_in_shared_memory(const void* address) {
    FILE* mappings = fopen("/proc/self/maps", "r");
    char sharing = '?';
    for (char line[4096]; mappings != NULL && fgets(line, sizeof line, mappings) != NULL;) {
        size_t from = 0;
        size_t to = 0;
        char rights[5];
        if (sscanf(line, "%zx-%zx %4s", &from, &to, rights) != 3) continue;
        if (from <= (size_t)address && (size_t)address < to) sharing = rights[3];
    }
    if (mappings != NULL) fclose(mappings);
    return sharing != 'p';
}

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    const int scope = strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    void* module = dlopen(argv[1], RTLD_NOW | scope);
    if (module == NULL) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    void (*run_module)(long*, const char*) = dlsym(module, "run_module");
    run_module(&host_global, argv[3]);
    puts(is_in_shared_memory(&host_global) ? "remapped" : "untouched");
    // The library has yet to finalize at exit, so it must outlast the module.
    return dlclose(module);
}
