"""Every public routine, constant, type and setting of Isomem, each described once."""

from . import (
    atomics,
    collectives,
    contexts,
    devices,
    extended_collectives,
    memory,
    on_stream,
    reductions,
    reports,
    rma,
    setup,
    small_words,
    streams,
    teams,
    waits,
    worlds,
)
from .settings import SETTINGS

FAMILIES = (
    setup.FAMILY,
    memory.FAMILY,
    teams.FAMILY,
    contexts.FAMILY,
    rma.FAMILY,
    atomics.FAMILY,
    waits.FAMILY,
    collectives.FAMILY,
    reductions.FAMILY,
    extended_collectives.FAMILY,
    small_words.FAMILY,
    worlds.FAMILY,
    reports.FAMILY,
    devices.FAMILY,
    streams.FAMILY,
    on_stream.FAMILY,
)

__all__ = ["FAMILIES", "SETTINGS"]
