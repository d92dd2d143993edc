"""Every public routine, constant, type and setting of Isomem, each described once."""

from . import (
    atomics,
    collectives,
    contexts,
    devices,
    extended_collectives,
    memory,
    memory_channels,
    on_stream,
    proxy_channels,
    reductions,
    registered_memory,
    reports,
    rma,
    semaphores,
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
    registered_memory.FAMILY,
    semaphores.FAMILY,
    memory_channels.FAMILY,
    proxy_channels.FAMILY,
)

__all__ = ["FAMILIES", "SETTINGS"]
