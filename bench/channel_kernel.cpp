// What channel_bench.c times of isomem/channel.hpp, on the calling thread.
#include <isomem/channel.hpp>

using isomem::device::handle_of;
using isomem::device::MemoryChannel;
using isomem::device::SimpleProxyChannel;

/// Each trip's flag is one more, and its payload is the flag. Gives whether all were right.
extern "C" bool bounce_packets(shmemx_memory_channel_t of, int pe, unsigned first, long trips) {
    const MemoryChannel channel = handle_of(of);
    bool is_right = true;
    for (unsigned flag = first; flag != first + trips; ++flag) {
        if (pe == 0) channel.put_packet(0, flag, flag);
        is_right &= channel.unpack_packet(0, flag) == flag;
        if (pe == 1) channel.put_packet(0, flag, flag);
    }
    return is_right;
}

extern "C" void put_and_signal(shmemx_memory_channel_t of, long size, long times) {
    const MemoryChannel channel = handle_of(of);
    for (long time = 0; time < times; ++time) {
        channel.put(0, 0, size);
        channel.signal();
    }
}

extern "C" void put_through_proxy(shmemx_proxy_channel_t of, long size, long times) {
    const SimpleProxyChannel channel = handle_of(of);
    for (long time = 0; time < times; ++time) channel.put_with_signal_and_flush(0, 0, size);
}
