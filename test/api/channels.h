// The tests of the group `channels`, by the file that has them.
#pragma once

// channel_memories.c
void memories_of_any_size_and_kind_are_imported_by_every_pe(void);
void mappable_blocks_are_aligned_and_zeroed_each_time(void);
void a_memory_may_be_empty(void);
void each_import_ends_alone_and_all_end_with_the_registration(void);

// channel_semaphores.c
void early_signals_are_counted_between_ends_of_any_kinds(void);
void semaphores_are_matched_by_tag_and_then_in_order(void);
void all_forms_share_one_count_and_a_deadline_takes_nothing(void);
void each_signal_ends_one_wait_among_threads(void);
void signals_may_go_to_an_end_that_is_destroyed(void);
void a_semaphores_handle_shows_its_counts(void);

// channel_mapped.c
void reads_and_writes_reach_each_kind_of_mapped_memory(void);
void puts_and_gets_are_shared_among_threads(void);
void packets_alternate_between_halves_with_two_flags_each(void);
void threads_share_packets_and_a_missing_one_runs_out_the_time(void);
void a_memory_channels_handle_shows_its_parts(void);

// channel_proxied.c
void a_service_gives_a_semaphore_back_by_its_number(void);
void a_signal_follows_puts_between_all_kinds_of_memory_on_all_pes(void);
void a_flush_frees_the_source_with_any_flags_in_both_forms(void);
void rows_arrive_and_leave_the_bytes_between_them(void);
void threads_make_more_requests_than_the_queue_has_slots(void);
void two_services_complete_their_puts_each_time_they_stop(void);
void one_service_keeps_256_channels_apart(void);
void read_only_memory_is_a_source(void);
void a_buffer_that_is_registered_again_takes_puts_again(void);
void a_proxys_handles_show_their_numbers(void);
