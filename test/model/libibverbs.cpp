// A strict stand-in for libibverbs, for PEs that are threads of one process. It aborts on whatever
// hardware would refuse, and delays and reorders what hardware may:
//  - a write is acknowledged long before it is in memory, and lands from its end to its start;
//  - writes land in any order, until a request of another kind follows them;
//  - a read or an atomic is overtaken by later requests that lack the fence flag;
//  - an atomic writes its word back even if it is unchanged, and is not atomic with the CPU's;
//  - a place in a send queue is free only when a later completion has been polled.
// MODEL_ATOMICS may be glob, none or swapped.
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#undef ibv_query_port
#undef ibv_reg_mr

#define REQUIRE(condition) require(condition, #condition)

extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace {

using Bytes = std::vector<unsigned char>;

void require(bool holds, const char* condition) {
    if (holds) return;
    std::fprintf(stderr, "a device would refuse this: not %s\n", condition);
    std::abort();
}

bool atomics_are(std::string_view kind) {
    const char* const value = std::getenv("MODEL_ATOMICS");
    return value != nullptr && kind == value;
}

struct Write {
    std::uint64_t address;
    Bytes bytes;
};

struct Device : ibv_device {
    std::uint16_t lid;
    ibv_mtu mtu;
    int reads;
    std::uint32_t max_inline;
    std::uint32_t max_message;
    std::deque<Write> posted = {};  // acknowledged, and not yet in memory
};

struct Memory : ibv_mr {
    int access;
};

struct Channel : ibv_comp_channel {
    std::deque<ibv_cq*> fired = {};
};

struct Completions : ibv_cq {
    struct Entry {
        ibv_wc completion;
        std::uint32_t frees;
    };
    std::deque<Entry> entries = {};
    bool is_armed = false;
    unsigned unacknowledged = 0;
};

struct Receives : ibv_srq {
    std::uint32_t size;
    std::deque<std::pair<std::uint64_t, ibv_sge>> buffers = {};
};

struct Request {
    ibv_send_wr work;
    ibv_sge local;
    Bytes inlined;
    bool is_done = false;

    [[nodiscard]] bool is_answered() const {
        return work.opcode != IBV_WR_RDMA_WRITE && work.opcode != IBV_WR_SEND;
    }
};

struct Pair : ibv_qp {
    ibv_qp_cap limits;
    ibv_qp_attr settings = {};
    std::deque<Request> requests = {};
    std::uint32_t places_taken = 0;
    std::uint32_t unsignalled = 0;
};

struct Fabric {
    std::mutex mutex;
    std::condition_variable changed;
    std::array<Device, 2> devices{{{{{}, IBV_NODE_CA, IBV_TRANSPORT_IB, "model0", "", "", ""},
                                    7,
                                    IBV_MTU_4096,
                                    16,
                                    220,
                                    1U << 30},
                                   {{{}, IBV_NODE_CA, IBV_TRANSPORT_IB, "model1", "", "", ""},
                                    9,
                                    IBV_MTU_1024,
                                    4,
                                    60,
                                    1U << 16}}};
    std::map<std::uint32_t, Memory*> memories;  // by local key; the remote key is one more
    std::map<std::uint32_t, Pair*> pairs;
    std::uint32_t next_number = 2;
    std::minstd_rand random;
    bool is_held = false;
    int contexts = 0;
    std::thread wire;
};

Fabric& fabric = *new Fabric;
std::mutex opening;

using Lock = std::unique_lock<std::mutex>;

Device& device_of(ibv_context* context) { return *static_cast<Device*>(context->device); }

bool by_chance(unsigned one_in) { return fabric.random() % one_in == 0; }

/// Like a device, it goes unseen by ThreadSanitizer, which would see into memcpy.
template <typename Unit>
void copy_units(std::uint64_t to, std::uint64_t from, std::size_t size) {
    for (std::size_t at = size; at != 0; at -= sizeof(Unit)) {
        Unit unit;
        __builtin_memcpy(&unit, reinterpret_cast<const void*>(from + at - sizeof unit),
                         sizeof unit);
        __builtin_memcpy(reinterpret_cast<void*>(to + at - sizeof unit), &unit, sizeof unit);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    }
}

/// A word may be a flag, so ThreadSanitizer must know that it follows what the device has seen.
void announce(std::uint64_t word) {
    if (__tsan_release != nullptr) __tsan_release(reinterpret_cast<void*>(word));
}

void copy(std::uint64_t to, std::uint64_t from, std::size_t size) {
    if (size <= sizeof(std::uint64_t)) announce(to);
    if (size % 8 == 0) return copy_units<std::uint64_t>(to, from, size);
    if (size % 4 == 0) return copy_units<std::uint32_t>(to, from, size);
    if (size % 2 == 0) return copy_units<std::uint16_t>(to, from, size);
    copy_units<std::uint8_t>(to, from, size);
}

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Bytes load(const ibv_sge& source) {
    Bytes bytes(source.length);
    copy(address_of(bytes.data()), source.addr, source.length);
    return bytes;
}

void check_access(ibv_pd* domain, const ibv_sge& range, int access) {
    REQUIRE(fabric.memories.contains(range.lkey));
    const Memory& memory = *fabric.memories.at(range.lkey);
    REQUIRE(memory.pd == domain && (memory.access & access) == access);
    REQUIRE(range.addr >= address_of(memory.addr));
    REQUIRE(range.addr + range.length <= address_of(memory.addr) + memory.length);
}

void land_one(Device& device) {
    Write& write = device.posted.front();
    if (device.posted.size() > 1 && by_chance(2)) std::swap(write, device.posted.back());
    copy(write.address, address_of(write.bytes.data()), write.bytes.size());
    device.posted.pop_front();
}

void land_all(Device& device) {
    while (!device.posted.empty()) land_one(device);
}

void complete(ibv_cq* where, const ibv_wc& completion, std::uint32_t frees) {
    auto& queue = *static_cast<Completions*>(where);
    REQUIRE(std::ssize(queue.entries) < queue.cqe);
    queue.entries.push_back({completion, frees});
    if (!std::exchange(queue.is_armed, false)) return;
    static_cast<Channel*>(queue.channel)->fired.push_back(&queue);
    eventfd_write(queue.channel->fd, 1);
}

ibv_wc completion_of(std::uint64_t id, const Pair& pair, std::uint32_t size = 0) {
    ibv_wc completion{};
    completion.wr_id = id;
    completion.qp_num = pair.qp_num;
    completion.byte_len = size;
    return completion;
}

void check_connection(const Pair& from, const Pair& to) {
    const ibv_qp_attr& own = from.settings;
    const ibv_qp_attr& far = to.settings;
    REQUIRE(to.state >= IBV_QPS_RTR && far.dest_qp_num == from.qp_num);
    REQUIRE(own.ah_attr.dlid == device_of(to.context).lid && own.ah_attr.is_global == 0);
    REQUIRE(own.sq_psn == far.rq_psn && own.sq_psn < 1U << 24 && own.path_mtu == far.path_mtu);
    REQUIRE(own.max_rd_atomic <= far.max_dest_rd_atomic && own.max_rd_atomic != 0);
}

void execute_atomic(const Request& request) {
    const auto& atomic = request.work.wr.atomic;
    REQUIRE(atomic.remote_addr % 8 == 0 && request.local.length == 8 && !atomics_are("none"));
    auto* const word = reinterpret_cast<std::uint64_t*>(atomic.remote_addr);
    const auto outcome = [&](std::uint64_t seen) {
        if (request.work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) return seen + atomic.compare_add;
        return seen == atomic.compare_add ? atomic.swap : seen;
    };
    announce(atomic.remote_addr);
    std::uint64_t seen = __atomic_load_n(word, __ATOMIC_SEQ_CST);
    if (atomics_are("glob")) {
        while (!__atomic_compare_exchange_n(word, &seen, outcome(seen), false, __ATOMIC_SEQ_CST,
                                            __ATOMIC_SEQ_CST))
            continue;
    } else {
        if (by_chance(8)) std::this_thread::yield();
        __atomic_store_n(word, outcome(seen), __ATOMIC_SEQ_CST);
    }
    if (atomics_are("swapped")) seen = __builtin_bswap64(seen);
    copy(request.local.addr, address_of(&seen), sizeof seen);
}

/// False if the receiver is not ready.
bool execute(const Pair& pair, Pair& peer, const Request& request) {
    const ibv_send_wr& work = request.work;
    const ibv_sge& local = request.local;
    Device& far = device_of(peer.context);
    check_connection(pair, peer);
    REQUIRE(local.length <= far.max_message);
    const bool is_inline = (work.send_flags & IBV_SEND_INLINE) != 0;
    if (!is_inline)
        check_access(pair.pd, local, request.is_answered() ? IBV_ACCESS_LOCAL_WRITE : 0);
    const auto reach = [&](std::uint64_t address, std::uint32_t key, int access) {
        REQUIRE((peer.settings.qp_access_flags & access) != 0);
        check_access(peer.pd, {address, local.length, key - 1}, access);
    };
    if (work.opcode == IBV_WR_RDMA_WRITE) {
        reach(work.wr.rdma.remote_addr, work.wr.rdma.rkey, IBV_ACCESS_REMOTE_WRITE);
        far.posted.push_back({work.wr.rdma.remote_addr, is_inline ? request.inlined : load(local)});
        return true;
    }
    land_all(far);
    if (work.opcode == IBV_WR_SEND) {
        auto& buffers = static_cast<Receives*>(peer.srq)->buffers;
        REQUIRE(pair.settings.rnr_retry == 7);
        if (buffers.empty()) return false;
        const auto [id, room] = buffers.front();
        buffers.pop_front();
        REQUIRE(local.length <= room.length);
        check_access(peer.pd, room, IBV_ACCESS_LOCAL_WRITE);
        copy(room.addr, is_inline ? address_of(request.inlined.data()) : local.addr, local.length);
        complete(peer.recv_cq, completion_of(id, peer, local.length), 0);
    } else if (work.opcode == IBV_WR_RDMA_READ) {
        reach(work.wr.rdma.remote_addr, work.wr.rdma.rkey, IBV_ACCESS_REMOTE_READ);
        copy(local.addr, work.wr.rdma.remote_addr, local.length);
    } else {
        reach(work.wr.atomic.remote_addr, work.wr.atomic.rkey, IBV_ACCESS_REMOTE_ATOMIC);
        execute_atomic(request);
    }
    return true;
}

/// Executes some of the requests, and completes those at the front.
void advance(Pair& pair) {
    const auto peer = fabric.pairs.find(pair.settings.dest_qp_num);
    if (peer == fabric.pairs.end()) {
        ibv_wc failure = completion_of(pair.requests.front().work.wr_id, pair);
        failure.status = IBV_WC_RETRY_EXC_ERR;
        pair.requests.clear();
        return complete(pair.send_cq, failure, 0);
    }
    bool has_passed_any = false;
    for (Request& request : pair.requests) {
        if (request.is_done) continue;
        if (has_passed_any && (request.work.send_flags & IBV_SEND_FENCE) != 0) break;
        const bool is_atomic = request.is_answered() && request.work.opcode != IBV_WR_RDMA_READ;
        if (request.is_answered() && ((has_passed_any && is_atomic) || by_chance(2))) {
            has_passed_any = true;
        } else if (!(request.is_done = execute(pair, *peer->second, request))) {
            break;
        }
    }
    for (; !pair.requests.empty() && pair.requests.front().is_done; pair.requests.pop_front()) {
        const ibv_send_wr& work = pair.requests.front().work;
        ++pair.unsignalled;
        if ((work.send_flags & IBV_SEND_SIGNALED) == 0) continue;
        complete(pair.send_cq, completion_of(work.wr_id, pair), std::exchange(pair.unsignalled, 0));
    }
}

void run_wire() {
    using namespace std::chrono_literals;
    Lock lock(fabric.mutex);
    while (fabric.contexts != 0) {
        bool is_busy = false;
        for (const auto& [number, pair] : fabric.pairs) {
            if (fabric.is_held || pair->requests.empty()) continue;
            advance(*pair);
            is_busy = is_busy || !pair->requests.empty();
        }
        if (is_busy) {
            lock.unlock();
            std::this_thread::yield();
            lock.lock();
        } else if (std::ranges::all_of(fabric.devices, &std::deque<Write>::empty,
                                       &Device::posted)) {
            fabric.changed.wait(lock);
        } else if (fabric.changed.wait_for(lock, 200us) == std::cv_status::timeout) {
            for (Device& device : fabric.devices) land_all(device);
        }
        for (Device& device : fabric.devices) {
            if (!device.posted.empty() && by_chance(16)) land_one(device);
        }
    }
}

int post_send(ibv_qp* where, ibv_send_wr* work, ibv_send_wr** /*refused*/) {
    const Lock lock(fabric.mutex);
    auto& pair = *static_cast<Pair*>(where);
    for (; work != nullptr; work = work->next) {
        REQUIRE(pair.state == IBV_QPS_RTS && ++pair.places_taken <= pair.limits.max_send_wr);
        REQUIRE(work->num_sge == 1 && pair.limits.max_send_sge >= 1);
        Request request{*work, *work->sg_list, {}};
        REQUIRE(request.local.length != 0);  // to some devices that means 2 GiB
        REQUIRE(request.local.length <= device_of(pair.context).max_message);
        if ((work->send_flags & IBV_SEND_INLINE) != 0) {
            REQUIRE(!request.is_answered() && request.local.length <= pair.limits.max_inline_data);
            request.inlined = load(request.local);
        }
        pair.requests.push_back(std::move(request));
    }
    fabric.changed.notify_one();
    return 0;
}

int post_receive(ibv_srq* where, ibv_recv_wr* work, ibv_recv_wr** /*refused*/) {
    const Lock lock(fabric.mutex);
    auto& queue = *static_cast<Receives*>(where);
    for (; work != nullptr; work = work->next) {
        REQUIRE(queue.buffers.size() < queue.size && work->num_sge == 1);
        queue.buffers.emplace_back(work->wr_id, *work->sg_list);
    }
    return 0;
}

int poll_completions(ibv_cq* where, int most, ibv_wc* room) {
    const Lock lock(fabric.mutex);
    auto& entries = static_cast<Completions*>(where)->entries;
    int count = 0;
    for (; count < most && !entries.empty(); entries.pop_front()) {
        room[count++] = entries.front().completion;
        const auto pair = fabric.pairs.find(entries.front().completion.qp_num);
        if (pair != fabric.pairs.end()) pair->second->places_taken -= entries.front().frees;
    }
    return count;
}

int arm(ibv_cq* where, int /*solicited_only*/) {
    const Lock lock(fabric.mutex);
    static_cast<Completions*>(where)->is_armed = true;
    return 0;
}

/// Nothing may be destroyed while a queue pair uses it.
template <typename Object>
bool is_unused(Object* object, Object* ibv_qp::*member) {
    return std::ranges::none_of(fabric.pairs,
                                [&](auto each) { return each.second->*member == object; });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

/// While it is held, no request is executed.
void model_hold(bool is_held) {
    const Lock lock(fabric.mutex);
    fabric.is_held = is_held;
    fabric.changed.notify_one();
}

int ibv_fork_init() { return 0; }

ibv_device** ibv_get_device_list(int* count) {
    *count = 2;
    return new ibv_device* [3] { &fabric.devices[1], fabric.devices.data(), nullptr };
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

ibv_context* ibv_open_device(ibv_device* device) {
    auto* const context = new ibv_context{};
    context->device = device;
    context->cmd_fd = -1;
    context->async_fd = eventfd(0, EFD_CLOEXEC);
    context->num_comp_vectors = 1;
    context->ops.post_send = post_send;
    context->ops.post_srq_recv = post_receive;
    context->ops.poll_cq = poll_completions;
    context->ops.req_notify_cq = arm;
    const std::scoped_lock lock(opening, fabric.mutex);
    if (fabric.contexts++ == 0) fabric.wire = std::thread(run_wire);
    return context;
}

int ibv_close_device(ibv_context* context) {
    close(context->async_fd);
    delete context;
    const Lock one_at_a_time(opening);
    Lock lock(fabric.mutex);
    if (--fabric.contexts != 0) return 0;
    REQUIRE(fabric.pairs.empty() && fabric.memories.empty());
    fabric.changed.notify_one();
    lock.unlock();
    fabric.wire.join();
    return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* limits) {
    *limits = {};
    limits->phys_port_cnt = 1;
    limits->max_srq = 1024;
    limits->max_qp_rd_atom = limits->max_qp_init_rd_atom = device_of(context).reads;
    limits->atomic_cap = atomics_are("glob")   ? IBV_ATOMIC_GLOB
                         : atomics_are("none") ? IBV_ATOMIC_NONE
                                               : IBV_ATOMIC_HCA;
    return 0;
}

int ibv_query_port(ibv_context* context, std::uint8_t /*number*/, _compat_ibv_port_attr* room) {
    auto& port = *reinterpret_cast<ibv_port_attr*>(room);
    const Device& device = device_of(context);
    port.state = IBV_PORT_ACTIVE;
    port.link_layer = IBV_LINK_LAYER_INFINIBAND;
    port.lid = device.lid;
    port.active_mtu = device.mtu;
    port.max_msg_sz = device.max_message;
    port.gid_tbl_len = 8;
    port.active_width = 2;
    port.active_speed = 32;
    return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t /*most*/,
                             std::uint32_t /*flags*/, std::size_t /*size*/) {
    entries[0] = {{{0xfe, 0x80}}, 0, 1, IBV_GID_TYPE_IB, 0};
    entries[0].gid.raw[15] = static_cast<std::uint8_t>(device_of(context).lid);
    return 1;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context, 0}; }

int ibv_dealloc_pd(ibv_pd* domain) {
    const Lock lock(fabric.mutex);
    REQUIRE(is_unused(domain, &ibv_qp::pd));
    delete domain;
    return 0;
}

ibv_mr* ibv_reg_mr(ibv_pd* domain, void* start, std::size_t size, int access) {
    const bool is_written = (access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0;
    REQUIRE(size != 0 && (!is_written || (access & IBV_ACCESS_LOCAL_WRITE) != 0));
    REQUIRE((access & IBV_ACCESS_RELAXED_ORDERING) == 0);
    REQUIRE((access & IBV_ACCESS_REMOTE_ATOMIC) == 0 || !atomics_are("none"));
    const Lock lock(fabric.mutex);
    const std::uint32_t key = fabric.next_number += 2;
    return fabric.memories[key] =
               new Memory{{domain->context, domain, start, size, 0, key, key + 1}, access};
}

int ibv_dereg_mr(ibv_mr* memory) {
    const Lock lock(fabric.mutex);
    land_all(device_of(memory->context));
    fabric.memories.erase(memory->lkey);
    delete static_cast<Memory*>(memory);
    return 0;
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
    return new Channel{{context, eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE), 0}};
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
    close(channel->fd);
    delete static_cast<Channel*>(channel);
    return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* owner, ibv_comp_channel* channel,
                      int vector) {
    REQUIRE(vector >= 0 && vector < context->num_comp_vectors);
    return new Completions{{context, channel, owner, 0, size, {}, {}, 0, 0}};
}

int ibv_destroy_cq(ibv_cq* where) {
    const Lock lock(fabric.mutex);
    auto* const queue = static_cast<Completions*>(where);
    REQUIRE(is_unused(where, &ibv_qp::send_cq) && queue->unacknowledged == 0);
    delete queue;
    return 0;
}

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** queue, void** owner) {
    eventfd_t one = 0;
    if (eventfd_read(channel->fd, &one) != 0) return -1;
    const Lock lock(fabric.mutex);
    auto& fired = static_cast<Channel*>(channel)->fired;
    *queue = fired.front();
    *owner = fired.front()->cq_context;
    ++static_cast<Completions*>(*queue)->unacknowledged;
    fired.pop_front();
    return 0;
}

void ibv_ack_cq_events(ibv_cq* queue, unsigned count) {
    const Lock lock(fabric.mutex);
    static_cast<Completions*>(queue)->unacknowledged -= count;
}

ibv_srq* ibv_create_srq(ibv_pd* domain, ibv_srq_init_attr* wanted) {
    return new Receives{{domain->context, nullptr, domain, 0, {}, {}, 0}, wanted->attr.max_wr};
}

int ibv_destroy_srq(ibv_srq* queue) {
    const Lock lock(fabric.mutex);
    REQUIRE(is_unused(queue, &ibv_qp::srq));
    delete static_cast<Receives*>(queue);
    return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
    REQUIRE(wanted->qp_type == IBV_QPT_RC && wanted->srq != nullptr && wanted->sq_sig_all == 0);
    errno = EINVAL;
    if (wanted->cap.max_inline_data > device_of(domain->context).max_inline) return nullptr;
    const Lock lock(fabric.mutex);
    const std::uint32_t number = fabric.next_number += 2;
    return fabric.pairs[number] = new Pair{{domain->context,
                                            nullptr,
                                            domain,
                                            wanted->send_cq,
                                            wanted->recv_cq,
                                            wanted->srq,
                                            0,
                                            number,
                                            IBV_QPS_RESET,
                                            IBV_QPT_RC,
                                            {},
                                            {},
                                            0},
                                           wanted->cap};
}

int ibv_modify_qp(ibv_qp* where, ibv_qp_attr* wanted, int mask) {
    static constexpr std::array<int, 3> masks{
        IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
            IBV_QP_MIN_RNR_TIMER,
        IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
            IBV_QP_TIMEOUT};
    const Lock lock(fabric.mutex);
    auto& pair = *static_cast<Pair*>(where);
    const Device& device = device_of(pair.context);
    REQUIRE(wanted->qp_state == pair.state + 1 && mask == (masks.at(pair.state) | IBV_QP_STATE));
    REQUIRE(wanted->port_num == 1 && wanted->path_mtu <= device.mtu);
    REQUIRE(std::max(wanted->max_rd_atomic, wanted->max_dest_rd_atomic) <= device.reads);
    pair.state = wanted->qp_state;
    pair.settings = *wanted;
    return 0;
}

int ibv_destroy_qp(ibv_qp* pair) {
    const Lock lock(fabric.mutex);
    land_all(device_of(pair->context));
    fabric.pairs.erase(pair->qp_num);
    delete static_cast<Pair*>(pair);
    return 0;
}

int ibv_get_async_event(ibv_context* /*context*/, ibv_async_event* /*event*/) { return -1; }
void ibv_ack_async_event(ibv_async_event* /*event*/) {}
const char* ibv_event_type_str(ibv_event_type /*event*/) { return "an event"; }
const char* ibv_wc_status_str(ibv_wc_status /*status*/) { return "retry counter exceeded"; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
