! A session of two threads through the module.
module sessions
  use, intrinsic :: iso_c_binding
  use checks
  use shmem
  implicit none
  private
  public :: worker_threads

contains

  ! Multiplies a tensor in place by a factor and by the worker's number plus one.
  integer(c_int) function stretch(count, args, context) bind(c)
    integer(c_int), value :: count
    type(c_ptr), value :: args, context
    type(shmemx_value_t), pointer :: given(:)
    real(c_double), pointer :: elements(:)

    if (count /= 2 .or. c_associated(context)) then
      stretch = shmemx_worker_error('give two arguments')
      return
    end if
    call c_f_pointer(args, given, [count])
    call c_f_pointer(given(1)%data, elements, given(1)%shape(:1))
    elements = elements * given(2)%real * (shmem_my_pe() + 1)
    stretch = 0
  end function

  subroutine worker_threads()
    type(shmemx_session_attr_t) :: attr
    type(shmemx_session_t) :: session
    type(shmemx_ref_t) :: ref
    type(shmemx_value_t) :: args(2)
    real(c_double) :: numbers(3)
    integer :: workers

    if (me /= 0) return
    call check(shmemx_worker_register('stretch', c_funloc(stretch), c_null_ptr) == 0, 'a function')
    attr = SHMEMX_SESSION_ATTR_INITIALIZER
    attr%workers = 2
    call check(shmemx_session_create(attr, session) == 0, 'a session')
    call check(shmemx_session_get_size(session, workers) == 0 .and. workers == 2, 'its size')
    call check(shmemx_session_empty(session, SHMEMX_TYPE_DOUBLE, 1, [3_c_size_t], 0, ref) == 0, &
               'a tensor')
    numbers = [1, 2, 3]
    call check(shmemx_session_copy_to(session, ref, 0, numbers, 24) == 0, 'a copy')
    call check(shmemx_session_broadcast(session, ref, ref, 0) == 0, 'a broadcast')
    args(1) = shmemx_value_t(kind=SHMEMX_VALUE_REF, ref=ref)
    args(2) = shmemx_value_t(kind=SHMEMX_VALUE_FLOAT, real=10)
    call check(shmemx_session_call(session, 'stretch', 2, args) == 0, 'a call')
    call check(shmemx_session_allreduce(session, ref, ref, SHMEMX_OP_SUM, 0) == 0, 'a sum')
    call check(shmemx_session_copy_from(session, ref, 1, numbers, 24) == 0, 'a copy back')
    call check(all(numbers == [30, 60, 90]), 'the result')
    call check(shmemx_session_close(session, 60.0_c_double) == 0, 'the end')
  end subroutine
end module
