// Proxy channels, to any peer.
#pragma once

#include "memory_channels.hpp"

ISOMEM_IN_KERNEL Parcel proxy_parcel(U64 form) {
    constexpr U64 slot_size = inbox / 6;
    const U64 slot = inbox + form * slot_size;
    const U64 from = form * slot_size + 3;
    if (form < 3) return {slot, slot_size, slot + form, from, one_row(20011 - form)};
    return {slot, slot_size, slot + form, from, {33 + form, 401, 47, 41}};
}

template <typename Channel>
ISOMEM_IN_KERNEL void take_parcel(const Trial& trial, const Link& link, const Channel& channel,
                                  U64 form) {
    if (form % 3 == 0) CHECK(channel.signal() && channel.flush());
    if (form % 3 == 1) CHECK(channel.flush());
    // The flush has freed the source.
    const Parcel parcel = proxy_parcel(form);
    for (U64 at = 0; at < 20011; ++at) link.buffer[parcel.from + at] = 0;
    if (form % 3 == 0) CHECK(channel.wait());
    if (form % 3 == 1) CHECK(channel.wait_for(for_ever));
    while (form % 3 == 2 && !channel.poll() && !link.semaphore.is_halted()) detail::pause(1000);
    CHECK(has_come(link, parcel));
}

static ISOMEM_KERNEL void put_in_every_form(Trial trial, Link link) {
    if (thread_index() != 0) return;
    const ProxyChannel& channel = link.proxy;
    for (U64 form = 0; form < 6; ++form) {
        const Parcel parcel = proxy_parcel(form);
        const Spot to = link.there(parcel.to);
        const Spot from = link.here(parcel.from);
        if (form == 0) CHECK(channel.put(to, from, parcel.rows.width));
        if (form == 1) CHECK(channel.put_with_signal(to, from, parcel.rows.width));
        if (form == 2) CHECK(channel.put_with_signal_and_flush(to, from, parcel.rows.width));
        if (form == 3) CHECK(channel.put_2d(to, from, parcel.rows));
        if (form == 4) CHECK(channel.put_2d_with_signal(to, from, parcel.rows));
        if (form == 5) CHECK(channel.put_2d_with_signal_and_flush(to, from, parcel.rows));
        take_parcel(trial, link, channel, form);
    }
}

inline void a_proxy_channel_puts_in_every_form(const Rig& rig) {
    rig.run<put_in_every_form>({});
    rig.run<find_no_signal>({});
}

static ISOMEM_KERNEL void put_in_every_bound_form(Trial trial, Link link) {
    if (thread_index() != 0) return;
    const SimpleProxyChannel& channel = link.bound;
    for (U64 form = 0; form < 6; ++form) {
        const Parcel parcel = proxy_parcel(form);
        const U64 to = parcel.to;
        const U64 from = parcel.from;
        if (form == 0) CHECK(channel.put(to, from, parcel.rows.width));
        if (form == 1) CHECK(channel.put_with_signal(to, from, parcel.rows.width));
        if (form == 2) CHECK(channel.put_with_signal_and_flush(to, from, parcel.rows.width));
        if (form == 3) CHECK(channel.put_2d(to, from, parcel.rows));
        if (form == 4) CHECK(channel.put_2d_with_signal(to, from, parcel.rows));
        if (form == 5) CHECK(channel.put_2d_with_signal_and_flush(to, from, parcel.rows));
        take_parcel(trial, link, channel, form);
    }
}

inline void a_bound_channel_puts_in_every_form(const Rig& rig) {
    rig.run<put_in_every_bound_form>({});
    rig.run<find_no_signal>({});
}

static ISOMEM_KERNEL void put_rows(Trial trial, Link link, U64 number, Rectangle given,
                                   Rectangle meant) {
    if (thread_index() != 0) return;
    const U64 slot = inbox + 1000 * number;
    CHECK(link.bound.put_2d_with_signal_and_flush(slot + 1, 2, given) && link.bound.wait());
    CHECK(has_come(link, {slot, 1000, slot + 1, 2, meant}));
}

inline void a_pitch_of_zero_is_the_semaphores_or_the_width(const Rig& rig) {
    rig.run<put_rows>({}, 0, Rectangle{7, 9}, Rectangle{7, 9, 7, 7});
    rig.run<put_rows>({}, 1, Rectangle{7, 9, 0, 20}, Rectangle{7, 9, 7, 20});
    shmemx_proxy_set_pitches(rig.proxy, 0, 30, 11);
    rig.run<put_rows>({}, 2, Rectangle{7, 9}, Rectangle{7, 9, 30, 11});
    rig.run<put_rows>({}, 3, Rectangle{7, 9, 8}, Rectangle{7, 9, 8, 11});
    rig.run<put_rows>({}, 4, Rectangle{7, 0}, Rectangle{7, 0, 30, 11});
}

constexpr U64 flood = 3 * detail::queue_slots;

static ISOMEM_KERNEL void flood_the_queue(Trial trial, Link link) {
    for (U64 at = grid_thread_index(); at < flood; at += grid_thread_count())
        CHECK(link.bound.put(inbox + 5 * at, 3 * at, 3));
    CHECK(link.bound.signal() && link.bound.flush());
}

static ISOMEM_KERNEL void await_a_full_queue(Link link) {
    const detail::InKernel caller(link.semaphore.guard);
    caller.until([&] {
        return detail::load_relaxed(&link.proxy.queue_counts->claimed) > detail::queue_slots;
    });
}

static ISOMEM_KERNEL void expect_the_flood(Trial trial, Link link, Size signals) {
    if (thread_index() == 0) {
        for (Size taken = 0; taken < signals; ++taken) CHECK(link.bound.wait());
    }
    sync_block();
    CHECK(
        has_come(link, {inbox, inbox, inbox, 0, {3, flood, 5, 3}}, thread_index(), thread_count()));
}

template <bool is_running>
void a_full_queue_loses_nothing(const Rig& rig) {
    shmemx_stream_t other = nullptr;
    shmemx_stream_create(&other);
    if (!is_running) shmemx_proxy_stop(rig.proxy);
    launch<flood_the_queue>(several_blocks, other, rig.trial, rig.link);
    launch<await_a_full_queue>({}, nullptr, rig.link);
    shmemx_stream_synchronize(nullptr);
    shmemx_proxy_start(rig.proxy);
    shmemx_stream_destroy(other);
    rig.run<expect_the_flood>({1, 1}, several_blocks.blocks * warp_size);
    rig.run<find_no_signal>({});
}

constexpr Size many = 256;

template <typename Channel>
ISOMEM_KERNEL void use_many_channels(Trial trial, Link link, const Channel* channels, U64 start) {
    for (Size at = grid_thread_index(); at < many; at += grid_thread_count()) {
        CHECK(channels[at].put(start + at, at, 1));
        for (Size signal = 0; signal <= at % 5; ++signal) channels[at].signal();
    }
    for (Size at = grid_thread_index(); at < many; at += grid_thread_count()) {
        for (Size signal = 0; signal <= at % 5; ++signal) CHECK(channels[at].wait());
        CHECK(link.buffer[start + at] == pattern(link.peer, at) && !channels[at].poll());
    }
}

template <typename Channel>
void use_from_device_memory(const Rig& rig, const std::vector<Channel>& handles, U64 start) {
    auto* const channels = zeros<Channel>(many);
    shmem_putmem(channels, handles.data(), many * sizeof(Channel), rig.trial.me);
    shmem_barrier_all();
    rig.run<use_many_channels<Channel>>(several_blocks, channels, start);
}

inline void an_array_holds_256_channels(const Rig& rig) {
    std::vector<shmemx_semaphore_t> semaphores(many);
    for (shmemx_semaphore_t& each : semaphores) each = rig.new_semaphore(SHMEMX_MEM_DEVICE);
    std::vector<SimpleProxyChannel> proxied;
    std::vector<MemoryChannel> direct;
    for (shmemx_semaphore_t each : semaphores) {
        proxied.push_back(rig.bind(each));
        if (rig.is_mapped) direct.push_back(handle_of(rig.new_channel(each, rig.buffers.remote)));
    }
    use_from_device_memory(rig, proxied, inbox);
    if (rig.is_mapped) use_from_device_memory(rig, direct, inbox + many);
}

static ISOMEM_KERNEL void answer_the_host(Trial trial, SimpleProxyChannel channel) {
    if (thread_index() != 0) return;
    for (int round = 0; round < 5; ++round) CHECK(channel.wait() && channel.signal());
    CHECK(!channel.poll());
}

inline void a_host_and_a_kernel_signal_each_other(const Rig& rig) {
    // With itself as the peer, a semaphore has only one end.
    const bool has_kernel = rig.trial.me < rig.peer;
    const bool has_host = rig.trial.me > rig.peer;
    shmemx_semaphore_t end = rig.new_semaphore(has_host ? SHMEMX_MEM_HOST : SHMEMX_MEM_DEVICE);
    const SimpleProxyChannel channel = has_kernel ? rig.bind(end) : SimpleProxyChannel{};
    // The first signal maps the other end, which may wait for a GPU's kernels.
    if (has_host) shmemx_semaphore_signal(end);
    shmem_barrier_all();
    if (has_kernel) launch<answer_the_host>({}, nullptr, rig.trial, channel);
    for (int round = 0; round < 5 && has_host; ++round) {
        shmemx_semaphore_wait(end);
        REQUIRE(shmemx_semaphore_poll(end) == 0);
        if (round < 4) shmemx_semaphore_signal(end);
    }
    settle();
}
