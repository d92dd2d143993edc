// Several threads of one PE.
#pragma once

enum { THREADS = 3 };

// Runs `work` on THREADS new threads, and waits for them.
void run_crew(void (*work)(int thread, void* shared), void* shared);
