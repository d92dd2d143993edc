"""Numbers go into and out of isomem.bfloat16 as numbers, and never as their bits."""

import isomem
import numpy as np
from checks import same
from isomem import bfloat16

ONE, TWO, MINUS_ONE_AND_A_HALF = 0x3F80, 0x4000, 0xBFC0


def bits(array):
    return np.asarray(array).view("u2")


def check_the_makers_convert_to_bfloat16(job):
    for device in (False, True):
        for made, expected in (
            (isomem.ones(2, bfloat16, device=device), [ONE, ONE]),
            (isomem.full(2, 2, bfloat16, device=device), [TWO, TWO]),
            (isomem.full(1, -1.5, bfloat16, device=device), [MINUS_ONE_AND_A_HALF]),
            (isomem.array([1, 2.0], bfloat16, device=device), [ONE, TWO]),
            (isomem.zeros(2, bfloat16, align=64, device=device), [0, 0]),
        ):
            same(bits(made), expected)
            made[...] = 2
            assert (bits(made) == TWO).all()
            isomem.free(made)


def check_bfloat16_is_rounded_once_to_the_nearest(job):
    cases = {
        1 + 2**-8: ONE,
        1 + 2**-8 + 2**-40: ONE + 1,
        1 + 3 * 2**-8: ONE + 2,
        2**-134: 0,
        3 * 2**-134: 2,
        -0.0: 0x8000,
        3.4e38: 0x7F80,
        -1e300: 0xFF80,
        np.inf: 0x7F80,
    }
    made = isomem.array(list(cases), bfloat16)
    same(bits(made), list(cases.values()))
    made.fill(np.nan)
    assert np.isnan(made.astype("f4")).all()
    made["bfloat16"] = ONE
    assert (bits(made) == ONE).all()
    isomem.free(made)


def check_bfloat16_is_converted_back_to_numbers(job):
    plain = np.array([ONE, TWO], "u2").view(bfloat16)
    on_host, on_device = isomem.array(plain), isomem.array(plain, device=True)
    same(on_device.numpy().astype("f4"), [1, 2])
    same(on_host.astype("f4"), [1, 2])
    same(isomem.ptr(on_host, job.me).astype("f4"), [1, 2])
    assigned = isomem.zeros(2, "f4", device=True)
    assigned[...] = plain
    copies = [isomem.array(each, "f4") for each in (plain, on_host, on_device)]
    for numbers in (*copies, assigned, isomem.full(2, plain, "f4")):
        same(numbers, [1, 2])
        isomem.free(numbers)
    isomem.free(on_host)
    isomem.free(on_device)


def check_single_values_are_converted_to_bfloat16(job):
    words = isomem.zeros(3, bfloat16)
    isomem.p(words[:1], 1.0, job.right)
    isomem.p(words[1:2], 2, job.right)
    isomem.barrier_all()
    isomem.p(words[2:], isomem.g(words[:1], job.me), job.right)
    isomem.barrier_all()
    same(bits(words), [ONE, TWO, ONE])
    isomem.free(words)

    words = isomem.mappable_zeros(3, bfloat16)
    with (
        isomem.RegisteredMemory(words) as own,
        isomem.Semaphore(job.me) as semaphore,
        isomem.MemoryChannel(semaphore, remote=own) as channel,
    ):
        channel.write(0, -1.5, bfloat16)
        channel.write(1, 2, bfloat16)
        channel.write(2, channel.read(1, bfloat16))
        same(own.view(bfloat16).astype("f4"), [-1.5, 2, 2])
    isomem.mappable_free(words)
