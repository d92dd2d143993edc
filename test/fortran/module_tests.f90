! Runs the tests of the module, or makes the one mistake that its argument names.
program module_tests
  use channels
  use checks
  use collectives
  use communication
  use embedding
  use sessions
  use shmem, only: shmem_finalize, shmem_init
  use streams
  use tensors
  implicit none
  character(len=32) :: mistake

  call shmem_init()
  call find_neighbours()
  call get_command_argument(1, mistake)
  if (mistake == 'wrap') then
    call wrap_too_much()
  else if (mistake == 'wrap_type') then
    call wrap_as_integers()
  else if (mistake /= '') then
    call fatal_mistake(mistake)
  else
    call queries()
    call memory()
    call teams()
    call types_and_ranks()
    call strides_and_signals()
    call non_blocking()
    call atomics()
    call waits_and_locks()
    call movement()
    call reductions()
    call extensions()
    call device_heap()
    call on_streams()
    call memory_channels()
    call proxy_channels()
    call tensor_tiles()
    call worker_threads()
    call worlds()
    call refusals()
    call channel_refusals()
  end if
  call shmem_finalize()
  print '(a, i0)', 'done ', me
end program
