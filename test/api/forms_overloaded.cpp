// The forms that go through the C++ overloads.
#include <type_traits>

#include "form_lists.h"

static_assert(std::is_same_v<decltype(shmem_sync(SHMEM_TEAM_WORLD)), int>);

#define TABLE overloaded_forms
#define LABEL "overloaded"
#define FORMS FORMS_IN_EVERY_SPELLING(GENERIC)
#include "form_table.h"
