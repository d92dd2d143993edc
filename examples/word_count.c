// Counts words in a hash table that is spread over the PEs and filled by one-sided operations.
//
// usage: oshrun -n PES word_count FILE...
// A word is a run of any bytes but white space. The output has the form of `uniq -c`, with the
// commonest word first.
//
// Each PE holds a share of the text and a share of the table. A slot names the place in the text
// where its word was first seen, so one compare-and-swap claims it for a word of any length, and no
// PE ever waits for another.
#include <ctype.h>
#include <errno.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t place;  // 1 + PE * share_room + offset, or 0 while the slot is free
    size_t count;
} Slot;

typedef struct {
    unsigned char* bytes;
    size_t size;
} Span;

typedef struct {
    Span word;
    size_t count;
} Result;

static size_t me, pes;
static unsigned char* share;  // whole words, then spaces up to share_room
static size_t share_room;
static Slot* table;
static size_t slots_per_pe;

static _Noreturn void give_up(const char* what, const char* why) {
    fprintf(stderr, "word_count: %s: %s\n", what, why);
    shmem_global_exit(1);
}

static void* need(void* memory) {
    if (!memory) give_up("out of memory", "try fewer or smaller files");
    return memory;
}

// The files one after another, each followed by a space.
static Span read_files(char** paths) {
    enum { BLOCK = 1 << 16 };
    size_t room = BLOCK;
    Span text = {need(malloc(room)), 0};
    for (; *paths; paths++) {
        FILE* file = fopen(*paths, "rb");
        if (!file) give_up(*paths, strerror(errno));
        for (size_t got = BLOCK; got == BLOCK; text.size += got) {
            if (room - text.size < BLOCK) text.bytes = need(realloc(text.bytes, room *= 2));
            got = fread(text.bytes + text.size, 1, BLOCK, file);
        }
        if (ferror(file)) give_up(*paths, strerror(errno));
        fclose(file);
        text.bytes[text.size++] = ' ';
    }
    return text;
}

// The word that starts at or after `from`, which is empty if there is none before `end`.
static Span next_word(unsigned char* from, const unsigned char* end) {
    while (from < end && isspace(*from)) from++;
    Span word = {from, 0};
    while (from + word.size < end && !isspace(from[word.size])) word.size++;
    return word;
}

static Span next_in_share(Span word) {
    return next_word(word.bytes + word.size, share + share_room);
}

// PE 0 cuts its text between words and puts a share on each PE. Share k starts at starts[k].
static void deal(Span text, size_t* starts) {
    for (size_t pe = 1; me == 0 && pe <= pes; pe++) {
        size_t cut = text.size * pe / pes;
        while (cut < text.size && !isspace(text.bytes[cut])) cut++;
        starts[pe] = cut;
        if (cut - starts[pe - 1] >= share_room) share_room = cut - starts[pe - 1] + 1;
    }
    shmem_size_broadcast(SHMEM_TEAM_WORLD, &share_room, &share_room, 1, 0);
    share = need(shmem_malloc(share_room));
    memset(share, ' ', share_room);
    shmem_barrier_all();
    for (size_t pe = 0; me == 0 && pe < pes; pe++) {
        shmem_putmem(share, text.bytes + starts[pe], starts[pe + 1] - starts[pe], (int)pe);
    }
    shmem_barrier_all();
}

// There are more slots than words, and a search goes on from one PE's part to the next, so the
// table cannot fill whatever the words are.
static void make_table(void) {
    static size_t words;
    for (Span word = {share, 0}; (word = next_in_share(word)).size > 0;) words++;
    shmem_size_sum_reduce(SHMEM_TEAM_WORLD, &words, &words, 1);
    slots_per_pe = (words + words / 4) / pes + 1;
    table = need(shmem_calloc(slots_per_pe, sizeof *table));
}

static size_t hash(Span word) {
    size_t value = 0xcbf29ce484222325;  // FNV-1a
    for (size_t i = 0; i < word.size; i++) value = (value ^ word.bytes[i]) * 0x100000001b3;
    return value;
}

static bool stands_at(Span word, size_t place, unsigned char* scratch) {
    const size_t pe = (place - 1) / share_room, offset = (place - 1) % share_room;
    if (offset + word.size >= share_room) return false;
    shmem_getmem(scratch, share + offset, word.size + 1, (int)pe);
    return isspace(scratch[word.size]) && memcmp(scratch, word.bytes, word.size) == 0;
}

static void count(Span word, unsigned char* scratch) {
    const size_t place = 1 + me * share_room + (size_t)(word.bytes - share);
    const size_t slots = slots_per_pe * pes;
    for (size_t index = hash(word) % slots;; index = (index + 1) % slots) {
        Slot* slot = &table[index % slots_per_pe];
        const int owner = (int)(index / slots_per_pe);
        const size_t taken = shmem_size_atomic_compare_swap(&slot->place, 0, place, owner);
        if (taken == 0 || stands_at(word, taken, scratch)) {
            shmem_size_atomic_inc(&slot->count, owner);
            return;
        }
    }
}

static int commonest_first(const void* left, const void* right) {
    const Result *a = left, *b = right;
    if (a->count != b->count) return a->count > b->count ? -1 : 1;
    const bool shorter = a->word.size < b->word.size;
    const int order = memcmp(a->word.bytes, b->word.bytes, shorter ? a->word.size : b->word.size);
    if (order != 0) return order;
    return shorter ? -1 : a->word.size > b->word.size;
}

static void print_table(Span text, const size_t* starts) {
    Slot* part = need(calloc(slots_per_pe, sizeof *part));
    Result* results = need(calloc(slots_per_pe * pes, sizeof *results));
    size_t found = 0;
    for (size_t pe = 0; pe < pes; pe++) {
        shmem_getmem(part, table, slots_per_pe * sizeof *part, (int)pe);
        for (const Slot* slot = part; slot < part + slots_per_pe; slot++) {
            if (slot->place == 0) continue;
            const size_t at =
                starts[(slot->place - 1) / share_room] + (slot->place - 1) % share_room;
            results[found++] =
                (Result){next_word(text.bytes + at, text.bytes + text.size), slot->count};
        }
    }
    qsort(results, found, sizeof *results, commonest_first);
    for (const Result* result = results; result < results + found; result++) {
        printf("%7zu ", result->count);
        fwrite(result->word.bytes, 1, result->word.size, stdout);
        putchar('\n');
    }
    if (fflush(stdout) != 0 || ferror(stdout)) give_up("standard output", strerror(errno));
    free(results);
    free(part);
}

int main(int argc, char** argv) {
    shmem_init();
    me = (size_t)shmem_my_pe();
    pes = (size_t)shmem_n_pes();
    const bool reader = me == 0;
    if (reader && argc < 2) give_up("no file was named", "use word_count FILE...");

    const Span text = reader ? read_files(argv + 1) : (Span){need(malloc(1)), 0};
    size_t* starts = need(calloc(pes + 1, sizeof *starts));
    deal(text, starts);
    make_table();

    unsigned char* scratch = need(malloc(share_room));
    for (Span word = {share, 0}; (word = next_in_share(word)).size > 0;) count(word, scratch);
    shmem_barrier_all();
    if (reader) print_table(text, starts);

    free(scratch);
    free(starts);
    free(text.bytes);
    shmem_finalize();
    return 0;
}
