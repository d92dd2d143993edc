#include "transport/verbs/server.hpp"

#include <cstring>

#include "base/cpu.hpp"

namespace isomem::verbs {

Server::Server(const Station& station, const Exposure& exposure)
    : station_(station), exposure_(exposure), completions_(station.device) {
    station.device.try_queue_pair(completions_.get(), station.receives.get(), WorkQueue::depth);
}

Greeting Server::accept(int pe, bool same_program, const Greeting& call) {
    Device& device = station_.device;
    Owned<ibv_qp> pair = device.make_queue_pair(completions_.get(), station_.receives.get(), depth);
    device.connect(*pair, pe, call);
    Greeting answer = device.greeting_for(*pair, Greeting::Role::callee);
    answer.lane = call.lane;
    station_.directory.fill_in(answer);
    callers_.insert_or_assign(answer.endpoint.queue_pair,
                              Caller{pe, same_program, name_of(pe, call), std::move(pair)});
    return answer;
}

void Server::shut_out(int pe) noexcept {
    for (auto& [number, caller] : callers_) {
        if (caller.pe == pe) caller.pair.reset();
    }
}

bool Server::poll() {
    if (!completions_.drain([&](const ibv_wc& each) { take(each); })) return false;
    std::erase_if(owed_, [&](Caller* caller) { return send_replies(*caller); });
    return true;
}

void Server::take(const ibv_wc& completion) {
    Caller& caller = callers_.at(completion.qp_num);
    if (!caller.pair) return;
    if (completion.status != IBV_WC_SUCCESS) {
        caller.pair.reset();
        fail(Fault::broken, station_.device.explain(completion, caller.name));
    }
    if (!ReceiveQueue::is_receive(completion)) {
        caller.unretired -= period;
        return;
    }
    const bool was_owed = !caller.unsent.empty();
    try {
        execute(caller, station_.receives.message_of(completion));
    } catch (const Error& error) {
        caller.pair.reset();
        fail(Fault::broken, caller.name, " sent what no PE would: ", error.what());
    }
    if (!was_owed && !send_replies(caller)) owed_.push_back(&caller);
    station_.receives.give_back(completion);
}

void Server::execute(Caller& caller, std::span<const std::byte> frame) {
    Header header{};
    if (frame.size() < sizeof header) fail(Fault::broken, "a frame of ", frame.size(), " bytes");
    std::memcpy(&header, frame.data(), sizeof header);
    const std::span rest = frame.subspan(sizeof header);
    const bool is_atomic = header.kind == Kind::atomic || header.kind == Kind::fetch;
    if (rest.size() != (is_atomic ? sizeof(Operands) : header.size)) {
        fail(Fault::broken, "a frame with ", rest.size(), " bytes after its header");
    }
    if (caller.unsent.size() >= most_questions &&
        (header.kind == Kind::fetch || header.kind == Kind::sync)) {
        fail(Fault::broken, "more than ", most_questions, " requests without awaiting a reply");
    }
    const auto dest = [&] {
        return exposure_
            .resolve(
                {{header.region, header.offset}, header.size, {1, 0}, true, caller.same_program})
            .base();
    };
    order_stores();  // any frame may come after a fence
    switch (header.kind) {
        case Kind::put:
            if (!exposure_.is_withdrawn(header.region))
                copy_bytes(dest(), rest.data(), rest.size());
            return;
        case Kind::patch_put: {
            Patch patch{};
            if (rest.size() < sizeof patch)
                fail(Fault::broken, "a patch of ", rest.size(), " bytes");
            std::memcpy(&patch, rest.data(), sizeof patch);
            header.size -= sizeof patch;  // a frame's size counts all that follows
            return exposure_.apply(exposure_.resolve(header, patch, caller.same_program), patch,
                                   rest.data() + sizeof patch);
        }
        case Kind::atomic:
        case Kind::fetch: {
            Operands operands{};
            std::memcpy(&operands, rest.data(), sizeof operands);
            const std::uint64_t earlier =
                exposure_.execute_atomic(header, operands, caller.same_program);
            if (header.kind == Kind::fetch) caller.unsent.push_back(earlier);
            return;
        }
        case Kind::message: return exposure_.handler(header.detail)(caller.pe, rest);
        case Kind::sync: return caller.unsent.push_back(0);
        default: fail(Fault::broken, "a frame of the kind ", static_cast<int>(header.kind));
    }
}

/// False if some must wait for a completion.
bool Server::send_replies(Caller& caller) {
    while (caller.pair && !caller.unsent.empty()) {
        if (caller.unretired == depth || !completions_.can_book()) return false;
        Header reply{Kind::reply, 0, 0, static_cast<std::uint32_t>(station_.rank),
                     caller.unsent.front()};
        ibv_sge data{reinterpret_cast<std::uintptr_t>(&reply), sizeof reply, 0};
        ibv_send_wr request{};
        request.sg_list = &data;
        request.num_sge = 1;
        request.opcode = IBV_WR_SEND;
        request.send_flags = IBV_SEND_INLINE;
        if (++caller.unretired % period == 0) {
            request.send_flags |= IBV_SEND_SIGNALED;
            completions_.book();
        }
        ibv_send_wr* refused = nullptr;
        if (const int code = ibv_post_send(caller.pair.get(), &request, &refused)) {
            fail(Fault::system, station_.device.name(), " refuses a reply to ", caller.name, ": ",
                 std::generic_category().message(code));
        }
        caller.unsent.erase(caller.unsent.begin());
    }
    return true;
}

}  // namespace isomem::verbs
