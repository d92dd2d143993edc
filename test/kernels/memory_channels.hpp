// Semaphores and memory channels to a mapped peer.
#pragma once

#include "rig.hpp"

constexpr U64 a_millisecond = 1000000;
constexpr U64 for_ever = ~U64{0};

static ISOMEM_KERNEL void find_no_signal(Trial trial, Link link) {
    const Semaphore& semaphore = link.semaphore;
    CHECK(!semaphore.poll() && !semaphore.relaxed_poll() && !semaphore.wait_for(0));
    CHECK(!link.proxy.poll() && !link.bound.poll() && !semaphore.is_halted());
    const U64 start = detail::nanoseconds_now();
    CHECK(!semaphore.wait_for(a_millisecond) && !semaphore.relaxed_wait_for(a_millisecond));
    CHECK(!link.proxy.wait_for(a_millisecond) && !link.bound.wait_for(a_millisecond));
    CHECK(detail::nanoseconds_now() - start >= 4 * a_millisecond);
}

static ISOMEM_KERNEL void give_six_signals(Trial /*trial*/, Link link, BaseMemoryChannel base) {
    for (int turn = 0; turn < 2; ++turn) {
        link.semaphore.signal();
        link.memory.relaxed_signal();
        base.signal();
    }
}

static ISOMEM_KERNEL void take_six_signals(Trial trial, Link link, BaseMemoryChannel base) {
    CHECK(link.semaphore.poll() && link.memory.wait() && base.wait_for(0));
    CHECK(base.relaxed_poll() && link.semaphore.relaxed_wait() && base.relaxed_wait_for(0));
}

inline void each_signal_ends_one_wait_and_a_deadline_takes_none(const Rig& rig) {
    shmemx_memory_channel_t bare = nullptr;
    shmemx_memory_channel_create(rig.semaphore, nullptr, nullptr, nullptr, &bare);
    const BaseMemoryChannel base = handle_of(bare);
    rig.run<find_no_signal>({});
    rig.run<give_six_signals>(several_blocks, base);
    rig.run<take_six_signals>(several_blocks, base);
    rig.run<find_no_signal>({});
}

struct Triple {
    int first;
    int second;
    int third;
};

template <typename T>
ISOMEM_IN_KERNEL bool travels(const Link& link, U64 slot, T value) {
    const U64 index = (inbox + 64 * slot) / sizeof(T) + 1;
    link.memory.write(index, value);
    link.memory.signal();
    if (!link.memory.wait()) return false;
    const T echo = link.memory.read<T>(index);
    const auto* const bytes = reinterpret_cast<const Byte*>(&value);
    for (Size at = 0; at < sizeof(T); ++at) {
        if (link.buffer[index * sizeof(T) + at] != bytes[at] ||
            reinterpret_cast<const Byte*>(&echo)[at] != bytes[at])
            return false;
    }
    return link.buffer[index * sizeof(T) - 1] == 0 && link.buffer[(index + 1) * sizeof(T)] == 0;
}

static ISOMEM_KERNEL void move_elements(Trial trial, Link link) {
    if (thread_index() != 0) return;
    CHECK(link.memory.read<Byte>(777) == pattern(link.peer, 777));
    CHECK(link.memory.read<U64>(buffer_size / 8 - 1) == 0);
    CHECK(travels<signed char>(link, 1, -3) && travels<short>(link, 2, -300));
    CHECK(travels(link, 3, 0.1F) && travels(link, 4, -0.1) && travels(link, 5, Triple{-1, 2, -3}));
}

inline void elements_are_read_and_written_by_index(const Rig& rig) { rig.run<move_elements>({}); }

constexpr U64 short_parcels = 200;

/// Sizes and offsets are multiples of their units. A long one follows the short ones.
ISOMEM_IN_KERNEL Parcel odd_parcel(U64 number, U64 size_unit = 1, U64 offset_unit = 1) {
    const bool is_long = number == short_parcels;
    const U64 slot = inbox + 256 * number;
    const U64 size = is_long ? 50021 : number < 40 ? number % 10 : number - 30;
    return {slot, is_long ? buffer_size - slot : 256, slot + number % 17 * offset_unit,
            number * 5 % 19 * offset_unit, one_row(size / size_unit * size_unit)};
}

static ISOMEM_KERNEL void copy_odd_parcels(Trial trial, Link link, bool gets) {
    const Size rank = grid_thread_index();
    const Size threads = grid_thread_count();
    for (U64 number = 0; number <= short_parcels; ++number) {
        const Parcel parcel = odd_parcel(number);
        const U64 size = parcel.rows.width;
        CHECK(gets ? link.memory.get(parcel.to, parcel.from, size, rank, threads)
                   : link.memory.put(parcel.to, parcel.from, size, rank, threads));
    }
    CHECK(link.memory.put(buffer_size, buffer_size, 0));
}

static ISOMEM_KERNEL void expect_odd_parcels(Trial trial, Link link, U64 size_unit,
                                             U64 offset_unit) {
    for (U64 number = 0; number <= short_parcels; ++number)
        CHECK(has_come(link, odd_parcel(number, size_unit, offset_unit), grid_thread_index(),
                       grid_thread_count()));
}

template <bool gets>
void a_grid_shares_copies_of_any_size_and_alignment(const Rig& rig) {
    rig.run<copy_odd_parcels>(several_blocks, gets);
    rig.run<expect_odd_parcels>(several_blocks, 1, 1);
}

template <typename Packet>
ISOMEM_KERNEL void trade_odd_parcels(Trial trial, Link link) {
    const Size rank = grid_thread_index();
    const Size threads = grid_thread_count();
    for (int unpacks = 0; unpacks < 2; ++unpacks) {
        for (U64 number = 0; number <= short_parcels; ++number) {
            const Parcel parcel = odd_parcel(number, sizeof(typename Packet::Payload), 4);
            const U64 place = 2 * (parcel.slot - inbox) + number % 3 * sizeof(Packet);
            const U64 size = parcel.rows.width;
            const U32 flag = ~static_cast<U32>(number);
            // The two sides need not share the work alike.
            CHECK(unpacks != 0 ? link.packets.unpack_packets<Packet>(parcel.to, place, size, flag,
                                                                     threads - 1 - rank, threads)
                               : link.packets.put_packets<Packet>(place, parcel.from, size, flag,
                                                                  rank, threads));
        }
    }
}

template <typename Packet>
void a_grid_shares_packets_of_any_number(const Rig& rig) {
    rig.run<trade_odd_parcels<Packet>>(several_blocks);
    rig.run<expect_odd_parcels>(several_blocks, sizeof(typename Packet::Payload), 4);
}

// Each thread has two slots, and each slot takes the same two flags by turns.
template <typename Packet>
ISOMEM_KERNEL void reuse_flags(Trial trial, Link link) {
    using Payload = typename Packet::Payload;
    const auto value = [](int pe, U32 round) {
        return static_cast<Payload>((round + 1000 * pe + thread_index()) * 0x9e3779b97f4a7c15ULL);
    };
    Payload payload = 0;
    for (U32 round = 0; round < 100; ++round) {
        const U64 slot = 2 * thread_index() + round % 2;
        const U32 flag = round / 2 % 2 + 1;
        link.packets.put_packet<Packet>(slot, value(trial.me, round), flag);
        if (round % 3 == 0) {
            CHECK(link.packets.unpack_packet_for<Packet>(slot, flag, for_ever, payload));
        } else {
            payload = link.packets.unpack_packet<Packet>(slot, flag);
        }
        CHECK(payload == value(link.peer, round));
    }
    CHECK(!link.packets.unpack_packet_for<Packet>(2 * thread_index(), 1, a_millisecond, payload));
}

template <typename Packet>
void a_flag_serves_again_after_another(const Rig& rig) {
    rig.run<reuse_flags<Packet>>({1, 1});
}

static ISOMEM_KERNEL void send_halves(Trial trial, Link link) {
    if (thread_index() != 0) return;
    link.packets.put_packet<Packet8>(0, 1, 7);
    link.packets.put_packet<Packet8>(3, 2, 7);
    link.packets.put_packet<Packet8>(4, 3, 7);
    link.packets.put_packet<Packet8>(5, 4, 7);
    link.packets.signal();
    U64 payload = 0;
    CHECK(link.packets.wait() && link.packets.unpack_packet(2, 7) == (U64{4} << 32 | 3));
    CHECK(!link.packets.unpack_packet_for(0, 7, 0, payload));
    CHECK(!link.packets.unpack_packet_for(1, 7, 0, payload));
    CHECK(!link.packets.unpack_packets_for(inbox, 16, 16, 7, 1000));
    CHECK(link.packets.unpack_packets_for(inbox, 32, 8, 7, 0) && link.buffer[inbox + 4] == 4);
}

inline void half_a_packet_is_not_taken(const Rig& rig) { rig.run<send_halves>({}); }

static ISOMEM_KERNEL void put_and_signal(Trial trial, Link link) {
    for (U64 round = 0; round < 30; ++round) {
        const U64 slot = inbox + 4000 * round;
        link.memory.put(slot + 1, round, 3001, thread_index(), thread_count());
        sync_block();
        if (thread_index() == 0) {
            link.memory.signal();
            CHECK(round % 2 == 0 ? link.memory.wait() : link.memory.wait_for(for_ever));
        }
        sync_block();
        CHECK(has_come(link, {slot, 4000, slot + 1, round, one_row(3001)}, thread_index(),
                       thread_count()));
    }
}

inline void a_signal_follows_the_puts_of_a_block(const Rig& rig) {
    rig.run<put_and_signal>({1, 2});
}
