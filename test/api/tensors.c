// Symmetric tensors and named teams.
#include "tensors.h"

shmemx_tensor_t create_tensor(enum side side, int type, int ndim, const size_t* shape,
                              const size_t* tile) {
    const int kind = side == DEVICE_HEAP ? SHMEMX_MEM_DEVICE : SHMEMX_MEM_HOST;
    shmemx_tensor_t made;
    EXPECT_EQUAL(shmemx_tensor_create(SHMEM_TEAM_WORLD, kind, type, ndim, shape, tile, &made), 0);
    return made;
}

void destroy_tensor(const shmemx_tensor_t* tensor) {
    EXPECT_EQUAL(shmemx_tensor_destroy(tensor), 0);
}

shmemx_tensor_t wrap(void* data, int type, int ndim, const size_t* shape) {
    shmemx_tensor_t made;
    EXPECT_EQUAL(shmemx_tensor_wrap(data, type, ndim, shape, NULL, &made), 0);
    return made;
}

shmemx_tensor_t view_of(const shmemx_tensor_t* tensor, const size_t* shape, const size_t* offsets) {
    shmemx_tensor_t made;
    EXPECT_EQUAL(shmemx_tensor_view(tensor, shape, offsets, NULL, &made), 0);
    return made;
}

void expect_signals(const shmemx_tensor_t* view, int row, const int64_t* expected, size_t count) {
    int64_t seen[16] = {0};
    EXPECT_EQUAL(shmemx_tensor_signal_fetch(view, row, seen, count), 0);
    EXPECT_BYTES(seen, expected, count * sizeof *seen);
}

const struct test tensors_tests[] = {
    TEST(a_team_is_found_by_its_name_until_it_is_destroyed),
    TEST(teams_create_different_tensors_in_one_call),
    TEST(a_team_alone_places_a_tensor_in_used_memory),
    TEST(views_describe_their_part_and_the_ragged_edge),
    TEST(what_does_not_fit_is_refused_and_writes_nothing),
    TEST(random_boxes_are_set_added_and_fetched_between_all_sides),
    TEST(boxes_longer_than_every_buffer_arrive_whole),
    TEST(no_sum_of_any_type_is_lost_among_pes),
    TEST(a_get_rounds_to_even_and_a_put_widens_halves),
    TEST(overlapping_views_move_as_if_copied_first),
    TEST(signals_are_kept_by_row_and_tile),
    TEST(each_comparison_ends_a_wait),
    TEST(consuming_keeps_a_fast_peers_later_rounds),
    TEST(a_signal_is_news_of_puts_to_a_third_rank),
    TEST(events_order_operations_across_streams),
    END_OF_GROUP,
};
