// Defines the array TABLE from the list FORMS; LABEL tells its forms apart in messages.
#pragma once

#define FORM(id, routine, traits, op, element, statement) \
    static void call_##id(struct call* c) { statement; }
FORMS
#undef FORM

#define FORM(id, routine, traits, op, element, statement) \
    {LABEL " " #id, routine, traits, op, &element_##element, call_##id},
// NOLINTNEXTLINE(misc-definitions-in-headers,modernize-use-nullptr): each C or C++ user has its own
const struct form TABLE[] = {FORMS{NULL, PUT, 0, 0, NULL, NULL}};
#undef FORM
