"""Waiting for words to change, and locks."""

from . import types
from .model import NOTHING, Constant, Family, Param, Result, Routine

_IVAR = Param("ivar", "TYPE *", "The local word.")
_CMP = Param("cmp", "int", "One of the SHMEM_CMP_ comparisons; the word is on its left.")
_CMP_VALUE = Param("cmp_value", "TYPE", "The value to compare with.")
_LOCK = Param("lock", "long *", "A symmetric word, first zero on every PE.")
_WAKERS = (
    "A put, an atomic operation or a plain store can end the wait. A long wait sleeps, and"
    " looks again more than once a millisecond."
)
# The standard has the shorts only for single words; Sandia OpenSHMEM has them for sets too.
_WORDS = types.AMO + types.pick("short ushort")

_SET_RESULTS = {
    ("wait_until", "all"): NOTHING,
    ("wait_until", "any"): Result("size_t", "Its index, or SIZE_MAX if the set is empty."),
    ("wait_until", "some"): Result("size_t", "How many there are, or 0 if the set is empty."),
    ("test", "all"): Result("int", "1 if they do or the set is empty, and else 0."),
    ("test", "any"): Result("size_t", "Its index, or SIZE_MAX if there is none."),
    ("test", "some"): Result("size_t", "How many there are."),
}
_QUANTITIES = {
    "all": ("all words of a set meet", "Each word must be seen to meet it once."),
    "any": ("one word of a set meets", "Repeated calls come to every word that meets it."),
    "some": ("some words of a set meet", "It reports every word that it sees meet it."),
}


def _on_set(verb: str, quantity: str, *, vector: bool) -> Routine:
    stem = f"{verb}_{quantity}{'_vector' if vector else ''}"
    subject, doc = _QUANTITIES[quantity]
    indices = Param("indices", "size_t *", "Receives their indices; has nelems places.")
    values = Param("cmp_values", "const TYPE *", "A value for each word.")
    words = f"watch(ivars, nelems, status, cmp, {'cmp_values, 1' if vector else '&cmp_value, 0'})"
    return Routine(
        f"shmem_{stem}",
        f"{'test whether' if verb == 'test' else 'wait until'} {subject}"
        f" {'a condition given for each' if vector else 'a condition'}",
        f"{doc} {'It does not wait.' if verb == 'test' else _WAKERS}",
        (
            Param("ivars", "TYPE *", "The local words."),
            Param("nelems", "size_t", "How many there are."),
            *((indices,) if quantity == "some" else ()),
            Param(
                "status", "const int *", "NULL, or nonzero for each word to omit.", optional=True
            ),
            _CMP,
            values if vector else _CMP_VALUE,
        ),
        f"{verb}_{quantity}(ROUTINE, {words}{', indices' if quantity == 'some' else ''})",
        _SET_RESULTS[verb, quantity],
        forms={f"shmem_{{}}_{stem}": _WORDS},
        generic=True,
    )


FAMILY = Family(
    "waits",
    "Waits, tests and locks",
    constants=tuple(
        Constant(f"SHMEM_CMP_{name}", value, doc, underscore_alias=True)
        for name, value, doc in (
            ("EQ", 1, "Equal."),
            ("NE", 2, "Not equal."),
            ("GT", 3, "Greater."),
            ("GE", 4, "Greater or equal."),
            ("LT", 5, "Less."),
            ("LE", 6, "Less or equal."),
        )
    ),
    routines=(
        Routine(
            "shmem_wait_until",
            "wait until a word meets a condition",
            _WAKERS,
            (_IVAR, _CMP, _CMP_VALUE),
            "wait_until(ROUTINE, ivar, cmp, cmp_value)",
            forms={
                "shmem_{}_wait_until": _WORDS,
                "shmem_wait_until": types.pick("long"),
            },
            generic=True,
        ),
        Routine(
            "shmem_test",
            "test whether a word meets a condition",
            "It does not wait. When PEs outnumber CPUs, a run of failed tests lets others run.",
            (_IVAR, _CMP, _CMP_VALUE),
            "test_all(ROUTINE, watch(ivar, 1, nullptr, cmp, &cmp_value, 0))",
            Result("int", "1 if it does, and else 0."),
            forms={"shmem_{}_test": _WORDS},
            generic=True,
        ),
        *(
            _on_set(verb, quantity, vector=vector)
            for verb, quantity in _SET_RESULTS
            for vector in (False, True)
        ),
        Routine(
            "shmem_signal_wait_until",
            "wait until a signal word meets a condition",
            _WAKERS,
            (
                Param("sig_addr", "uint64_t *", "The local signal word."),
                _CMP,
                Param("cmp_value", "uint64_t", _CMP_VALUE.doc),
            ),
            "wait_until(ROUTINE, sig_addr, cmp, cmp_value)",
            Result("uint64_t", "The value that met the condition."),
        ),
        Routine(
            "shmem_wait",
            "wait until a word differs from a value",
            _WAKERS,
            (_IVAR, _CMP_VALUE),
            "wait_until(ROUTINE, ivar, SHMEM_CMP_NE, cmp_value)",
            forms={
                "shmem_{}_wait": types.pick("short int long longlong"),
                "shmem_wait": types.pick("long"),
            },
            replacement="shmem_wait_until",
        ),
        Routine(
            "shmem_set_lock",
            "take a lock",
            "PEs get the lock in the order in which they asked, and each waits on its own"
            " memory. Threads of one PE exclude each other too. The lock is not recursive.",
            (_LOCK,),
            "set_lock(ROUTINE, lock)",
        ),
        Routine(
            "shmem_test_lock",
            "take a lock if it is free",
            "It does not wait.",
            (_LOCK,),
            "test_lock(ROUTINE, lock)",
            Result("int", "0 if the caller has taken the lock, and 1 if it was not free."),
        ),
        Routine(
            "shmem_clear_lock",
            "release a lock",
            "First completes the operations of the default context.",
            (_LOCK,),
            "clear_lock(ROUTINE, lock)",
        ),
    ),
)
