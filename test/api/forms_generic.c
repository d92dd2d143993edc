// The forms that go through the C11 generics.
#include "form_lists.h"

#define TABLE generic_forms
#define LABEL "generic"
#define FORMS FORMS_IN_EVERY_SPELLING(GENERIC)
#include "form_table.h"
