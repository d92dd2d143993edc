! Spreads heat over a plate whose rows are divided among the PEs, as stencil.c does. The PEs
! exchange halo rows with their neighbours and never meet in a barrier. The result must equal a
! serial run's, bit for bit.
!
! usage: oshrun -n PES stencil
program stencil
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, real64
  use shmem
  implicit none

  integer, parameter :: rows = 257, columns = 128, steps = 200
  ! How many steps' halos have come from the PE above and from the PE below.
  integer(int64), save :: from_above = 0, from_below = 0
  ! Two bands, each with a halo row on both sides. A row is contiguous: bands(:, row, band).
  real(real64), pointer :: bands(:, :, :)
  integer(int64) :: checksum
  integer :: me, pes, wrong

  call shmem_init()
  me = shmem_my_pe()
  pes = shmem_n_pes()
  if (pes > rows) then
    if (me == 0) write (error_unit, '(a, i0, a)') 'stencil: each PE needs a row; use at most ', rows, ' PEs'
    call shmem_finalize()
    stop 1, quiet=.true.
  end if

  call shmemx_allocate(bands, [columns, rows / pes + 3, 2], lower=[0, 0, 0])
  call heat(bands, first_row(me), rows_of(me))
  call shmem_barrier_all()
  call step_in_parallel()

  associate (result => bands(:, 1:rows_of(me), mod(steps, 2)))
    wrong = cells_unlike_serial_run(result)
    checksum = iparity(bits(result))
  end associate
  call shmem_sum_reduce(SHMEM_TEAM_WORLD, wrong, wrong, 1)
  call shmem_xor_reduce(SHMEM_TEAM_WORLD, checksum, checksum, 1)
  if (me == 0) then
    print '(a, z16.16)', 'checksum ', checksum
    print '(*(i0, a))', steps, ' steps on ', rows, ' x ', columns, ' cells, ', pes, ' PEs: ', wrong, &
      ' cells differ from a serial run'
  end if
  call shmemx_deallocate(bands)
  call shmem_finalize()
  if (wrong /= 0) stop 1, quiet=.true.

contains

  integer function first_row(pe)
    integer, intent(in) :: pe
    first_row = rows * pe / pes
  end function

  integer function rows_of(pe)
    integer, intent(in) :: pe
    rows_of = first_row(pe + 1) - first_row(pe)
  end function

  elemental integer(int64) function bits(cell)
    real(real64), intent(in) :: cell
    bits = transfer(cell, bits)
  end function

  ! Fills both bands, halos included, from row `first` of the whole.
  subroutine heat(pair, first, count)
    real(real64), intent(inout) :: pair(0:, 0:, 0:)
    integer, intent(in) :: first, count
    integer :: row, column
    do concurrent(row=0:count + 1, column=0:columns - 1)
      pair(column, row, :) = mod((first + row) * 37 + column * column, 101)
    end do
  end subroutine

  subroutine relax(next, now, count)
    real(real64), intent(inout) :: next(0:, 0:)
    real(real64), intent(in) :: now(0:, 0:)
    integer, intent(in) :: count
    integer :: row, column
    do row = 1, count
      do column = 1, columns - 2
        next(column, row) = (((now(column, row - 1) + now(column, row + 1)) + now(column - 1, row)) &
                             + now(column + 1, row)) / 4
      end do
    end do
  end subroutine

  ! A neighbour is at most one step ahead, so it writes the halo of the band that is not being read.
  subroutine step_in_parallel()
    integer :: step, next, above, below
    above = me - 1
    below = me + 1
    do step = 1, steps
      next = mod(step, 2)
      call relax(bands(:, :, next), bands(:, :, 1 - next), rows_of(me))
      if (above >= 0) then
        call shmem_put_signal(bands(:, rows_of(above) + 1, next), bands(:, 1, next), columns, &
                              from_below, 1, SHMEM_SIGNAL_ADD, above)
      end if
      if (below < pes) then
        call shmem_put_signal(bands(:, 0, next), bands(:, rows_of(me), next), columns, &
                              from_above, 1, SHMEM_SIGNAL_ADD, below)
        call shmem_wait_until(from_below, SHMEM_CMP_GE, int(step, int64))
      end if
      if (above >= 0) call shmem_wait_until(from_above, SHMEM_CMP_GE, int(step, int64))
      call shmem_fence()  ! this step's signals arrive before the next one's
    end do
  end subroutine

  integer function cells_unlike_serial_run(band)
    real(real64), intent(in) :: band(:, :)
    real(real64), save :: plates(columns, 0:rows + 1, 0:1)
    integer :: step
    call heat(plates, 0, rows)
    do step = 1, steps
      call relax(plates(:, :, mod(step, 2)), plates(:, :, mod(step - 1, 2)), rows)
    end do
    cells_unlike_serial_run = count(bits(band) /= bits(plates(:, first_row(me) + 1:first_row(me + 1), mod(steps, 2))))
  end function

end program
