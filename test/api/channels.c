// Registered memory, semaphores, memory channels and proxy channels.
#include "channels.h"

#include "harness.h"

const struct test channels_tests[] = {
    TEST(memories_of_any_size_and_kind_are_imported_by_every_pe),
    TEST(mappable_blocks_are_aligned_and_zeroed_each_time),
    TEST(a_memory_may_be_empty),
    TEST(each_import_ends_alone_and_all_end_with_the_registration),
    TEST(early_signals_are_counted_between_ends_of_any_kinds),
    TEST(semaphores_are_matched_by_tag_and_then_in_order),
    TEST(all_forms_share_one_count_and_a_deadline_takes_nothing),
    TEST(each_signal_ends_one_wait_among_threads),
    TEST(signals_may_go_to_an_end_that_is_destroyed),
    TEST(a_semaphores_handle_shows_its_counts),
    TEST(reads_and_writes_reach_each_kind_of_mapped_memory),
    TEST(puts_and_gets_are_shared_among_threads),
    TEST(packets_alternate_between_halves_with_two_flags_each),
    TEST(threads_share_packets_and_a_missing_one_runs_out_the_time),
    TEST(a_memory_channels_handle_shows_its_parts),
    TEST(a_service_gives_a_semaphore_back_by_its_number),
    TEST(a_signal_follows_puts_between_all_kinds_of_memory_on_all_pes),
    TEST(a_flush_frees_the_source_with_any_flags_in_both_forms),
    TEST(rows_arrive_and_leave_the_bytes_between_them),
    TEST(threads_make_more_requests_than_the_queue_has_slots),
    TEST(two_services_complete_their_puts_each_time_they_stop),
    TEST(one_service_keeps_256_channels_apart),
    TEST(read_only_memory_is_a_source),
    TEST(a_buffer_that_is_registered_again_takes_puts_again),
    TEST(a_proxys_handles_show_their_numbers),
    END_OF_GROUP,
};
