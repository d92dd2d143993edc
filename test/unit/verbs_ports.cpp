// The choice of a port and a GID, on descriptions of the machines that clusters are made of.
#include <numeric>

#include "transport/verbs/ports.hpp"
#include "unit.hpp"

namespace isomem::verbs {
namespace {

using unit::error_of;

constexpr std::array<std::uint8_t, 16> link_local{0xfe, 0x80};
constexpr std::array<std::uint8_t, 16> global{0x20, 0x01, 0x0d, 0xb8};
constexpr std::array<std::uint8_t, 16> ipv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10, 0, 0, 1};

CpuList cpus_of_socket(int number) {
    CpuList cpus(32);
    std::iota(cpus.begin(), cpus.end(), 32 * number);
    return cpus;
}

Port infiniband(const char* device, int gigabits, int near) {
    return {
        device, 1, "", gigabits, cpus_of_socket(near), {{0, Gid::Type::infiniband, link_local}}};
}

/// A ConnectX lists each address of its interface once for each version.
Port roce(const char* device, int gigabits, int near, const char* interface) {
    return {device,
            1,
            "",
            gigabits,
            cpus_of_socket(near),
            {{0, Gid::Type::roce1, link_local, interface},
             {1, Gid::Type::roce2, link_local, interface},
             {2, Gid::Type::roce1, ipv4, interface},
             {3, Gid::Type::roce2, ipv4, interface}}};
}

std::string chosen(const std::vector<Port>& ports, const Wish& wish) {
    const Choice choice = choose_port(ports, wish);
    return text(choice.port.name(), ":", choice.gid.index);
}

UNIT_TEST(the_pes_of_a_socket_share_its_fastest_ports) {
    const std::vector ports{infiniband("mlx5_0", 400, 0), roce("mlx5_1", 400, 0, "eth0"),
                            infiniband("mlx5_2", 400, 0), infiniband("mlx5_3", 100, 1),
                            infiniband("mlx5_4", 400, 1), infiniband("mlx5_5", 400, 1)};
    assert_contains(chosen(ports, {.local_rank = 0, .cpus = {0}}), "mlx5_0:1:0");
    assert_contains(chosen(ports, {.local_rank = 1, .cpus = {1}}), "mlx5_2:1:0");
    assert_contains(chosen(ports, {.local_rank = 32, .cpus = {32}}), "mlx5_4:1:0");
    assert_contains(chosen(ports, {.local_rank = 33, .cpus = {33}}), "mlx5_5:1:0");
    assert_contains(chosen(ports, {.local_rank = 3, .cpus = {0, 63}}), "mlx5_5:1:0");
}

UNIT_TEST(a_fast_port_is_better_than_a_near_one_and_any_than_one_that_is_down) {
    std::vector ports{roce("mlx5_0", 25, 0, "eno1"), roce("mlx5_1", 200, 1, "ens1")};
    assert_contains(chosen(ports, {.cpus = {0}}), "mlx5_1:1:3");
    ports[1].defect = "is down";
    assert_contains(chosen(ports, {.cpus = {40}}), "mlx5_0:1:3");
}

UNIT_TEST(the_gid_is_of_roce_v2_and_routable_if_there_is_a_choice) {
    std::vector ports{roce("mlx5_0", 100, 0, "eth2")};
    std::vector<Gid>& gids = ports[0].gids;
    gids.push_back({5, Gid::Type::roce2, global, "eth2"});
    gids.push_back({7, Gid::Type::roce2, ipv4, "eth2.100"});
    assert_contains(describe(choose_port(ports, {})),
                    "mlx5_0:1, GID 3 (RoCE v2 over IPv4 on eth2)");
    const std::vector<std::string> vlan{"eth2.100"};
    assert_contains(chosen(ports, {.interfaces = vlan}), "mlx5_0:1:7");
    for (const int next : {7, 5, 1, 0}) {
        const int best = choose_port(ports, {}).gid.index;
        std::erase_if(gids, [&](const Gid& gid) { return gid.index == best; });
        assert_int_equal(choose_port(ports, {}).gid.index, next);
    }
}

UNIT_TEST(named_devices_are_dealt_out_by_local_rank) {
    std::vector ports{roce("mlx4_0", 40, 0, "eth0"), roce("mlx4_0", 40, 0, "eth1"),
                      infiniband("mlx5_0", 200, 0)};
    ports[0].defect = "is down";
    ports[1].number = 2;
    const std::vector<DeviceName> names{{"mlx4_0"}, {"mlx5_0", 1}, {"mlx4_0", 2, 2}};
    assert_contains(chosen(ports, {.devices = names, .local_rank = 0}), "mlx4_0:2:3");
    assert_contains(chosen(ports, {.devices = names, .local_rank = 4}), "mlx5_0:1:0");
    assert_contains(chosen(ports, {.devices = names, .local_rank = 2}), "mlx4_0:2:2");

    const auto refusal = [&](const DeviceName& name) {
        return error_of([&] { choose_port(ports, {.devices = {&name, 1}}); });
    };
    assert_contains(refusal({"mlx5_1"}), "does not have; it has mlx4_0:1, mlx4_0:2, mlx5_0:1");
    assert_contains(refusal({"mlx5_0", 2}), "mlx5_0:2");
    assert_contains(refusal({"mlx4_0", 1}), "mlx4_0:1 is down");
    assert_contains(refusal({"mlx4_0", 2, 9}), "mlx4_0:2 has no GID 9");
}

UNIT_TEST(each_port_that_will_not_do_is_named_with_its_defect) {
    const std::vector<Port> ports{{"efa_0", 1, "has no reliable connections"}, {"mlx5_0"}};
    assert_contains(error_of([&] { choose_port(ports, {}); }),
                    "efa_0:1 has no reliable connections, mlx5_0:1 has no GID");
}

}  // namespace
}  // namespace isomem::verbs
