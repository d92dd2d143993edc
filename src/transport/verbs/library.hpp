// The functions of libibverbs, which is loaded when a job first looks for a device.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

// These would call the library by name, and we only have addresses.
#undef ibv_query_port
#undef ibv_reg_mr

namespace isomem::verbs {

/// Posting and polling are not here: they are inline, and go straight to the device's driver.
class Libibverbs {
    static void* open();
    [[nodiscard]] void* find(const char* name) const;

    void* handle_ = open();

public:
    /// Fails if it cannot be loaded.
    static const Libibverbs& loaded();

    /// All zeros on failure.
    [[nodiscard]] ibv_port_attr port_of(ibv_context* context, int number) const;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define ISOMEM_FROM_LIBIBVERBS(name) \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
    // NOLINTEND(bugprone-macro-parentheses)
    ISOMEM_FROM_LIBIBVERBS(_ibv_query_gid_table);
    ISOMEM_FROM_LIBIBVERBS(ibv_ack_async_event);
    ISOMEM_FROM_LIBIBVERBS(ibv_ack_cq_events);
    ISOMEM_FROM_LIBIBVERBS(ibv_alloc_pd);
    ISOMEM_FROM_LIBIBVERBS(ibv_close_device);
    ISOMEM_FROM_LIBIBVERBS(ibv_create_comp_channel);
    ISOMEM_FROM_LIBIBVERBS(ibv_create_cq);
    ISOMEM_FROM_LIBIBVERBS(ibv_create_qp);
    ISOMEM_FROM_LIBIBVERBS(ibv_create_srq);
    ISOMEM_FROM_LIBIBVERBS(ibv_dealloc_pd);
    ISOMEM_FROM_LIBIBVERBS(ibv_dereg_mr);
    ISOMEM_FROM_LIBIBVERBS(ibv_destroy_comp_channel);
    ISOMEM_FROM_LIBIBVERBS(ibv_destroy_cq);
    ISOMEM_FROM_LIBIBVERBS(ibv_destroy_qp);
    ISOMEM_FROM_LIBIBVERBS(ibv_destroy_srq);
    ISOMEM_FROM_LIBIBVERBS(ibv_event_type_str);
    ISOMEM_FROM_LIBIBVERBS(ibv_fork_init);
    ISOMEM_FROM_LIBIBVERBS(ibv_free_device_list);
    ISOMEM_FROM_LIBIBVERBS(ibv_get_async_event);
    ISOMEM_FROM_LIBIBVERBS(ibv_get_cq_event);
    ISOMEM_FROM_LIBIBVERBS(ibv_get_device_list);
    ISOMEM_FROM_LIBIBVERBS(ibv_modify_qp);
    ISOMEM_FROM_LIBIBVERBS(ibv_open_device);
    ISOMEM_FROM_LIBIBVERBS(ibv_query_device);
    ISOMEM_FROM_LIBIBVERBS(ibv_query_port);
    ISOMEM_FROM_LIBIBVERBS(ibv_reg_mr);
    ISOMEM_FROM_LIBIBVERBS(ibv_wc_status_str);
#undef ISOMEM_FROM_LIBIBVERBS
};

inline const Libibverbs& library() { return Libibverbs::loaded(); }

struct Release {
    void operator()(ibv_device** list) const { library().ibv_free_device_list(list); }
    void operator()(ibv_context* context) const { library().ibv_close_device(context); }
    void operator()(ibv_pd* domain) const { library().ibv_dealloc_pd(domain); }
    void operator()(ibv_mr* memory) const { library().ibv_dereg_mr(memory); }
    void operator()(ibv_comp_channel* events) const { library().ibv_destroy_comp_channel(events); }
    void operator()(ibv_cq* queue) const { library().ibv_destroy_cq(queue); }
    void operator()(ibv_srq* queue) const { library().ibv_destroy_srq(queue); }
    void operator()(ibv_qp* pair) const { library().ibv_destroy_qp(pair); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

}  // namespace isomem::verbs
