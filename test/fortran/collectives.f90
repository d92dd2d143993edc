! Memory, teams, collectives and messages through the module.
module collectives
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use checks
  use shmem
  implicit none
  private
  public :: memory, teams, movement, reductions, extensions

contains

  subroutine memory()
    integer, pointer :: list(:), peer(:), empty(:, :)
    integer(int64), pointer :: scalar => null()
    real(real64), pointer, contiguous :: halo(:, :, :)
    complex, pointer :: seven(:, :, :, :, :, :, :)
    logical, pointer :: mask(:, :)
    type(c_ptr) :: block
    integer :: stat

    call shmemx_allocate(list, 5)
    call shmemx_allocate(scalar)
    call shmemx_allocate(halo, [4_int64, 3_int64, 2_int64], lower=[0, -1, 1], stat=stat)
    call shmemx_allocate(seven, [1, 2, 1, 2, 1, 2, 3])
    call shmemx_allocate(mask, [2, 2])
    call shmemx_allocate(empty, [3, -1])
    call check(stat == 0 .and. all(lbound(halo) == [0, -1, 1]) .and. all(ubound(halo) == [3, 1, 2]), 'bounds')
    call check(size(list) == 5 .and. all(shape(seven) == [1, 2, 1, 2, 1, 2, 3]), 'shapes')
    call check(associated(empty) .and. size(empty) == 0, 'an empty array')
    call check(all(halo == 0) .and. .not. any(mask) .and. scalar == 0, 'zeros')
    call check(shmemx_heap_used(SHMEMX_MEM_HOST) == 20 + 8 + 192 + 192 + 16 + 4, 'the bytes')
    call shmem_barrier_all()
    call shmem_p(halo(3, 1, 2), me + 1.0_real64, right)
    call shmem_atomic_inc(scalar, right)
    list = me
    call shmem_barrier_all()
    call check(sum(halo) == left + 1 .and. halo(3, 1, 2) == left + 1 .and. scalar == 1, 'they are symmetric')
    call check(shmem_addr_accessible(list, right) == 1, 'accessible')
    if (c_associated(shmem_ptr(list, right))) then
      call c_f_pointer(shmem_ptr(list, right), peer, [5])
      call check(all(peer == right), 'a pointer to a peer')
    end if
    call shmemx_deallocate(list)
    call shmemx_deallocate(list)
    call shmemx_deallocate(scalar)
    call shmemx_deallocate(halo)
    call shmemx_deallocate(seven)
    call shmemx_deallocate(mask)
    call shmemx_deallocate(empty)
    call check(.not. (associated(list) .or. associated(scalar) .or. associated(seven)), 'nullified')

    block = shmem_malloc(8)
    call c_f_pointer(block, list, [2])
    list = [1, 2]
    block = shmem_realloc(block, 4000_c_size_t)
    call c_f_pointer(block, list, [1000])
    call check(all(list(:2) == [1, 2]), 'realloc')
    call shmem_free(block)
    call check(shmemx_heap_used(SHMEMX_MEM_HOST) == 0, 'all is freed')
  end subroutine

  subroutine teams()
    type(shmem_team_t) :: evens, row, column, owner
    type(shmem_team_config_t) :: config
    type(shmem_ctx_t) :: ctx
    integer(c_long), save :: sync(SHMEM_SYNC_SIZE) = SHMEM_SYNC_VALUE
    integer, save :: word
    integer :: stat

    call check(evens == SHMEM_TEAM_INVALID .and. ctx /= SHMEM_CTX_DEFAULT, 'handles start as invalid')
    stat = shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (pes + 1) / 2, shmem_team_config_t(3), &
                                    SHMEM_TEAM_NUM_CONTEXTS, evens)
    call check(stat == 0 .and. (evens /= SHMEM_TEAM_INVALID .eqv. mod(me, 2) == 0), 'split')
    if (evens /= SHMEM_TEAM_INVALID) then
      call check(shmem_team_my_pe(evens) == me / 2, 'the number in a team')
      call check(shmem_team_translate_pe(evens, me / 2, SHMEM_TEAM_WORLD) == me, 'translate')
      stat = shmem_team_get_config(evens, SHMEM_TEAM_NUM_CONTEXTS, config)
      call check(config%num_contexts == 3, 'the configuration')
      stat = shmem_team_create_ctx(evens, ior(SHMEM_CTX_PRIVATE, SHMEM_CTX_NOSTORE), ctx)
      stat = shmem_ctx_get_team(ctx, owner)
      call check(all([owner, SHMEM_TEAM_WORLD] == evens .eqv. [.true., .false.]), 'the team of a context')
      call shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, shmem_ctx_session_config_t(1), &
                                   SHMEM_CTX_SESSION_TOTAL_OPS)
      call shmem_p(ctx, word, me + 1, me / 2)
      call shmem_ctx_session_stop(ctx)
      call shmem_fence(ctx)
      call shmem_ctx_quiet(ctx)
      call shmem_sync(evens, stat)
      call check(word == me + 1 .and. stat == 0, 'a context numbers PEs as its team does')
    end if
    call shmem_team_destroy(evens)
    stat = shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, xaxis_mask=0, xaxis_team=row, yaxis_mask=0, yaxis_team=column)
    call check(shmem_team_n_pes(row) == 1, 'a row')
    call check(shmem_team_n_pes(column) == pes, 'a column')
    call shmem_sync(0, 0, pes, sync)
  end subroutine

  subroutine movement()
    integer :: all_of(2, 0:pes - 1), mine(2, 0:pes - 1), joined(pes * (pes + 1) / 2), i, j
    complex(real64) :: numbers(0:pes - 1)
    logical :: flag
    character(len=8) :: text

    text = merge('from one', 'not this', me == 1)
    flag = me == 1
    call shmem_broadcast(SHMEM_TEAM_WORLD, text, text, len(text), 1)
    call shmem_broadcast(SHMEM_TEAM_WORLD, flag, flag, 1, 1)
    call check(text == 'from one' .and. flag, 'broadcast')
    call shmem_fcollect(SHMEM_TEAM_WORLD, numbers, [cmplx(me, 0.1_real64, real64)], 1)
    call check(all(numbers == [(cmplx(i, 0.1_real64, real64), i=0, pes - 1)]), 'fcollect')
    call shmem_collect(SHMEM_TEAM_WORLD, joined, [(me, i=0, me)], me + 1)
    call check(all(joined == [((j, i=0, j), j=0, pes - 1)]), 'collect')
    mine = reshape([(me, i, i=0, pes - 1)], shape(mine))
    call shmem_alltoall(SHMEM_TEAM_WORLD, all_of, mine, 2)
    call check(all([all_of] == [(i, me, i=0, pes - 1)]), 'alltoall')
    call shmem_alltoalls(SHMEM_TEAM_WORLD, all_of(2, 0), mine(1, 0), 2, 2, 1)
    call check(all(all_of(2, :) == all_of(1, :)), 'alltoalls')
  end subroutine

  subroutine reductions()
    integer(c_long), save :: sync(SHMEM_REDUCE_SYNC_SIZE) = SHMEM_SYNC_VALUE
    real(real64) :: matrix(2, 2)
    complex :: number
    integer :: word, work(SHMEM_REDUCE_MIN_WRKDATA_SIZE), stat

    matrix = me
    stat = -1
    call shmem_sum_reduce(SHMEM_TEAM_WORLD, matrix, matrix, size(matrix), stat)
    call check(all(matrix == pes * (pes - 1) / 2) .and. stat == 0, 'a sum in place')
    call shmem_prod_reduce(SHMEM_TEAM_WORLD, number, (0.0, 1.0), 1)
    call check(number == (0.0, 1.0)**pes, 'a complex product')
    call shmem_max_reduce(SHMEM_TEAM_WORLD, word, [-me], 1)
    call check(word == 0, 'the generic name is signed')
    call shmem_uint_max_reduce(SHMEM_TEAM_WORLD, word, [-me], 1)
    call check(word == -1, 'a specific one may be unsigned')
    call shmem_sum_exscan(SHMEM_TEAM_WORLD, word, 2, 1)
    call check(word == 2 * me, 'a scan')
    call shmem_int_or_to_all(word, [2**me], 1, 0, 0, pes, work, sync)
    call check(word == 2**pes - 1, 'an active set')
  end subroutine

  subroutine extensions()
    integer(shmemx_half_t), parameter :: one = 15360
    integer(shmemx_half_t) :: half
    integer(c_size_t) :: counts(pes)
    integer :: gathered(pes), word, i
    real(real64) :: mean

    call shmemx_avg_reduce(SHMEM_TEAM_WORLD, mean, [2.0_real64 * me], 1)
    call check(mean == pes - 1, 'an average')
    call shmemx_half_prod_reduce(SHMEM_TEAM_WORLD, half, one, 1)
    call check(half == one, 'a product of halves')
    call shmemx_reduce(SHMEM_TEAM_WORLD, word, me, 1, SHMEMX_TYPE_INT32, SHMEMX_OP_MAX)
    call check(word == pes - 1, 'the type as a value')
    call shmemx_sum_reducescatter(SHMEM_TEAM_WORLD, word, [(i, i=0, pes - 1)], 1)
    call check(word == me * pes, 'reduce-scatter')
    ! Only the root needs room.
    call shmemx_typed_gather(SHMEM_TEAM_WORLD, gathered(:merge(pes, 0, me == 0)), me, 1, 0)
    call shmemx_int_scatter(SHMEM_TEAM_WORLD, word, gathered(:merge(pes, 0, me == 0)), 1, 0)
    call check(word == me, 'gather and scatter')
    counts = 1
    call shmemx_typed_alltoall_counts(SHMEM_TEAM_WORLD, gathered, counts, source=[(me, i=1, pes)], source_counts=counts)
    call check(all(gathered == [(i, i=0, pes - 1)]), 'alltoall with counts')
    call shmemx_typed_send(SHMEM_TEAM_WORLD, me, 1, right)
    call shmemx_recv(SHMEM_TEAM_WORLD, word, 1, left, SHMEMX_TYPE_INT32)
    call check(word == left, 'a message')
  end subroutine

end module
