! What the tests of the module share.
module checks
  use, intrinsic :: iso_fortran_env, only: error_unit
  use shmem, only: shmem_global_exit, shmem_my_pe, shmem_n_pes
  implicit none
  private
  public :: check, find_neighbours

  integer, public, protected :: me, pes, left, right

contains

  subroutine find_neighbours()
    me = shmem_my_pe()
    pes = shmem_n_pes()
    left = modulo(me - 1, pes)
    right = modulo(me + 1, pes)
  end subroutine

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(len=*), intent(in) :: what
    if (holds) return
    write (error_unit, '(a, i0, 2a)') 'PE ', me, ' failed: ', what
    call shmem_global_exit(1)
  end subroutine

end module
