#include "stream/mistakes.hpp"

#include <array>
#include <isomem/channel/guard.hpp>

#include "kernels/convert.hpp"

namespace isomem::stream {
namespace {

using device::detail::Mistake;

constexpr const char* overwritten =
    "it has overwritten the library's memory; look for a stray store";

const char* name_of_part(int part) {
    if (part == device::detail::remote_part) return "remote memory";
    return part == device::detail::local_part ? "local memory" : "packet buffer";
}

std::string describe_range(const Mistake& mistake, const Runtime& runtime) {
    const DeviceWindow* const heap = runtime.device_heap();
    if (heap == nullptr) return overwritten;
    const bool is_local = mistake.flaw == Flaw::local_buffer;
    if (is_local && mistake.address == nullptr) return "the local buffer is NULL";
    if (!is_local && !heap->contains(mistake.address)) {
        return text("address ", mistake.address,
                    " is not in the device heap; use shmemx_malloc_in(SHMEMX_MEM_DEVICE, size)");
    }
    return text(is_local ? "the local buffer of " : "the range of ", mistake.size, " bytes at ",
                mistake.address, " leaves the device heap's blocks, which end at ",
                static_cast<const void*>(heap->base + heap->end.load()),
                is_local ? "; check the count" : "; check the address and the count");
}

std::string describe_types(const Mistake& mistake) {
    const auto source = static_cast<Element>(mistake.value);
    const auto dest = static_cast<Element>(mistake.limit);
    if (!is_tensor_element(source) || !is_tensor_element(dest)) return overwritten;
    return why_not_into(source, dest);
}

}  // namespace

const char* name_of(device::detail::Operation operation) {
    constexpr std::array names{"a put",   "a get",  "an atomic", "a signal",         "a wait",
                               "ptr",     "a read", "a write",   "a put of packets", "an unpacking",
                               "a flush", "a view", "a load",    "a store"};
    const auto index = static_cast<std::size_t>(operation);
    return index < names.size() ? names[index] : "an operation";
}

namespace {

/// Those whose words need no world.
std::string describe_flaw(const Mistake& mistake) {
    const char* const part = name_of_part(mistake.value);
    switch (mistake.flaw) {
        case Flaw::pe:
        case Flaw::range:
        case Flaw::local_buffer: break;
        case Flaw::alignment:
            return text("the word of ", mistake.size, " bytes at ", mistake.address,
                        " is misaligned; align it to its size");
        case Flaw::comparison:
            return text("comparison ", mistake.value, " is none of the SHMEM_CMP_ constants");
        case Flaw::signal_op:
            return text("operation ", mistake.value,
                        " is neither SHMEM_SIGNAL_SET nor SHMEM_SIGNAL_ADD");
        case Flaw::destroyed:
            return "the semaphore, channel or proxy service behind the handle has been destroyed; "
                   "keep it until its kernels have ended";
        case Flaw::unmapped:
            return "the peer's end of the semaphore is not mapped for this kernel; signal through "
                   "a proxy channel";
        case Flaw::absent:
            return text("the channel has no ", part, ", or an empty one; give it at creation");
        case Flaw::deregistered:
            return text("the channel's ", part,
                        " has been deregistered; do that only when every PE is done with it");
        case Flaw::outside:
            return text(mistake.size, " bytes at offset ", mistake.offset, " leave the ", part,
                        " of ", mistake.limit, " bytes; check the offset and the size");
        case Flaw::offset_alignment:
            return text("offset ", mistake.offset, " of the ", part, " is address ",
                        mistake.address, ", which must be a multiple of ", mistake.size);
        case Flaw::packet_size:
            return text("a size of ", mistake.size, " bytes does not fill packets that carry ",
                        mistake.limit, " each; give a multiple of ", mistake.limit);
        case Flaw::flag: return "the flag is 0, as in a fresh buffer; count flags from 1";
        case Flaw::threads:
            return text("the thread is number ", mistake.offset, " of ", mistake.limit,
                        " threads; it must be less than their number");
        case Flaw::rows:
            return text("the height is ", mistake.size, " rows; one put takes at most ",
                        mistake.limit);
        case Flaw::tensor_destroyed:
            return "the tensor behind the handle has been destroyed; keep it until its kernels "
                   "have ended";
        case Flaw::rank:
        case Flaw::row:
            return text(mistake.flaw == Flaw::rank ? "rank " : "row ", mistake.value,
                        " is out of range; the tensor's team has the ranks 0 to ",
                        mistake.limit - 1);
        case Flaw::axes:
            return text("the index has ", mistake.value, " axes and the tensor ", mistake.limit,
                        "; give a number for each");
        case Flaw::view:
            return text("on axis ", mistake.value, ", ", mistake.size, " elements at offset ",
                        mistake.offset, " leave the ", mistake.limit,
                        " that there are; at a ragged edge, give a valid shape that fits");
        case Flaw::tile:
            return text("there is no tile ", mistake.offset, "; the view covers ", mistake.limit);
        case Flaw::no_data: return "the tensor has only signals, and no data";
        case Flaw::type: return describe_types(mistake);
        case Flaw::update:
            return text("operation ", mistake.value,
                        " is neither SHMEMX_TENSOR_SET nor SHMEMX_TENSOR_ADD");
        case Flaw::count: return "the count to consume is negative";
    }
    return overwritten;
}

}  // namespace

std::string describe(const Mistake& mistake, const Runtime& runtime) {
    if (mistake.flaw == Flaw::pe)
        return text("there is no PE ", mistake.value, "; the PEs are 0 to ", runtime.size - 1);
    if (mistake.flaw == Flaw::range || mistake.flaw == Flaw::local_buffer)
        return describe_range(mistake, runtime);
    return describe_flaw(mistake);
}

void refuse(Flaw flaw, int value, std::size_t limit) {
    fail(Fault::misuse, describe_flaw({{}, flaw, nullptr, 0, value, 0, limit}));
}

}  // namespace isomem::stream
