! Queries, worlds and the error handler through the module, and the mistakes that it refuses.
module embedding
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use checks
  use shmem
  implicit none
  private
  public :: queries, worlds, refusals, channel_refusals, fatal_mistake

  character(len=200) :: heard = ''

contains

  subroutine queries()
    character(len=20) :: name
    character(len=3) :: short(2)
    integer :: major, minor, level

    name = repeat('x', len(name))
    short = 'xxx'
    call shmem_info_get_name(name)
    call shmem_info_get_name(short(1))
    call check(name == SHMEM_VENDOR_STRING .and. all(short == ['Iso', 'xxx']), 'the name')
    call shmem_info_get_version(major, minor)
    call shmem_query_thread(level)
    call check(major == 1 .and. minor == 6 .and. level == SHMEM_THREAD_MULTIPLE, 'the version')
    call check(my_pe() == me, 'a name that C begins with an underscore')
    call shmem_pcontrol(1)
  end subroutine

  subroutine worlds()
    type(shmemx_init_attr_t) :: attr
    type(shmemx_uniqueid_t) :: id
    type(shmemx_world_t) :: world

    attr = SHMEMX_INIT_ATTR_INITIALIZER
    if (me == pes - 1) call check(shmemx_get_uniqueid(id) == SHMEMX_SUCCESS, 'an id')
    call shmem_broadcastmem(SHMEM_TEAM_WORLD, id, id, c_sizeof(id), pes - 1)
    call check(shmemx_set_attr_uniqueid_args(pes - 1 - me, pes, id, attr) == 0, 'attributes')
    call check(shmemx_world_create(SHMEMX_INIT_WITH_UNIQUEID, attr, world) == 0, 'a second world')
    call check(shmemx_world_set_current(world) == 0, 'choose it')
    call check(shmemx_world_get_current() == world, 'a handle as a result')
    call check(shmem_my_pe() == pes - 1 - me, 'its ranks')
    call check(shmemx_world_set_current(SHMEMX_WORLD_NONE) == 0, 'choose none')
    call check(shmemx_world_finalize(world) == 0, 'end it')
  end subroutine

  subroutine remember(world, code, message, context) bind(c)
    type(shmemx_world_t), value :: world
    integer(c_int), value :: code
    type(c_ptr), value :: message, context
    if (world /= SHMEMX_WORLD_NONE .and. code == SHMEMX_ERROR_MISUSE .and. .not. c_associated(context)) then
      heard = shmemx_string(message)
    end if
  end subroutine

  subroutine expect(words)
    character(len=*), intent(in) :: words
    call check(index(heard, words) > 0, 'expected "' // words // '", and heard "' // trim(heard) // '"')
    call check(shmemx_error_message() == heard, 'the error message')
    heard = ''
  end subroutine

  subroutine refusals()
    type :: particle
      real(real64) :: x, y
    end type
    type(particle), save :: particles(4)
    real(real64), save :: grid(4, 4), line(4)
    complex(real64), save :: numbers(4)
    logical, save :: flags(4)
    character(len=3), save :: words(2)
    integer, save :: ivars(4)
    real(real64), pointer :: nothing(:) => null()
    integer, allocatable :: no_mask(:)
    type(c_ptr) :: block
    procedure(shmemx_error_handler_t), pointer :: handler

    handler => remember
    call shmemx_set_error_handler(c_funloc(handler), c_null_ptr)
    line = 1
    call shmem_put(grid(1, :), line, 4, right)
    call expect('shmem_double_put: dest is not contiguous; pass a contiguous array')
    call shmem_double_put_nbi(grid, line(4:1:-1), 4, right)
    call expect('shmem_double_put_nbi: source is not contiguous')
    call shmem_get_nbi(SHMEM_CTX_DEFAULT, grid(1:2, 1:2), line, 4, right)
    call expect('shmem_ctx_double_get_nbi: dest is not contiguous')
    call shmem_get_nbi(particles%y, line, 4, right)
    call expect('dest is not contiguous')
    call shmem_get64(numbers%re, line, 4, right)
    call expect('dest is not contiguous')
    call shmem_put(numbers(::2), numbers, 2, right)
    call expect('dest is not contiguous')
    call shmem_put(flags(::2), [.true., .true.], 2, right)
    call expect('dest is not contiguous')
    call shmem_put(words(:)(1:2), 'abcd', 4, right)
    call expect('dest is not contiguous')
    call through_assumed_shape(grid(2, :))
    call expect('dest is not contiguous')
    call shmem_wait_until_all(ivars(::2), 2, cmp=SHMEM_CMP_EQ, cmp_value=1)
    call expect('ivars is not contiguous')
    call shmem_put(grid(:, 1), line, 5, right)
    call expect('dest has room for 4 elements, and the call needs 5')
    call shmem_getmem(grid, line, 33, right)
    call expect('source has room for 32 elements, and the call needs 33')
    call shmem_iget(line, grid, 2, 1, 3, right)
    call expect('dest has room for 4 elements, and the call needs 5')
    call shmem_ibput(grid, line, 4, 3, 2, 2, right)
    call expect('source has room for 4 elements, and the call needs 5')
    call shmem_pe_quiet([right], 2)
    call expect('target_pes has room for 1 elements')
    call shmem_get(nothing, line, 4, right)
    call expect('dest is empty, unallocated or a null pointer')
    ! gfortran multiplies the bounds even of an unallocated array, so they must be defined.
    allocate(no_mask(1))
    deallocate(no_mask)
    call check(shmem_test_all(ivars, 4, no_mask, SHMEM_CMP_EQ, 0) == 1, 'an unallocated mask is absent')
    block = shmem_ptr(line, me)
    call shmemx_get_on_stream(grid(1, :), line, 4, right, shmemx_stream_t())
    call expect('shmemx_double_get_on_stream: dest is not contiguous')
    call shmem_getmem(block, line, 8, right)
    call expect('dest is a c_ptr')
    call shmem_put(grid, line, -1, right)
    call expect('nelems is -1')
    call shmem_put(grid, line, 4, pes)
    call expect('shmem_double_put')
    call shmem_barrier_all()
    call check(all(grid == 0) .and. all(particles%y == 0) .and. all(numbers == 0), 'nothing was written')
    call shmem_barrier_all()

    call shmem_put(grid(2:2, 3:3), line(4:4:2), 1, right)
    call shmem_barrier_all()
    call check(heard == '' .and. grid(2, 3) == 1, 'one element is contiguous')
    call shmemx_set_error_handler(c_null_funptr, c_null_ptr)
  contains
    subroutine through_assumed_shape(section)
      real(real64), intent(inout) :: section(:)
      call shmem_put(section, line, 4, right)
    end subroutine
  end subroutine

  subroutine channel_refusals()
    type :: cell
      logical :: alive
      real :: mass
    end type
    type(cell), target :: cells(4)
    integer, target :: grid(4, 4)
    integer, allocatable :: nothing(:)
    type(shmemx_memory_t) :: memory
    type(shmemx_semaphore_t) :: semaphore
    type(shmemx_memory_channel_t) :: channel

    call shmemx_set_error_handler(c_funloc(remember), c_null_ptr)
    call refused(shmemx_memory_register(grid(1, :), 16, memory), 'buffer is not contiguous')
    call refused(shmemx_memory_register(cells%alive, 16, memory), 'buffer is not contiguous')
    call refused(shmemx_memory_register(cells%mass, 16, memory), 'buffer is not contiguous')
    call refused(shmemx_memory_register(grid(:, 2), 17, memory), 'room for 16 elements, and the call needs 17')
    call refused(shmemx_memory_register(grid, -1, memory), 'size is -1')
    allocate(nothing(1))
    deallocate(nothing)
    call refused(shmemx_memory_register(nothing, 4, memory), 'buffer is empty, unallocated')
    call check(shmemx_memory_register(grid(:, 2), 16, memory) == 0, 'a contiguous section')
    call check(c_associated(shmemx_memory_ptr(memory), c_loc(grid(1, 2))), 'it is no copy')
    call check(shmemx_semaphore_create(me, 0, SHMEMX_MEM_HOST, semaphore) == 0, 'a semaphore')
    call check(shmemx_memory_channel_create(semaphore, memory, channel=channel) == 0, 'a channel')
    call refused(shmemx_memory_channel_read(channel, grid(:2, 1), 0, 12), 'dest has room for 8')
    call refused(shmemx_memory_channel_write(channel, 0, [1, 2], 12), 'source has room for 8')
    call refused(shmemx_memory_channel_read(channel, grid, 2_int64**32, 4_int64), '4294967296')
    call check(shmemx_memory_deregister(memory) == 0, 'deregistering')
    call shmemx_set_error_handler(c_null_funptr, c_null_ptr)
  contains
    subroutine refused(status, words)
      integer, intent(in) :: status
      character(len=*), intent(in) :: words
      call expect(words)
      call check(status == SHMEMX_ERROR_MISUSE, words)
    end subroutine
  end subroutine

  subroutine fatal_mistake(name)
    character(len=*), intent(in) :: name
    real, pointer :: matrix(:, :), section(:, :)
    real :: grid(2, 2)
    integer :: stat

    select case (name)
    case ('section')
      grid = 0
      call shmem_sum_reduce(SHMEM_TEAM_WORLD, grid(:, 1), grid(2, :), 2)
    case ('fcollect')
      call shmem_fcollect(SHMEM_TEAM_WORLD, grid(:, 1), grid(:, 2), 2)
    case ('alltoalls')
      call shmem_alltoalls(SHMEM_TEAM_WORLD, grid, grid(:, 2), 1, 2, 1)
    case ('broadcast')
      call shmem_broadcast(SHMEM_TEAM_WORLD, grid, grid(:, 2), 4, 1)
    case ('gather')
      call shmemx_typed_gather(SHMEM_TEAM_WORLD, grid(:, 1), grid(:, 2), 2, 1)
    case ('rank')
      call shmemx_allocate(matrix, 4)
    case ('no_room')
      call shmemx_allocate(matrix, [huge(1), huge(1)])
    case ('no_room_with_stat')
      call shmemx_allocate(matrix, [huge(1_int64), 4_int64], stat=stat)
      call check(stat == SHMEMX_ERROR_EXHAUSTED .and. .not. associated(matrix), 'stat')
    case ('free_section')
      call shmemx_allocate(matrix, [4, 4])
      section => matrix(::2, :)
      call shmemx_deallocate(section)
    end select
  end subroutine

end module
