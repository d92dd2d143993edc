! Registered memory, semaphores and channels through the module.
module channels
  use, intrinsic :: ieee_arithmetic, only: ieee_positive_inf, ieee_value
  use, intrinsic :: iso_c_binding
  use checks
  use shmem
  implicit none
  private
  public :: memory_channels, proxy_channels

contains

  subroutine ok(status, what)
    integer, intent(in) :: status
    character(len=*), intent(in) :: what
    call check(status == SHMEMX_SUCCESS, what)
  end subroutine

  function memory_of(pe, own) result(imported)
    integer, intent(in) :: pe
    type(shmemx_memory_t), intent(in) :: own
    type(shmemx_memory_t) :: imported
    type(shmemx_memory_id_t) :: id, ids(0:pes - 1)
    call ok(shmemx_memory_export(own, id), 'serialising')
    call shmem_fcollectmem(SHMEM_TEAM_WORLD, ids, id, c_sizeof(id))
    call ok(shmemx_memory_import(ids(pe), imported), 'importing')
    call check(shmemx_memory_pe(imported) == pe, 'the owner')
  end function

  ! The first and the last PE of a node are peers, and so on. One may be its own.
  subroutine memory_channels()
    integer, pointer :: inbox(:)
    integer, target :: mine(8)
    integer :: peer, word
    type(shmemx_memory_t) :: own, local, remote
    type(shmemx_semaphore_t) :: semaphore
    type(shmemx_memory_channel_t) :: channel, base
    type(shmemx_memory_channel_handle_t) :: handle
    real(c_double) :: for_ever

    for_ever = ieee_value(for_ever, ieee_positive_inf)
    peer = shmem_team_n_pes(SHMEM_TEAM_SHARED) - 1 - shmem_team_my_pe(SHMEM_TEAM_SHARED)
    peer = shmem_team_translate_pe(SHMEM_TEAM_SHARED, peer, SHMEM_TEAM_WORLD)
    call c_f_pointer(shmemx_mappable_malloc(SHMEMX_MEM_HOST, 32), inbox, [8])
    mine = [me, 7, 0, 0, 0, 0, 0, 0]
    call ok(shmemx_memory_register(inbox, 32, own), 'registering a block')
    call ok(shmemx_memory_register(mine, c_sizeof(mine), local), 'registering a variable')
    remote = memory_of(peer, own)
    call ok(shmemx_semaphore_create(peer, 0, SHMEMX_MEM_HOST, semaphore), 'a semaphore')
    call ok(shmemx_memory_channel_create(semaphore, remote, local, own, channel), 'a channel')
    call ok(shmemx_memory_channel_create(semaphore, channel=base), 'one without memories')
    call ok(shmemx_memory_channel_handle(base, handle), 'its handle')
    call check(handle%remote_size == 0 .and. .not. c_associated(handle%local), 'no memories')
    call check(shmemx_semaphore_wait_for(semaphore, 0d0) == SHMEMX_ERROR_TIMEOUT, 'a timeout')
    call shmem_barrier_all()

    call ok(shmemx_memory_channel_put(channel, 16_c_size_t, 0_c_size_t, 8_c_size_t, 0, 1), 'a put')
    call ok(shmemx_memory_channel_write(channel, 24, [me + 1], 4), 'a write')
    call ok(shmemx_memory_channel_read(channel, word, 20, 4), 'a read')
    call ok(shmemx_memory_channel_get(channel, 28, 24, 4, 0, 1), 'a get')
    call ok(shmemx_semaphore_signal(semaphore), 'a signal')
    call ok(shmemx_semaphore_wait_for(semaphore, for_ever), 'a wait without end')
    call check(all(inbox(5:) == [peer, 7, peer + 1, 0]) .and. word == 7, 'the data')
    call ok(shmemx_memory_channel_put_packets(channel, 0, 0, 8, 16, -1, 0, 1), 'packets')
    call ok(shmemx_memory_channel_unpack_packets_for(channel, 8, 0, 8, 16, -1, 0, 1, huge(1d0)), 'unpacking')
    call check(all(mine == [me, 7, peer, 7, 0, 0, 0, me + 1]), 'the variable is read again')
    call shmem_barrier_all()

    call ok(shmemx_memory_channel_destroy(channel), 'the end of the channel')
    call ok(shmemx_memory_channel_destroy(base), 'the end of the other')
    call ok(shmemx_semaphore_destroy(semaphore), 'the end of the semaphore')
    call ok(shmemx_memory_deregister(local), 'deregistering the variable')
    call ok(shmemx_memory_deregister(own), 'deregistering the block')
    call shmemx_mappable_free(c_loc(inbox))
  end subroutine

  subroutine proxy_channels()
    integer, allocatable, target :: grid(:, :)
    type(shmemx_memory_t) :: own
    type(shmemx_semaphore_t) :: to_right, from_left, again
    type(shmemx_proxy_t) :: proxy
    type(shmemx_proxy_channel_t) :: channel
    integer :: way, dest, source

    allocate(grid(3, 2), source=0)
    grid(1, :) = [me, 7]
    call ok(shmemx_memory_register(grid, 24, own), 'registering an allocated array')
    call ok(shmemx_semaphore_create(right, me, SHMEMX_MEM_HOST, to_right), 'a semaphore')
    call ok(shmemx_semaphore_create(left, left, SHMEMX_MEM_HOST, from_left), 'another')
    call ok(shmemx_proxy_create(proxy), 'a service')
    call ok(shmemx_proxy_add_semaphore(proxy, to_right, way), 'its semaphore')
    call ok(shmemx_proxy_get_semaphore(proxy, way, again), 'that by its number')
    call ok(shmemx_semaphore_destroy(again), 'the end of that handle')
    call ok(shmemx_proxy_add_memory(proxy, memory_of(right, own), dest), 'its destination')
    call ok(shmemx_proxy_add_memory(proxy, own, source), 'its source')
    call ok(shmemx_proxy_channel_create(proxy, way, dest, source, channel), 'a bound channel')
    call ok(shmemx_proxy_start(proxy), 'its start')
    call ok(shmemx_proxy_put(proxy, way, dest, 8, source, 0, 4, 0), 'a put')
    call ok(shmemx_proxy_channel_put_2d(channel, 4, 0, 4, 2, 12, 12, SHMEMX_PROXY_THEN_SIGNAL), 'a row')
    call ok(shmemx_semaphore_wait(from_left), 'a wait')
    call check(all([grid] == [me, left, left, 7, 7, 0]), 'what the proxy has put')
    call ok(shmemx_proxy_destroy(proxy), 'the end of the service')
    call ok(shmemx_memory_deregister(own), 'deregistering')
  end subroutine

end module
