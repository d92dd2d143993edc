#include "channel/memory_channel.hpp"

#include "channel/hub.hpp"
#include "core/device/host_copy.hpp"

namespace isomem::channel {
namespace {

using device::detail::local_part;
using device::detail::movement;
using device::detail::Operation;
using device::detail::packet_part;
using device::detail::remote_part;

const char* name_of(const Device& side) { return side.is_gpu() ? "a GPU" : "the host"; }

void require_mapped(const Memory& memory, const char* name, const Device& side) {
    if (memory.holder == nullptr) {
        fail(Fault::misuse, "a memory channel needs loads and stores to reach ", name, ", but ",
             memory.why_unmapped, "; a proxy channel reaches any memory");
    }
    if (memory.size != 0 && memory.holder->is_gpu() != side.is_gpu()) {
        fail(Fault::misuse, name, " is on ", name_of(*memory.holder),
             " and this PE's end of the semaphore on ", name_of(side),
             "; a memory channel needs all on one side, unlike a proxy channel");
    }
}

}  // namespace

MemoryChannel::MemoryChannel(std::shared_ptr<Semaphore> semaphore, Memories memories)
    : semaphore_(std::move(semaphore)),
      runtime_(semaphore_->hub().runtime),
      side_(semaphore_->side()),
      memories_(std::move(memories)),
      guard_(std::make_shared<Guard>(semaphore_->hub(), side_)) {
    view_.guard = guard_->for_library();
    view_.remote = admit(memories_.remote.get(), remote_part, "the remote memory");
    view_.local = admit(memories_.local.get(), local_part, "the local memory");
    view_.packets = admit(memories_.packets.get(), packet_part, "the packet buffer");
    require_mapped(semaphore_->connect(), "the peer's end of the semaphore", side_);
}

device::MemoryView MemoryChannel::admit(Memory* memory, Part part, const char* name) {
    if (memory == nullptr) return {};
    const int owner = part == remote_part ? semaphore_->pe() : runtime_.rank;
    if (memory->pe != owner) {
        fail(Fault::misuse, name, " is that of PE ", memory->pe, ", but must be that of ",
             part == remote_part ? "the semaphore's peer, PE " : "this PE, ", owner,
             "; the remote memory comes first");
    }
    memory->attach(guard_, part);
    require_mapped(*memory, name, side_);
    if (!memory->is_writable)
        fail(Fault::misuse, name, " is read-only, and a memory channel may write to it");
    mappings_.push_back(memory->mapping);
    return {reinterpret_cast<device::Byte*>(memory->address), memory->size};
}

Device& MemoryChannel::copier_for(const void* buffer) const {
    return is_opaque(runtime_, buffer) ? runtime_.devices()->device() : side_;
}

void MemoryChannel::read(void* dest, std::uint64_t offset, std::size_t size) const {
    require_buffer(dest, size, "the destination");
    const InLibrary caller(runtime_, side_);
    const void* const source = movement(view_, caller, Operation::read).element(offset, size, 1);
    if (size != 0) copier_for(dest).copy(dest, source, {size});
}

void MemoryChannel::write(std::uint64_t offset, const void* source, std::size_t size) const {
    require_buffer(source, size, "the source");
    const InLibrary caller(runtime_, side_);
    void* const dest = movement(view_, caller, Operation::write).element(offset, size, 1);
    if (size != 0) copier_for(source).copy(dest, source, {size});
}

void MemoryChannel::put(const Transfer& transfer) const {
    const auto [to, from, size, among] = transfer;
    movement(view_, InLibrary(runtime_, side_), Operation::put)
        .copy(remote_part, to, local_part, from, size, among);
}

void MemoryChannel::get(const Transfer& transfer) const {
    const auto [to, from, size, among] = transfer;
    movement(view_, InLibrary(runtime_, side_), Operation::get)
        .copy(local_part, to, remote_part, from, size, among);
}

bool MemoryChannel::are_short(Packets packets) const {
    if (side_.is_gpu()) {
        fail(Fault::misuse, "the channel is on a GPU, where only kernels move packets; ",
             "use its handle");
    }
    if (packets.size != sizeof(device::Packet8) && packets.size != sizeof(device::Packet16))
        fail(Fault::misuse, "the packet size is ", packets.size, "; it must be 8 or 16");
    return packets.size == sizeof(device::Packet8);
}

void MemoryChannel::put_packets(const Transfer& transfer, Packets packets) const {
    const auto [to, from, size, among] = transfer;
    const InLibrary caller(runtime_, side_);
    const auto packing = movement(view_, caller, Operation::pack);
    if (are_short(packets)) {
        packing.pack<device::Packet8>(to, from, size, packets.flag, among);
    } else {
        packing.pack<device::Packet16>(to, from, size, packets.flag, among);
    }
}

bool MemoryChannel::unpack_packets(const Transfer& transfer, Packets packets,
                                   Timeout timeout) const {
    const auto [to, from, size, among] = transfer;
    const Awaited awaited =
        timeout ? Awaited{} : Awaited{nullptr, semaphore_->pe(), "an unpacking"};
    const InLibrary caller(runtime_, side_, timeout, awaited);
    const auto unpacking = movement(view_, caller, Operation::unpack);
    return are_short(packets)
               ? unpacking.unpack<device::Packet8>(to, from, size, packets.flag, among)
               : unpacking.unpack<device::Packet16>(to, from, size, packets.flag, among);
}

device::MemoryChannel MemoryChannel::handle() const {
    return {{semaphore_->handle(guard_->for_kernels())}, view_.remote, view_.local, view_.packets};
}

}  // namespace isomem::channel
