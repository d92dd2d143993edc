// A kernel that takes the bytes of Python's device handles by value, on the calling thread.
#include <isomem/channel.hpp>

using namespace isomem::device;

/// Both channels lead to the other PE. Each puts one word there, and waits for that PE's.
extern "C" bool swap_words(MemoryChannel direct, SimpleProxyChannel proxied) {
    if (!direct.put(8, 0, 8)) return false;
    direct.signal();
    return direct.wait() && proxied.put_with_signal_and_flush(16, 0, 8) && proxied.wait();
}
