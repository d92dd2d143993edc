// What the tests of tensors share. They run on every back end.
#pragma once

#include "on_device.h"

#define AXES(...) ((const size_t[]){__VA_ARGS__})

enum { INT32 = SHMEMX_TYPE_INT32, SET = SHMEMX_TENSOR_SET, ADD = SHMEMX_TENSOR_ADD };

// The next two are collective, on the team of all PEs.
shmemx_tensor_t create_tensor(enum side side, int type, int ndim, const size_t* shape,
                              const size_t* tile);
void destroy_tensor(const shmemx_tensor_t* tensor);

shmemx_tensor_t wrap(void* data, int type, int ndim, const size_t* shape);
shmemx_tensor_t view_of(const shmemx_tensor_t* tensor, const size_t* shape, const size_t* offsets);
void expect_signals(const shmemx_tensor_t* view, int row, const int64_t* expected, size_t count);

void a_team_is_found_by_its_name_until_it_is_destroyed(void);
void teams_create_different_tensors_in_one_call(void);
void a_team_alone_places_a_tensor_in_used_memory(void);
void views_describe_their_part_and_the_ragged_edge(void);
void what_does_not_fit_is_refused_and_writes_nothing(void);

void random_boxes_are_set_added_and_fetched_between_all_sides(void);
void boxes_longer_than_every_buffer_arrive_whole(void);
void no_sum_of_any_type_is_lost_among_pes(void);
void a_get_rounds_to_even_and_a_put_widens_halves(void);
void overlapping_views_move_as_if_copied_first(void);

void signals_are_kept_by_row_and_tile(void);
void each_comparison_ends_a_wait(void);
void consuming_keeps_a_fast_peers_later_rounds(void);
void a_signal_is_news_of_puts_to_a_third_rank(void);
void events_order_operations_across_streams(void);
