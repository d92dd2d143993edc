#include "transport/verbs/device.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "net/address.hpp"
#include "net/crypto.hpp"
#include "transport/verbs/memlock.hpp"

namespace isomem::verbs {
namespace {

constexpr int most_reads = 16;
constexpr std::uint8_t most_retries = 6;    // to Soft-RoCE, 7 means for ever
constexpr std::uint8_t retry_for_ever = 7;  // while the peer has no buffer to receive in
constexpr std::uint8_t short_pause = 6;     // 0.08 ms, between those retries
constexpr std::uint8_t most_hops = 255;
constexpr int highest_service_level = 15;

/// A packet is sent again after 4.096 us times two to this power. All tries fit in the timeout,
/// and none waits over a second, since a lost packet may cost that long.
std::uint8_t ack_timeout_for(std::chrono::nanoseconds timeout) {
    const auto units = static_cast<std::uint64_t>(timeout.count()) / (most_retries + 1) / 4096;
    return static_cast<std::uint8_t>(
        std::clamp(static_cast<int>(std::bit_width(units)) - 1, 14, 18));
}

void make_nonblocking(int descriptor) {
    fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
}

/// What the whole process has pinned, which other libraries add to.
std::size_t pinned_bytes() {
    const std::string status = read_file("/proc/self/status").value_or("");
    const std::string_view label = "VmPin:";
    const std::size_t at = status.find(label);
    return at == std::string::npos ? 0
                                   : std::strtoull(&status[at + label.size()], nullptr, 10) * kib;
}

bool is_fatal(ibv_event_type event) {
    return event == IBV_EVENT_DEVICE_FATAL || event == IBV_EVENT_CQ_ERR ||
           event == IBV_EVENT_SRQ_ERR || event == IBV_EVENT_QP_FATAL ||
           event == IBV_EVENT_QP_REQ_ERR || event == IBV_EVENT_QP_ACCESS_ERR;
}

}  // namespace

Device::Device(Choice choice, const Settings& settings)
    : choice_(std::move(choice)),
      traffic_class_(static_cast<std::uint8_t>(settings.verbs_traffic_class)),
      ack_timeout_(ack_timeout_for(settings.peer_timeout)),
      salt_(std::bit_cast<std::array<std::uint32_t, 8>>(net::random_key()).front()) {
    if (choice_.gid.fabric() == Fabric::infiniband && traffic_class_ > highest_service_level) {
        fail(Fault::setting, "ISOMEM_VERBS_CLASS is ", traffic_class_, ", but ", name(),
             " is on InfiniBand; give a service level up to ", highest_service_level);
    }
    const DeviceList devices;
    errno = ENODEV;
    for (ibv_device* const device : devices.all()) {
        if (device->name == choice_.port.device) context_.reset(library().ibv_open_device(device));
    }
    if (!context_) refuse("be opened", errno);
    if (const int code = library().ibv_query_device(context_.get(), &limits_)) {
        refuse("be queried", code);
    }
    port_ = library().port_of(context_.get(), choice_.port.number);
    if (port_.max_msg_sz < send_size) refuse("send messages of 16 KiB", EMSGSIZE);
    domain_.reset(library().ibv_alloc_pd(context_.get()));
    if (!domain_) refuse("make a protection domain", errno);
    channel_.reset(library().ibv_create_comp_channel(context_.get()));
    if (!channel_) refuse("make a channel for events", errno);
    make_nonblocking(completion_events());
    make_nonblocking(device_events());
}

void Device::refuse(const std::string& action, int code) const {
    const bool may_be_memlock = code == ENOMEM && memlock_limit();
    fail(code == ENOMEM ? Fault::exhausted : Fault::system, name(), " cannot ", action, ": ",
         std::generic_category().message(code), may_be_memlock ? "; raise `ulimit -l`" : "");
}

Owned<ibv_mr> Device::pin(std::span<std::byte> memory, unsigned access) {
    if (atomics() == IBV_ATOMIC_NONE) access &= ~unsigned{IBV_ACCESS_REMOTE_ATOMIC};
    Owned<ibv_mr> pinned(library().ibv_reg_mr(domain_.get(), memory.data(), memory.size(),
                                              static_cast<int>(access)));
    if (pinned) return pinned;
    const int code = errno;
    const std::size_t needed = pinned_bytes() + memory.size();
    if (const auto limit = memlock_limit(); limit && needed > *limit) {
        fail(Fault::exhausted, name(), " needs ", memlock_advice(needed, *limit));
    }
    refuse(text("register ", ByteSize{memory.size()}, " of memory"), code);
}

Owned<ibv_cq> Device::make_completion_queue(std::size_t size, void* owner) {
    // Spreads the interrupts of a machine's PEs.
    const int vector = getpid() % std::max(context_->num_comp_vectors, 1);
    Owned<ibv_cq> queue(library().ibv_create_cq(context_.get(), static_cast<int>(size), owner,
                                                channel_.get(), vector));
    if (!queue) refuse("make a completion queue", errno);
    return queue;
}

Owned<ibv_srq> Device::make_receive_queue(std::uint32_t size) {
    ibv_srq_init_attr wanted{nullptr, {size, 1, 0}};
    Owned<ibv_srq> queue(library().ibv_create_srq(domain_.get(), &wanted));
    if (!queue) refuse("make a shared receive queue", errno);
    return queue;
}

Owned<ibv_qp> Device::create_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth) {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = wanted.recv_cq = &completions;
    wanted.srq = &receives;
    wanted.cap = {depth, 0, 1, 0, max_inline_};
    wanted.qp_type = IBV_QPT_RC;
    return Owned<ibv_qp>(library().ibv_create_qp(domain_.get(), &wanted));
}

void Device::try_queue_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth) {
    static_assert(sizeof(Header) <= 32, "a reply has no buffer");
    for (const std::uint32_t size : {most_inline, 96U, 64U, 48U, 32U}) {
        max_inline_ = size;
        if (create_pair(completions, receives, depth)) return;
    }
    refuse("make a reliable connection with 32 bytes inline", errno);
}

Owned<ibv_qp> Device::make_queue_pair(ibv_cq& completions, ibv_srq& receives, std::uint32_t depth) {
    Owned<ibv_qp> pair = create_pair(completions, receives, depth);
    if (!pair) refuse("make one more queue pair", errno);
    return pair;
}

/// Random, so that a late packet of an earlier job is not taken for ours.
std::uint32_t Device::first_packet_of(const ibv_qp& pair) const {
    return (salt_ + pair.qp_num * 0x9e3779b9) >> 8;
}

Greeting Device::greeting_for(const ibv_qp& pair, Greeting::Role role) const {
    Greeting greeting{};
    greeting.role = role;
    greeting.endpoint = {choice_.gid.bytes,
                         pair.qp_num,
                         first_packet_of(pair),
                         port_.max_msg_sz,
                         port_.lid,
                         static_cast<std::uint8_t>(port_.active_mtu),
                         static_cast<std::uint8_t>(std::min(limits_.max_qp_rd_atom, most_reads)),
                         static_cast<std::uint8_t>(atomics()),
                         (port_.flags & IBV_QPF_GRH_REQUIRED) != 0,
                         {}};
    net::host_name().copy(greeting.host.data(), greeting.host.size() - 1);
    return greeting;
}

/// RoCE has no LIDs, so there the GID alone leads to the peer.
ibv_ah_attr Device::route_to(const Endpoint& theirs) const {
    const bool is_infiniband = choice_.gid.fabric() == Fabric::infiniband;
    ibv_ah_attr route{};
    route.port_num = port_number();
    if (is_infiniband) {
        route.dlid = theirs.lid;
        route.sl = traffic_class_;
        if ((port_.flags & IBV_QPF_GRH_REQUIRED) == 0 && theirs.needs_global_route == 0)
            return route;
    }
    route.is_global = 1;
    std::ranges::copy(theirs.gid, route.grh.dgid.raw);
    route.grh.sgid_index = static_cast<std::uint8_t>(choice_.gid.index);
    route.grh.hop_limit = most_hops;
    route.grh.traffic_class = is_infiniband ? 0 : traffic_class_;
    return route;
}

void Device::connect(ibv_qp& pair, int pe, const Greeting& theirs) {
    const Endpoint& far = theirs.endpoint;
    constexpr std::size_t subnet_prefix = 8;
    if (choice_.gid.fabric() == Fabric::infiniband &&
        std::memcmp(far.gid.data(), choice_.gid.bytes.data(), subnet_prefix) != 0) {
        fail(Fault::setting, name_of(pe, theirs), " is on another InfiniBand subnet than ", name(),
             "; name ports of one subnet in ISOMEM_VERBS_DEVICE");
    }
    ibv_qp_attr wanted{};
    const auto move_to = [&](ibv_qp_state state, int attributes) {
        wanted.qp_state = state;
        const int code = library().ibv_modify_qp(&pair, &wanted, IBV_QP_STATE | attributes);
        if (code == 0) return;
        fail(Fault::system, "cannot connect ", describe(choice_), " to ", name_of(pe, theirs), " (",
             std::generic_category().message(code),
             "); choose ports of one network with ISOMEM_VERBS_DEVICE, or leave verbs out of "
             "ISOMEM_TRANSPORTS");
    };
    wanted.port_num = port_number();
    if (theirs.role == Greeting::Role::caller) {
        wanted.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
                                 (atomics() != IBV_ATOMIC_NONE ? IBV_ACCESS_REMOTE_ATOMIC : 0);
    }
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);

    wanted.ah_attr = route_to(far);
    wanted.path_mtu = std::min(port_.active_mtu, static_cast<ibv_mtu>(far.mtu));
    wanted.dest_qp_num = far.queue_pair;
    wanted.rq_psn = far.first_packet;
    wanted.max_dest_rd_atomic =
        static_cast<std::uint8_t>(std::min(limits_.max_qp_rd_atom, most_reads));
    wanted.min_rnr_timer = short_pause;
    move_to(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);

    wanted.sq_psn = first_packet_of(pair);
    // The device holds back any read beyond these.
    wanted.max_rd_atomic =
        static_cast<std::uint8_t>(std::min<int>(limits_.max_qp_init_rd_atom, far.reads));
    wanted.timeout = ack_timeout_;
    wanted.retry_cnt = most_retries;
    wanted.rnr_retry = retry_for_ever;
    move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT |
                             IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY);
}

void* Device::take_completion_event() {
    ibv_cq* queue = nullptr;
    void* owner = nullptr;
    if (library().ibv_get_cq_event(channel_.get(), &queue, &owner) != 0) return nullptr;
    library().ibv_ack_cq_events(queue, 1);
    return owner;
}

// A port that goes down may be back before the retries run out, so that alone ends nothing.
std::optional<std::string> Device::take_fatal_event() {
    for (ibv_async_event event{}; library().ibv_get_async_event(context_.get(), &event) == 0;) {
        const ibv_event_type type = event.event_type;
        library().ibv_ack_async_event(&event);
        const std::string sentence = text(name(), " reports: ", library().ibv_event_type_str(type));
        if (is_fatal(type)) return sentence + "; see the kernel's log on this host";
        log(LogLevel::debug, sentence);
    }
    return std::nullopt;
}

std::string Device::explain(const ibv_wc& failed, const std::string& peer) const {
    return text(
        "an operation on ", peer, " through ", name(),
        " has failed: ", library().ibv_wc_status_str(failed.status), " (status ",
        static_cast<int>(failed.status), ", vendor's code ", failed.vendor_err, ")",
        failed.status == IBV_WC_RETRY_EXC_ERR
            ? "; check that PE, and that the two ports reach each other, or leave verbs out "
              "of ISOMEM_TRANSPORTS"
            : "; see the kernel's log on both hosts");
}

void Device::abandon() noexcept {
    close(channel_->fd);
    close(context_->async_fd);
    close(context_->cmd_fd);
}

std::string name_of(int pe, const Greeting& greeting) {
    return text("PE ", pe, " on host ", greeting.host.data());
}

}  // namespace isomem::verbs
