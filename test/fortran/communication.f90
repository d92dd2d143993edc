! Puts, gets, signals, atomics, waits and locks through the module.
module communication
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use checks
  use shmem
  implicit none
  private
  public :: types_and_ranks, strides_and_signals, non_blocking, atomics, waits_and_locks

  integer, target :: in_module(4)

contains

  subroutine types_and_ranks()
    type :: cell
      real(real64) :: mass
      logical :: alive
    end type
    integer(int8), save :: bytes(3)
    integer(int16), save :: shorts(2, 2)
    integer(int64), save :: long
    real, save :: cube(2, 2, 2)
    real(real64), save :: matrix(3, 4)
    real(c_long_double), save :: wide(2)
    complex, save :: small(2)
    complex(real64), save :: large(2)
    logical, save :: flags(3)
    character(len=5), save :: words(2)
    type(cell), save :: cells(2)
    type(cell) :: own(2)
    integer, save :: pair(2)
    integer :: got(4), i
    type(shmem_ctx_t) :: ctx

    call check(shmem_ctx_create(0, ctx) == 0, 'create a context')
    call shmem_put(bytes, int([me, 2, 3], int8), 3, right)
    call shmem_put(shorts, int([me, 2, 3, 4], int16), 4_c_size_t, right)
    call shmem_put(long, [2_int64**40 + me], 1, right)
    call shmem_put(ctx, cube, [(real(i + me), i=1, 8)], size(cube), right)
    call shmem_put(matrix(:, 2), real([1, 2, me], real64), 3_int64, right)
    call shmem_double_put(matrix(2, 3), real([4, 5, me], real64), 3, right)
    call shmem_put(wide, [1, me] / 3.0_c_long_double, 2, right)
    call shmem_put(small, [cmplx(me, 1), cmplx(2, 3)], 2, right)
    call shmem_put(ctx, large(1), [cmplx(me, 4, real64)], 1, right)
    call shmem_p(large(2), cmplx(5, me, real64), right)
    call shmem_put(flags, [.true., me == 0], 2, right)
    call shmem_p(ctx, flags(3), .true., right)
    call shmem_put(words, ['hello', 'wor' // achar(48 + me) // 'd'], 9, right)
    call shmem_p(words(2)(5:5), '!', right)
    own = [cell(me, .true.), cell(2, .false.)]
    call shmem_putmem(cells, own, size(own) * storage_size(own) / 8, right)
    call shmem_put32(pair, [me, 7], 2, right)
    call shmem_ctx_int_put(ctx, in_module, [me, 1, 2, 3], 4, right)
    call shmem_put(in_module(3:2), got(1:0), 0, right)
    call shmem_quiet(ctx)
    call shmem_barrier_all()

    call check(all(bytes == [left, 2, 3]) .and. all([shorts] == [left, 2, 3, 4]), 'small integers')
    call check(long == 2_int64**40 + left, 'a scalar')
    call check(all([cube] == [(i + left, i=1, 8)]), 'rank 3')
    call check(all([matrix] == [0, 0, 0, 1, 2, left, 0, 4, 5, left, 0, 0]), 'a column, and from an element on')
    call check(all(wide == [1, left] / 3.0_c_long_double), 'long double')
    call check(all(small == [cmplx(left, 1), cmplx(2, 3)]), 'complex')
    call check(all(large == [cmplx(left, 4), cmplx(5, left)]), 'double complex')
    call check(all(flags .eqv. [.true., left == 0, .true.]), 'logical')
    call check(words(1) // words(2) == 'hellowor' // achar(48 + left) // '!', 'characters')
    call check(cells(1)%mass == left .and. .not. cells(2)%alive, 'a derived type')
    call check(all(pair == [left, 7]) .and. all(in_module == [left, 1, 2, 3]), 'a module variable')

    call shmem_get(got, in_module, 4, right)
    call check(all(got == [me, 1, 2, 3]), 'get')
    call get_into_assumed_size(got)
    call check(all(got == [me, 7, 2, 3]), 'an assumed size')
    call check(shmem_g(long, right) == 2_int64**40 + me, 'g')
    call check(shmem_g(ctx, small(1), right) == cmplx(me, 1), 'complex g')
    call check(shmem_g(flags(2), right) .eqv. me == 0, 'logical g')
    call check(shmem_g(words(1)(2:2), right) == 'e', 'character g')
    call shmem_ctx_destroy(ctx)
  contains
    subroutine get_into_assumed_size(buffer)
      integer, intent(inout) :: buffer(2, *)
      call shmem_get(buffer, pair, 2, right)
    end subroutine
  end subroutine

  subroutine strides_and_signals()
    integer, save :: grid(3, 4), message(2)
    integer(int64), save :: signal
    integer(int32), save :: small_signal
    integer :: row(4)

    call shmem_iput(grid(2, 1), [me, 1, 2, 3], 3_c_ptrdiff_t, 1_c_ptrdiff_t, 4_c_size_t, right)
    call shmem_ibput(grid(3, 1), [5, 6], 3, 1, 1, 2, right)
    call shmem_barrier_all()
    call check(all(grid(2, :) == [left, 1, 2, 3]) .and. all(grid(3, :) == [5, 6, 0, 0]), 'strided puts')
    call shmem_iget(row, grid(2, 1), 1, 3, 4, right)
    call check(all(row == [me, 1, 2, 3]), 'iget')
    call shmem_ibget(row, grid(2, 1), 2, 3, 2, 2, right)
    call check(all(row == [me, 5, 1, 6]), 'ibget')

    call shmem_put_signal(message, [me, 1], 2, signal, 5_int64, SHMEM_SIGNAL_SET, right)
    call check(shmem_signal_wait_until(signal, SHMEM_CMP_NE, 0) == 5, 'the signal')
    call check(all(message == [left, 1]), 'the data before the signal')
    call shmem_barrier_all()
    call shmem_signal_add_f(signal, 2_int64**33, right)
    call shmemx_put_signal32(message, [me, 2], 2, small_signal, 1, SHMEM_SIGNAL_ADD, right)
    call check(shmemx_signal32_wait_until(small_signal, SHMEM_CMP_EQ, 1) == 1, 'a signal of 32 bits')
    call check(all(message == [left, 2]), 'its data')
    call shmem_barrier_all()
    call check(shmem_signal_fetch(signal) == 2_int64**33 + 5, 'add to a signal')
  end subroutine

  ! The buffers have no attribute, and the optimiser can see their earlier values.
  subroutine non_blocking()
    type :: cell
      integer :: age
      logical :: alive
    end type
    integer, save :: word, long(50000)
    logical, save :: flags(2)
    integer :: got, fetched, early
    integer, allocatable :: sent(:)
    type(cell) :: cells(2)

    word = 10 + me
    flags = [.true., .false.]
    allocate (sent(size(long)), source=me)
    call shmem_barrier_all()
    got = -1
    fetched = -1
    cells = cell(3, .false.)
    call shmem_get_nbi(got, word, 1, right)
    call shmem_atomic_fetch_nbi(fetched, word, right)
    call shmem_get_nbi(cells%alive, flags, 2, right)
    call shmem_put_nbi(long, sent, size(sent), right)
    early = min(got, fetched)
    call shmem_pe_quiet([right], 1)
    call check(early >= -1 .and. got == 10 + right .and. fetched == 10 + right, 'values after a quiet')
    call check(all(cells%alive .eqv. flags) .and. all(cells%age == 3), 'a logical component')
    call shmem_barrier_all()
    call check(all(long == left), 'put_nbi')
  end subroutine

  subroutine atomics()
    integer, save :: counter, bits
    integer(int64), save :: slots(2)
    real(real64), save :: number
    integer :: earlier

    call shmem_atomic_inc(counter, 0)
    call shmem_atomic_add(SHMEM_CTX_DEFAULT, counter, 2, 0)
    earlier = shmem_atomic_fetch_add(counter, 3, 0)
    call shmem_atomic_or(bits, 2**me, 0)
    call shmem_atomic_set(number, me + 0.5_real64, right)
    call check(shmem_atomic_compare_swap(slots(2), 0_int64, me + 2_int64**35, right) == 0, 'compare and swap')
    call shmem_barrier_all()
    call check(shmem_atomic_fetch(counter, 0) == 6 * pes .and. earlier <= 6 * pes - 3, 'the counter')
    call check(shmem_uint_atomic_fetch(bits, 0) == 2**pes - 1, 'or')
    call check(shmem_atomic_swap(number, 1.0_real64, right) == me + 0.5, 'swap')
    call check(shmem_swap(slots(2), 0_int64, right) == me + 2_int64**35, 'a deprecated name')
  end subroutine

  subroutine waits_and_locks()
    integer, save :: flag, flags(3), total
    integer(c_long), save :: lock
    integer(int8), save :: byte
    integer(c_size_t) :: indices(3)
    integer :: i

    flag = 0
    flags = 0
    call shmem_barrier_all()
    call shmem_p(flag, 7, right)
    call shmem_wait_until(flag, SHMEM_CMP_NE, 0)
    call check(flag == 7, 'a word is read again after a wait')
    call shmem_p(flags(2), 4, right)
    do while (shmem_test(flags(2), SHMEM_CMP_EQ, 4) == 0)
    end do
    call check(shmem_wait_until_any(flags, 3, cmp=SHMEM_CMP_GT, cmp_value=0) == 1, 'any')
    call check(shmem_test_any(flags, 3, [0, 1, 0], SHMEM_CMP_GT, 0) == -1, 'none')
    call check(shmem_wait_until_some(flags, 3, indices, cmp=SHMEM_CMP_EQ, cmp_value=0) == 2, 'some')
    call check(all(indices(:2) == [0, 2]), 'their indices')
    call shmem_wait_until_all_vector(flags, 3, cmp=SHMEM_CMP_EQ, cmp_values=[0, 4, 0])
    call shmem_p(byte, -1_int8, right)
    call shmemx_wait_until(byte, SHMEM_CMP_LT, 0_int8)
    call check(shmemx_uint8_test(byte, SHMEM_CMP_GT, 0_int8) == 1, 'an unsigned comparison')

    do i = 1, 10
      call shmem_set_lock(lock)
      call shmem_p(total, shmem_g(total, 0) + 1, 0)
      call shmem_clear_lock(lock)
    end do
    call shmem_barrier_all()
    call check(shmem_g(total, 0) == 10 * pes, 'the lock')
  end subroutine

end module
