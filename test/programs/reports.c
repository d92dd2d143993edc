// The error handler, the error message and the log.
#include "embedding.h"

static void print_line(int level, const char* message, void* name) {
    static const char* const levels[] = {"debug", "info", "warn", "error", "fatal"};
    printf("%s %s %s\n", (const char*)name, levels[level], message);
}

static void make_an_error(void) { CHECK(shmemx_set_log_level(99) == SHMEMX_ERROR_MISUSE); }

// A message of each level, if a setting is misspelt.
SCENARIO(every_level) {
    if (!argument_is(0, "default")) CHECK(shmemx_set_log_level((int)number(0)) == SHMEMX_SUCCESS);
    if (argument_is(1, "logger")) shmemx_set_logger(print_line, "logger");
    shmem_init();
    make_an_error();
    shmem_int_p(NULL, 0, 0);
}

static void hand_over(int level, const char* message, void* context) {
    print_line(level, message, context);
    shmemx_set_logger(print_line, "third");
}

SCENARIO(loggers_in_turn) {
    shmemx_set_logger(print_line, "first");
    make_an_error();
    shmemx_set_logger(hand_over, "second");
    make_an_error();
    make_an_error();
    shmemx_set_logger(NULL, NULL);
    make_an_error();
}

static void* fail_differently(void* unused) {
    (void)unused;
    CHECK(shmemx_error_message()[0] == '\0');
    CHECK(shmemx_get_uniqueid(NULL) != SHMEMX_SUCCESS);
    SAYS("shmemx_get_uniqueid");
    return NULL;
}

SCENARIO(a_message_for_each_thread) {
    shmemx_set_log_level(SHMEMX_LOG_FATAL);
    CHECK(shmemx_error_message()[0] == '\0');
    make_an_error();
    const char* message = shmemx_error_message();
    join(start_thread(fail_differently, NULL));
    shmem_init();
    shmem_finalize();
    CHECK(message == shmemx_error_message());
    SAYS("shmemx_set_log_level: level 99");
}

#define CHECK_MISTAKE(call)                      \
    do {                                         \
        call;                                    \
        CHECK(handled() == SHMEMX_ERROR_MISUSE); \
    } while (0)

SCENARIO(local_mistakes) {
    become_pes(3);
    init_all();
    handle_errors();
    long* words = shmem_calloc(2, sizeof *words);
    uint32_t* signals = shmem_calloc(2, sizeof *signals);
    long own = 7;
    const int pe = next_pe();
    CHECK_MISTAKE(shmem_long_p(words, 1, pes));
    SAYS("shmem_long_p");
    CHECK_MISTAKE(shmem_long_put(words, &own, SIZE_MAX / 4, pe));
    CHECK_MISTAKE(CHECK(shmem_long_g(&own, pe) == 0));
    CHECK_MISTAKE(shmem_long_get(&own, words, 1, -1));
    CHECK_MISTAKE(CHECK(shmem_long_atomic_fetch_inc(&own, pe) == 0));
    CHECK_MISTAKE(shmem_long_wait_until(words, 99, 1));
    CHECK_MISTAKE(shmem_set_lock(&own));
    CHECK_MISTAKE(shmem_ctx_long_p(SHMEM_CTX_INVALID, words, 1, pe));
    CHECK_MISTAKE(CHECK(shmemx_heap_base(99) == NULL));
    // The data must not go if the signal cannot.
    CHECK_MISTAKE(shmemx_long_put_signal32(words, &own, 1, signals, 1, 99, pe));
    CHECK_MISTAKE(shmemx_long_put_signal32(words, &own, 1, NULL, 1, SHMEM_SIGNAL_SET, pe));
    uint32_t* misaligned = (void*)((char*)signals + 2);
    CHECK_MISTAKE(shmemx_long_put_signal32(words, &own, 1, misaligned, 1, SHMEM_SIGNAL_SET, pe));
    shmem_barrier_all();
    CHECK(own == 7 && words[0] == 0 && words[1] == 0 && signals[0] == 0 && signals[1] == 0);
    check_world_works(me, pes);
    shmem_finalize();
    CHECK(handled() == SHMEMX_SUCCESS);
}

SCENARIO(a_handler_for_each_world) {
    become_pes(1);
    handle_errors();
    shmemx_world_t handling = create_world(0, 1);
    shmemx_world_t strict = create_world(0, 1);
    choose(strict);
    shmemx_set_error_handler(NULL, NULL);
    choose(handling);
    CHECK_MISTAKE(shmem_int_p(NULL, 0, 0));
    say("handled");
    choose(strict);
    shmem_long_p(NULL, 0, 0);
}

SCENARIO(a_handler_in_the_attributes) {
    become_pes(1);
    shmem_init();
    shmemx_init_attr_t attr = attributes_of(0, 1);
    attr.error_handler = keep_code;
    attr.error_context = &handled_anywhere;
    shmemx_world_t world = create_with(&attr);
    choose(world);
    shmem_team_t team = team_of_all();
    choose(SHMEMX_WORLD_NONE);
    long word = 0;
    CHECK(shmem_long_broadcast(team, &word, &word, 1, 7) == SHMEMX_ERROR_MISUSE);
    CHECK(handled() == SHMEMX_ERROR_MISUSE && handled_world == world);
    CHECK(shmem_team_sync(team) == SHMEMX_ERROR_BROKEN);
    check_world_works(0, 1);
    CHECK(shmemx_world_finalize(world) == SHMEMX_ERROR_BROKEN);
}

static void check_is_broken(long* word) {
    CHECK(shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    CHECK(shmem_team_sync(SHMEM_TEAM_WORLD) != 0 && handled() == SHMEMX_ERROR_BROKEN);
    CHECK(shmem_malloc(8) == NULL && handled() == SHMEMX_ERROR_BROKEN);
    shmem_long_wait_until(word, SHMEM_CMP_EQ, 1);
    CHECK(handled() == SHMEMX_ERROR_BROKEN);
}

// The culprit, which is the first argument, makes a collective mistake and finalizes at once. The
// others wait for it, or for a word, or make no call at all.
SCENARIO(a_collective_fails) {
    become_pes(4);
    handle_errors();
    init_all();
    long* word = shmem_calloc(1, sizeof *word);
    meet_outside();
    const int distance = (me + pes - (int)number(0)) % pes;
    if (distance == 0) {
        CHECK_MISTAKE(CHECK(shmem_long_broadcast(SHMEM_TEAM_WORLD, word, word, 1, pes) != 0));
    } else if (distance == 1) {
        CHECK(shmem_long_broadcast(SHMEM_TEAM_WORLD, word, word, 1, 0) != 0);
    } else if (distance == 2) {
        shmem_long_wait_until(word, SHMEM_CMP_EQ, 1);
    }
    AWAIT(shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    check_is_broken(word);
    shmem_finalize();
    CHECK(shmemx_init_status() == SHMEMX_STATUS_NOT_STARTED);

    init_all();
    handled_anywhere = 0;
    check_world_works(me, pes);
    shmem_finalize();
    CHECK(handled_anywhere == 0);
}

// The last process dies. The first argument is its rank, and the others go on without it.
SCENARIO(a_pe_is_killed) {
    become_pes(4);
    handle_errors();
    const int victim = (int)number(0);
    const shmemx_init_attr_t attr = attributes_of((me + 1 + victim) % pes, pes);
    CHECK(try_init(&attr) == SHMEMX_SUCCESS);
    long* word = shmem_calloc(1, sizeof *word);
    meet_outside();
    if (me == pes - 1) raise(SIGKILL);
    if (me == 0) shmem_barrier_all();
    if (me == 1) shmem_long_wait_until(word, SHMEM_CMP_EQ, 1);
    AWAIT(shmemx_init_status() == SHMEMX_STATUS_BROKEN);
    check_is_broken(word);
    char name[16];
    snprintf(name, sizeof name, "PE %d ", victim);
    SAYS(name);
    CHECK(shmemx_world_finalize(shmemx_world_get_current()) == SHMEMX_ERROR_BROKEN);

    // The count of arrivals must be a multiple of the new size.
    while (me == 0 && board->arrivals % (pes - 1) != 0) ++board->arrivals;
    if (me == 0) board->flag = 1;
    AWAIT(board->flag == 1);
    --pes;
    init_all();
    check_world_works(me, pes);
    shmem_finalize();
    say("done");
}

SCENARIO(one_pe_has_no_handler) {
    become_pes(2);
    if (me == 1) handle_errors();
    init_all();
    meet_outside();
    if (me == 1) {
        shmem_free(&me);
        shmem_finalize();
    } else {
        shmem_barrier_all();
        say("survived");
    }
}

int main(int argc, char** argv) {
    run_scenario(argc, argv);
    await_forks();
    return 0;
}
