! Symmetric tensors and named teams through the module. A shape lists the Fortran axes in reverse.
module tensors
  use, intrinsic :: iso_c_binding
  use checks
  use shmem
  implicit none
  private
  public :: tensor_tiles, wrap_too_much, wrap_as_integers

contains

  subroutine tensor_tiles()
    integer(c_size_t), parameter :: whole(2) = [4, 6], tile(2) = [2, 3]
    type(shmemx_tensor_t) :: tensor, corner, source, dest
    type(shmemx_order_t) :: order
    type(shmemx_event_t), target :: done
    type(shmem_team_t) :: team
    real(c_float), pointer :: own(:, :)
    real(c_float), target :: given(3, 2)
    integer(c_int), target :: seen(3, 2)
    integer(c_int64_t) :: signals(4)
    character(len=16) :: name
    integer :: rank

    call check(shmemx_team_set_name(SHMEM_TEAM_WORLD, 'all  ') == 0, 'a name')
    call check(shmemx_team_find('all', team, rank) == 0, 'the team is found')
    call check(shmemx_team_get_name(team, name) == 0, 'its name is told')
    call check(rank == me .and. name == 'all', 'the rank and the name')

    call check(shmemx_tensor_create(team, SHMEMX_MEM_HOST, SHMEMX_TYPE_FLOAT, 2, whole, tile, &
                                    tensor) == 0, 'a tensor')
    call check(shmemx_tensor_view(tensor, tile, [2_c_size_t, 3_c_size_t], view=corner) == 0, &
               'a view')
    call check(shmemx_tensor_wrap(given, SHMEMX_TYPE_FLOAT, 2, tile, local=source) == 0, 'a source')
    call check(shmemx_tensor_wrap(seen, SHMEMX_TYPE_INT32, 2, tile, local=dest) == 0, 'a dest')
    given = reshape([0.5, 1.5, 2.5, 3.5, 4.5, real(me)], shape(given))
    call check(shmemx_tensor_put_signal(corner, source, SHMEMX_TENSOR_ADD, me, 2_c_int64_t, &
                                        SHMEMX_TENSOR_ADD, right) == 0, 'a put')
    call check(shmemx_tensor_consume(corner, left, 1_c_int64_t) == 0, 'a wait')
    call c_f_pointer(tensor%data, own, [6, 4])
    call check(own(4, 3) == 0.5 .and. own(6, 4) == left .and. all(own(:3, :) == 0), 'the corner')
    call check(shmemx_tensor_signal_fetch(tensor, left, signals, 4) == 0, 'the signals are read')
    call check(all(signals == [0, 0, 0, 1]), 'the signals')

    order = SHMEMX_ORDER_INITIALIZER
    order%on_default_stream = 1
    order%done = c_loc(done)
    call check(shmemx_tensor_get(dest, corner, right, order) == 0, 'a get on a stream')
    call check(shmemx_event_synchronize(done) == 0, 'its event')
    call check(all([seen] == [0, 2, 2, 4, 4, me]), 'it has rounded to even')
    call check(shmemx_tensor_destroy(tensor) == 0, 'the end')
  end subroutine

  subroutine wrap_too_much()
    real(c_float), target :: given(3, 2)
    type(shmemx_tensor_t) :: source
    call check(shmemx_tensor_wrap(given, SHMEMX_TYPE_FLOAT, 2, [3_c_size_t, 3_c_size_t], &
                                  local=source) == 0, 'refused')
  end subroutine

  subroutine wrap_as_integers()
    real(c_float), target :: given(3)
    type(shmemx_tensor_t) :: source
    call check(shmemx_tensor_wrap(given, SHMEMX_TYPE_INT32, 1, [3_c_size_t], local=source) == 0, &
               'refused')
  end subroutine

end module
