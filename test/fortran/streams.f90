! The device heap, streams and events through the module. Nothing here touches device memory.
module streams
  use, intrinsic :: iso_c_binding
  use checks
  use shmem
  implicit none
  private
  public :: device_heap, on_streams

contains

  subroutine device_heap()
    real(c_double), pointer :: grid(:, :)
    real(c_double) :: seen(2, 3)
    type(c_ptr) :: block

    call check(shmemx_device_open() == 0, 'the device opens')
    call check(any(shmemx_device_kind() == [SHMEMX_DEVICE_HOST, SHMEMX_DEVICE_CUDA]), 'its kind')
    block = shmemx_calloc_in(SHMEMX_MEM_DEVICE, 6, 8)
    call check(shmemx_heap_used(SHMEMX_MEM_DEVICE) == 48, 'the block is on the device')
    call c_f_pointer(block, grid, [2, 3])
    call shmem_put(grid(:, 2), [1d0 + me, 2d0], 2, right)
    call shmem_p(grid(2, 3), 7d0, right)
    call shmem_barrier_all()
    call shmem_get(seen, grid, 6, me)
    call check(all([seen] == [0, 0, 1 + left, 2, 0, 7]), 'puts to the device')
    call shmem_free(block)
  end subroutine

  subroutine double_it(context) bind(c)
    type(c_ptr), value :: context
    integer, pointer :: number
    call c_f_pointer(context, number)
    number = 2 * number
  end subroutine

  subroutine on_streams()
    integer, pointer :: inbox(:)
    integer(c_int64_t), pointer :: signals(:)
    integer, target :: mine(2), seen(4), total
    type(shmemx_stream_t) :: stream, default_stream
    type(shmemx_event_t) :: event
    procedure(shmemx_stream_function_t), pointer :: work

    call c_f_pointer(shmemx_calloc_in(SHMEMX_MEM_DEVICE, 4, 4), inbox, [4])
    call c_f_pointer(shmemx_calloc_in(SHMEMX_MEM_DEVICE, 2, 8), signals, [2])
    call check(shmemx_stream_create(stream) == 0, 'a stream')
    call check(shmemx_event_create(event) == 0, 'an event')
    call check(stream /= default_stream, 'a new stream is not the default one')

    mine = -1
    call shmemx_signal_wait_until_on_stream(signals(1), SHMEM_CMP_EQ, 1, stream)
    call shmemx_iput_on_stream(inbox(2), mine, 2, 1, 2, right, stream)
    call shmemx_put_signal_on_stream(inbox, mine, 1, signals(2), 1, SHMEM_SIGNAL_ADD, right, stream)
    call shmemx_signal_wait_until_on_stream(signals(2), SHMEM_CMP_GE, 1, stream)
    call shmemx_get_on_stream(seen, inbox, 4, me, stream)
    call shmemx_sum_reduce_on_stream(SHMEM_TEAM_WORLD, total, inbox(4:), 1, stream)
    call check(shmemx_event_record(event, stream) == 0, 'a recording')
    call check(shmemx_stream_wait_event(default_stream, event) == 0, 'a wait for the event')
    work => double_it
    call check(shmemx_stream_call(default_stream, c_funloc(work), c_loc(total)) == 0, 'a function')
    call shmemx_barrier_all_on_stream(shmemx_stream_t())
    call check(shmemx_event_test(event) == 0, 'the signal holds the stream back')

    mine = [me, 3]
    call shmem_signal_set_f(signals(1), 1, me)
    call check(shmemx_stream_synchronize(default_stream) == 0, 'synchronising')
    call check(all(seen == [left, left, 0, 3]), 'the stream read the source when its turn came')
    call check(total == 6 * pes, 'the function followed the reduction')
    call check(shmemx_event_destroy(event) == 0, 'the end of the event')
    call check(shmemx_stream_destroy(stream) == 0, 'the end of the stream')
    call shmem_free(c_loc(signals))
    call shmem_free(c_loc(inbox))
  end subroutine

end module
