// Looks forms up.
#include "forms.h"

#include <stdlib.h>

#include "harness.h"

static size_t copy_matches(enum routine first, enum routine last, const struct form** to) {
    const struct form* const tables[] = {typed_forms, streamed_forms, generic_forms,
                                         overloaded_forms};
    // The last two only call the first, so no transport can tell them apart.
    const size_t spellings = LENGTH(tables) - (getenv("ONE_SPELLING") != NULL ? 2 : 0);
    size_t count = 0;
    for (size_t i = 0; i < spellings; i++) {
        for (const struct form* form = tables[i]; form->name != NULL; form++) {
            if (form->routine < first || form->routine > last) continue;
            if (to != NULL) to[count] = form;
            count++;
        }
    }
    return count;
}

struct forms find_forms(enum routine first, enum routine last) {
    const size_t count = copy_matches(first, last, NULL);
    EXPECT(count > 0);
    const struct forms forms = {allocate(count * sizeof(const struct form*)), count};
    copy_matches(first, last, forms.at);
    return forms;
}
