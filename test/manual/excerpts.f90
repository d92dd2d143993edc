! What surrounds the manual's excerpts in Fortran, on 2 PEs. With an argument, it makes a mistake
! that is quoted.
program excerpts
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use shmem
  implicit none
  integer, parameter :: n = 2, m = 3
  integer :: me, right, status

  call shmem_init()
  me = shmem_my_pe()
  right = 1 - me
  call names_and_results(right)
  call allocating()
  call sections(right)
  call streams()
  call channels()
  call tensors(right)
  call shmem_finalize()

contains

  subroutine names_and_results(pe)
    integer, intent(in) :: pe
    integer, save :: dest(n), source(n), flag = 1
    type(shmem_ctx_t) :: ctx
    type(shmem_team_t) :: team, evens
    logical :: done

    source = me
    status = shmem_ctx_create(0, ctx)
    call shmem_put(ctx, dest, source, n, pe)
    call shmem_quiet(ctx)
    call shmem_barrier_all()
    if (any(dest /= pe)) error stop 'a put on a context'

    team = SHMEM_TEAM_WORLD
    done = .false.
    block
      integer, parameter :: n = 1
      call shmem_max_reduce(team, dest, source, n)
      status = shmem_team_split_strided(team, 0, 2, n, config_mask=0, new_team=evens)
      if (shmem_test(flag, SHMEM_CMP_EQ, 1) == 1) done = .true.
    end block
    if (dest(1) /= 1 .or. status /= 0 .or. .not. done) error stop 'results'
  end subroutine

  subroutine allocating()
    integer :: stat
    real(real64), pointer :: field(:, :)

    call shmemx_allocate(field, [n + 2, m + 2], lower=[0, 0], stat=stat)
    call shmemx_deallocate(field)
    if (stat /= 0) error stop 'allocating'
  end subroutine

  subroutine sections(pe)
    integer, intent(in) :: pe
    integer, parameter :: i = 2
    real(real64), save :: a(n, m) = 0, b(n, m) = 1

    if (command_argument_count() > 0 .and. me == 0) call shmem_put(a(i, :), b(:, 1), n, pe)
    call shmem_iput(a(i, 1), b(i, 1), size(a, 1), size(b, 1), size(a, 2), pe)  ! row i
    call shmem_barrier_all()
    if (any(nint(a(i, :)) /= 1) .or. any(nint(a(1, :)) /= 0)) error stop 'a row'
  end subroutine

  subroutine streams()
    real, pointer :: halo(:, :)
    type(shmemx_stream_t) :: stream  ! the default stream, until it is created; so is shmemx_stream_t()

    call c_f_pointer(shmemx_calloc_in(SHMEMX_MEM_DEVICE, 2 * n, 4), halo, [n, 2])
    status = shmemx_stream_create(stream)
    call shmemx_put_on_stream(halo(:, 2), halo(:, 1), n, right, stream)
    call shmemx_barrier_all_on_stream(stream)
    status = shmemx_stream_synchronize(stream)
    call shmem_free(c_loc(halo))
    if (status /= 0) error stop 'a stream'
  end subroutine

  subroutine channels()
    integer, parameter :: j = 2
    real, save, target :: field(n, m), inbox(n)
    type(shmemx_memory_t) :: own, offered, remote
    type(shmemx_memory_id_t) :: own_id, their_id
    type(shmemx_semaphore_t) :: semaphore
    type(shmemx_memory_channel_t) :: channel

    status = shmemx_memory_register(inbox, 4 * n, offered)
    status = shmemx_memory_export(offered, own_id)
    call shmemx_send(SHMEM_TEAM_WORLD, own_id, c_sizeof(own_id), right, SHMEMX_TYPE_UINT8)
    call shmemx_recv(SHMEM_TEAM_WORLD, their_id, c_sizeof(own_id), right, SHMEMX_TYPE_UINT8)
    status = shmemx_memory_import(their_id, remote)
    status = shmemx_semaphore_create(right, 0, SHMEMX_MEM_HOST, semaphore)
    status = shmemx_semaphore_signal(semaphore)

    status = shmemx_memory_register(field(:, j), 4 * size(field, 1), own)
    status = shmemx_memory_channel_create(semaphore, remote, own, channel=channel)  ! no packet buffer
    status = shmemx_semaphore_wait_for(semaphore, huge(1d0))  ! no limit, like infinity
    if (status /= 0) error stop 'a channel'
  end subroutine

  subroutine tensors(rank)
    integer, intent(in) :: rank
    integer(c_size_t), parameter :: whole(2) = [4, 6]
    real, save, target :: a(6, 4) = 3
    real, pointer :: own(:, :)
    type(shmemx_tensor_t) :: tensor, source

    status = shmemx_tensor_create(SHMEM_TEAM_WORLD, SHMEMX_MEM_HOST, SHMEMX_TYPE_FLOAT, 2, whole, &
                                  whole, tensor)
    status = shmemx_tensor_wrap(a, SHMEMX_TYPE_FLOAT, 2, [4_c_size_t, 6_c_size_t], local=source)
    status = shmemx_tensor_put(tensor, source, SHMEMX_TENSOR_ADD, rank)  ! no order: at once
    call c_f_pointer(tensor%data, own, [6, 4])
    status = shmemx_tensor_barrier(tensor)
    if (any(nint(own) /= 3)) error stop 'a tensor'
  end subroutine
end program
