#include "core/call.hpp"

#include "base/error.hpp"
#include "kernels/element.hpp"

namespace isomem {

const char* name_of(Collective collective) {
    switch (collective) {
        case Collective::sync: return "a barrier or sync";
        case Collective::finalize: return "shmem_finalize (called, or implied by exit)";
        case Collective::open_device: return "the opening of the device heap";
        case Collective::allocate: return "an allocation";
        case Collective::allocate_zeroed: return "a zeroed allocation";
        case Collective::reallocate: return "a reallocation";
        case Collective::release: return "a free";
        case Collective::create_tensor:
            return "the creation of a tensor (which every PE calls, even outside its team)";
        case Collective::join_tensor:
            return "the creation of a tensor on a team (which each of its members must give)";
        case Collective::place_tensor: return "the creation of a tensor in given memory";
        case Collective::destroy_tensor: return "the destruction of a tensor in given memory";
        case Collective::split_strided: return "a strided team split";
        case Collective::split_2d: return "a 2-D team split";
        case Collective::join_active_set: return "a collective on an active set";
        case Collective::layout: return "a collective that moves data";
        case Collective::broadcast: return "a broadcast";
        case Collective::gather: return "a gather";
        case Collective::scatter: return "a scatter";
        case Collective::fcollect: return "an fcollect";
        case Collective::alltoall: return "an alltoall";
        case Collective::reduce: return "a reduction";
        case Collective::reduce_scatter: return "a reduce-scatter";
        case Collective::inclusive_scan: return "an inclusive scan";
        case Collective::exclusive_scan: return "an exclusive scan";
        case Collective::collect: return "a collect";
        case Collective::alltoall_counts: return "an alltoall with counts";
    }
    return "an unknown collective";
}

std::string describe(const Call& call) {
    const char* const name = name_of(call.collective);
    if (call.element != 0) {
        return text(name, " (", name_of(ReduceOp(call.op)), ") of ", call.count, " x ",
                    name_of(Element(call.element)));
    }
    const char* const heap = call.op != 0 ? "device heap" : "heap";
    std::string sized = text(name, " of ", call.count, " bytes");
    switch (call.collective) {
        case Collective::allocate:
        case Collective::allocate_zeroed:
            if (call.op != 0) sized += " on the device";
            return call.detail == 0 ? sized : text(sized, " aligned to ", call.detail);
        case Collective::reallocate:
            return text(name, " to ", call.count, " bytes of the block at ", heap, " offset ",
                        call.detail);
        case Collective::release:
            return text(name, " of the block at ", heap, " offset ", call.detail);
        case Collective::split_strided:
            return text(name, " with start ", call.detail >> 32, ", stride ",
                        static_cast<std::int32_t>(call.detail), " and size ",
                        static_cast<std::int32_t>(call.count));
        case Collective::split_2d:
            return text(name, " with xrange ", static_cast<std::int32_t>(call.count));
        case Collective::broadcast:
        case Collective::gather:
        case Collective::scatter: return text(sized, " with root ", call.detail);
        case Collective::alltoall:
            return call.detail == 0 ? sized : text(sized, " in steps of ", call.detail);
        case Collective::layout:
            return text(name, " in elements of ", call.count, " bytes",
                        call.detail != 1 ? text(" with a dest stride of ", call.detail) : "");
        case Collective::fcollect: return sized;
        case Collective::create_tensor: return text(name, " in the ", heap);
        default: return name;
    }
}

void report_mismatch(const Call& own, int pe, const Call& theirs) {
    fail(Fault::mismatch, "this PE is in ", describe(own), ", but PE ", pe, " is in ",
         describe(theirs), "; all must make the same collective calls, in the same order");
}

}  // namespace isomem
