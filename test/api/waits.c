// The wait and test families agree with a plain comparison, and notice every kind of update.
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "forms.h"
#include "harness.h"

enum { WORDS = 5, CASES = 150, PATIENCE = 1000 };

static const int comparisons[] = {SHMEM_CMP_EQ, SHMEM_CMP_NE, SHMEM_CMP_GT,
                                  SHMEM_CMP_GE, SHMEM_CMP_LT, SHMEM_CMP_LE};

// A call, with room for its arguments. Its words are symmetric.
struct watch {
    const struct form* form;
    struct call call;
    uint64_t values[WORDS];
    int status[WORDS];
    size_t indices[WORDS + 1];
};

static void* nth(const struct form* form, void* array, size_t i) {
    return (char*)array + i * form->element->size;
}

static bool on_set(const struct form* form) { return form->routine >= WATCH_ALL; }

// It asks whether the words differ from zero.
static void start_watch(struct watch* watch, const struct form* form, void* words) {
    describe("%s", form->name);
    *watch = (struct watch){.form = form};
    watch->call = (struct call){.dest = words,
                                .source = watch->values,
                                .count = on_set(form) ? WORDS : 1,
                                .comparison = SHMEM_CMP_NE,
                                .indices = watch->indices};
}

_Static_assert(LDBL_MANT_DIG >= 64, "a long double holds the value of any word");

static long double value_of(const struct element* element, const void* word) {
    return is_integer(element) ? (long double)load_integer(element, word)
                               : load_number(element, word).real;
}

static bool compare(long double word, int comparison, long double value) {
    switch (comparison) {
        case SHMEM_CMP_EQ: return word == value;
        case SHMEM_CMP_NE: return word != value;
        case SHMEM_CMP_GT: return word > value;
        case SHMEM_CMP_GE: return word >= value;
        case SHMEM_CMP_LT: return word < value;
        default: return word <= value;
    }
}

// Sets of words are bit masks.
static unsigned included_words(const struct call* call) {
    unsigned included = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (call->status == NULL || call->status[i] == 0) included |= 1U << i;
    }
    return included;
}

static unsigned ready_words(struct watch* watch) {
    const struct form* form = watch->form;
    unsigned ready = 0;
    for (size_t i = 0; i < watch->call.count; i++) {
        const long double word = value_of(form->element, nth(form, watch->call.dest, i));
        const long double value =
            value_of(form->element, nth(form, watch->values, has(form, VECTOR) ? i : 0));
        if (compare(word, watch->call.comparison, value)) ready |= 1U << i;
    }
    return ready & included_words(&watch->call);
}

// Makes the call, and gives the words that it says are ready.
static unsigned reported_words(struct watch* watch) {
    const struct call* call = &watch->call;
    watch->indices[call->count] = SIZE_MAX;
    watch->form->invoke(&watch->call);
    EXPECT_EQUAL(watch->indices[call->count], SIZE_MAX);
    if (watch->form->routine == WATCH_ANY) {
        EXPECT(call->result < call->count || call->result == SIZE_MAX);
        return call->result == SIZE_MAX ? 0 : 1U << call->result;
    }
    if (watch->form->routine == WATCH_SOME) {
        unsigned reported = 0;
        EXPECT(call->result <= call->count);
        for (size_t i = 0; i < call->result; i++) {
            EXPECT(watch->indices[i] < call->count);
            reported |= 1U << watch->indices[i];
        }
        EXPECT_EQUAL(__builtin_popcount(reported), call->result);
        return reported;
    }
    return has(watch->form, WAITS) || call->result == 1 ? included_words(call) : 0;
}

static void expect_right_answer(struct watch* watch) {
    const struct form* form = watch->form;
    const unsigned included = included_words(&watch->call);
    const unsigned ready = ready_words(watch);
    const bool met = ready == included || (form->routine >= WATCH_ANY && ready != 0);
    if (has(form, WAITS) && !met) return;
    const unsigned reported = reported_words(watch);
    if (form->routine == WATCH_ANY) {
        EXPECT(ready == 0 ? reported == 0 : (reported & ready) != 0);
    } else if (form->routine == WATCH_SOME) {
        EXPECT_EQUAL(reported, ready);
    } else if (has(form, FETCHES)) {
        EXPECT_EQUAL(watch->call.result, load_integer(form->element, watch->call.dest));
    } else if (!has(form, WAITS)) {
        EXPECT_EQUAL(watch->call.result, met);
    }
}

// Values on which a comparison of the wrong width or signedness, or of a float's bits, goes wrong.
static void draw_edge(const struct element* element, uint64_t* random, void* word) {
    const wide_t top_bit = (wide_t)1 << (8 * element->size - 1);
    const wide_t edges[] = {0, 1, -1, top_bit, top_bit - 1, top_bit / 2};
    const float real_edges[] = {0.0F, -0.0F, FLT_TRUE_MIN, -0.5F, -1, INFINITY, NAN, -NAN};
    if (is_integer(element)) {
        store_integer(element, word, edges[draw_below(random, LENGTH(edges))]);
    } else {
        memcpy(word, &real_edges[draw_below(random, LENGTH(real_edges))], sizeof(float));
    }
}

static void randomise(struct watch* watch, uint64_t* random) {
    const struct form* form = watch->form;
    for (size_t i = 0; i < WORDS; i++) {
        draw_edge(form->element, random, nth(form, watch->call.dest, i));
        draw_edge(form->element, random, nth(form, watch->values, i));
        watch->status[i] = draw_int(random, 2) * (draw_int(random, 2) ? 1 : -256);
    }
    if (form->routine != WATCH_CHANGE) {
        watch->call.comparison = comparisons[draw_below(random, LENGTH(comparisons))];
    }
    if (on_set(form)) {
        watch->call.count = draw_below(random, WORDS + 1);
        watch->call.status = draw_int(random, 2) ? watch->status : NULL;
    }
}

static void every_form_agrees_with_a_plain_comparison(void) {
    uint64_t* words = STATIC_DATA(uint64_t, WORDS);
    uint64_t random = derive(job.seed, (uint64_t)job.me);
    const struct forms forms = find_forms(WATCH_ONE, WATCH_SOME);
    for (size_t i = 0; i < forms.count; i++) {
        struct watch watch;
        start_watch(&watch, forms.at[i], words);
        // Failed tests give the CPU away, so the PEs share the cases out.
        for (int n = job.me; n < CASES; n += job.size) {
            randomise(&watch, &random);
            expect_right_answer(&watch);
        }
    }
    free(forms.at);
}

static void empty_sets_return_at_once(void) {
    uint64_t* words = STATIC_DATA(uint64_t, WORDS);
    const struct forms forms = find_forms(WATCH_ALL, WATCH_SOME);
    for (size_t i = 0; i < forms.count; i++) {
        struct watch watch;
        start_watch(&watch, forms.at[i], words);
        memset(watch.status, 1, sizeof watch.status);
        watch.call.status = watch.status;
        expect_right_answer(&watch);
        watch.call = (struct call){.source = has(watch.form, VECTOR) ? NULL : watch.values,
                                   .comparison = SHMEM_CMP_EQ};
        expect_right_answer(&watch);
    }
    free(forms.at);
}

// Calls on several sets in turn defeat a cursor that the sets share.
static void repeated_any_calls_reach_every_ready_word(void) {
    uint64_t(*words)[WORDS] = STATIC_DATA(uint64_t[WORDS], WORDS);
    memset(words, 1, WORDS * sizeof *words);
    const struct forms forms = find_forms(WATCH_ANY, WATCH_ANY);
    for (size_t i = 0; i < forms.count; i++) {
        const size_t sets = 1 + i % WORDS;
        struct watch watch;
        start_watch(&watch, forms.at[i], NULL);
        unsigned reached = 0;
        for (int n = 0; n < PATIENCE && reached != included_words(&watch.call); n++) {
            for (size_t set = 0; set < sets; set++) {
                watch.call.dest = words[set];
                const unsigned reported = reported_words(&watch);
                if (set == 0) reached |= reported;
            }
        }
        EXPECT_EQUAL(reached, included_words(&watch.call));
    }
    free(forms.at);
}

// Only the last byte changes, so no update can be seen in part.
static void wake(struct watch* watch, size_t word) {
    shmem_char_p((char*)nth(watch->form, watch->call.dest, word + 1) - 1, 1, job.right);
}

// A token goes round the ring once for each form, so all PEs but the first find it missing.
// Not for threads: ThreadSanitizer takes a put to a watched word for a race.
static void every_form_notices_a_put(void) {
    const struct forms forms = find_forms(WATCH_ONE, WATCH_SOME);
    uint64_t* words = allocate_symmetric(forms.count * WORDS * sizeof *words);
    for (size_t i = 0; i < forms.count; i++) {
        struct watch watch;
        start_watch(&watch, forms.at[i], words + i * WORDS);
        const size_t last = watch.call.count - 1;
        if (watch.form->routine == WATCH_ALL) {
            memset(watch.call.dest, 1, last * watch.form->element->size);
        }
        if (job.me == 0) wake(&watch, last);
        unsigned reported = reported_words(&watch);
        while (reported == 0 && !has(watch.form, WAITS)) reported = reported_words(&watch);
        EXPECT(reported >> last == 1);
        EXPECT_EQUAL(ready_words(&watch), reported);
        if (job.me != 0) wake(&watch, last);
    }
    shmem_free(words);
    free(forms.at);
}

enum waker { BY_PUT, BY_STRIDED_PUT, BY_ATOMIC, BY_SIGNAL, BY_STORE, WAKERS };

static void set_word(uint64_t* word, uint64_t value, int pe, enum waker waker) {
    uint64_t* direct = shmem_ptr(word, pe);
    if (waker == BY_STORE && direct != NULL) {
        __atomic_store_n(direct, value, __ATOMIC_RELEASE);
    } else if (waker == BY_STRIDED_PUT && !job.pes_are_threads) {
        shmem_uint64_iput(word, &value, 2, 2, 1, pe);
    } else if (waker == BY_ATOMIC) {
        shmem_uint64_atomic_set(word, value, pe);
    } else if (waker == BY_SIGNAL) {
        shmem_putmem_signal(NULL, NULL, 0, word, value, SHMEM_SIGNAL_SET, pe);
    } else if (waker == BY_PUT && !job.pes_are_threads) {
        shmem_uint64_put(word, &value, 1, pe);
    } else {
        put_flag(SHMEM_CTX_DEFAULT, word, value, pe);
    }
}

static void a_wait_that_has_gone_to_sleep_notices_every_kind_of_update(void) {
    uint64_t* word = STATIC_DATA(uint64_t, 1);
    for (uint64_t waker = 0; waker < WAKERS; waker++) {
        describe("waker %d", (int)waker);
        if (job.me == 0) {
            sleep_microseconds(20000);
            for (int pe = 0; pe < job.size; pe++) set_word(word, waker + 1, pe, (enum waker)waker);
        }
        shmem_uint64_wait_until(word, SHMEM_CMP_GT, waker);
        EXPECT_EQUAL(*word, waker + 1);
        shmem_barrier_all();
    }
}

static void a_status_mask_collects_each_pe_once(void) {
    const size_t size = (size_t)job.size;
    int* flags = allocate_symmetric(size * sizeof *flags);
    int* done = allocate(size * sizeof *done);
    for (int pe = 0; pe < job.size; pe++) shmem_int_atomic_set(&flags[job.me], job.me + 1, pe);
    for (size_t n = 0; n < size; n++) {
        const size_t pe = shmem_int_wait_until_any(flags, size, done, SHMEM_CMP_GT, 0);
        EXPECT(pe < size && !done[pe]);
        EXPECT_EQUAL(flags[pe], pe + 1);
        done[pe] = 1;
    }
    EXPECT_EQUAL(shmem_int_wait_until_any(flags, size, done, SHMEM_CMP_GT, 0), SIZE_MAX);
    free(done);
    shmem_free(flags);
}

const struct test waits_tests[] = {
    TEST(every_form_agrees_with_a_plain_comparison),
    TEST(empty_sets_return_at_once),
    TEST(repeated_any_calls_reach_every_ready_word),
    PROCESS_TEST(every_form_notices_a_put),
    TEST(a_wait_that_has_gone_to_sleep_notices_every_kind_of_update),
    TEST(a_status_mask_collects_each_pe_once),
    END_OF_GROUP,
};
