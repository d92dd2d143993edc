// Looks forms up.
#include "forms.h"

#include "harness.h"

static size_t copy_matches(enum routine first, enum routine last, const struct form** to) {
    const struct form* const tables[] = {typed_forms, generic_forms, overloaded_forms,
                                         streamed_forms};
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(tables); i++) {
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
