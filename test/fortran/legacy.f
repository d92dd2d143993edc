C     Calls every routine of shmem.fh, as an old program in fixed form
C     would. With an argument, it makes the mistake of that name.
      program legacy
      implicit none
      include 'shmem.fh'
      integer me, pes, left, right, shmem_my_pe, shmem_n_pes
      common /job/ me, pes, left, right
      character*16 name
      call start_pes(0)
      call shmem_init()
      me = shmem_my_pe()
      pes = shmem_n_pes()
      left = modulo(me - 1, pes)
      right = modulo(me + 1, pes)
      call get_command_argument(1, name)
      if (name .ne. ' ') call mistake(name)
      call queries
      call transfers
      call deferred
      call atomics
      call locks
      call movement
      call reductions
      call heap
      call shmem_finalize
      print '(a, i0)', 'done ', me
      end

      subroutine check(holds, what)
      logical holds
      character*(*) what
      if (holds) return
      write (0, *) 'failed: ', what
      call shmem_global_exit(1)
      end

      subroutine mistake(name)
      character*(*) name
      integer word, status
      save word
      pointer (address, block)
      if (name .eq. 'stack') call shmem_integer_put(status, word, 1, 0)
      if (name .eq. 'count') call shmem_integer_put(word, word, -1, 0)
      if (name .eq. 'lock') call shmem_clear_lock(word)
      if (name .eq. 'length') call shpalloc(address, 0, status, 1)
      if (name .eq. 'room') call shpalloc(address, 2**30, status, 1)
      if (name .eq. 'exit') call shmem_global_exit(7)
      end

      subroutine queries
      include 'mpp/shmem.fh'
      integer right
      common /job/ me, npes, left, right
      character*(SHMEM_MAX_NAME_LEN) name
      integer saved, peer
      save saved
      pointer (address, peer)
      name = repeat('x', len(name))
      call shmem_info_get_name(name)
      call check(name .eq. SHMEM_VENDOR_STRING, 'the name')
      call shmem_info_get_version(major, minor)
      call check(major .eq. SHMEM_MAJOR_VERSION, 'the major version')
      call check(minor .eq. SHMEM_MINOR_VERSION, 'the minor version')
      call check(my_pe() .eq. me, 'my_pe')
      call check(num_pes() .eq. npes, 'num_pes')
      call check(shmem_pe_accessible(right), 'a PE')
      call check(.not. shmem_pe_accessible(npes), 'no PE')
      call check(shmem_addr_accessible(saved, right), 'SAVE')
      call check(.not. shmem_addr_accessible(major, right), 'the stack')
      saved = me + 1
      address = shmem_ptr(saved, me)
      call check(peer .eq. me + 1, 'shmem_ptr')
      call shmem_clear_cache_inv
      call shmem_set_cache_inv
      call shmem_clear_cache_line_inv(saved)
      call shmem_set_cache_line_inv(saved)
      call shmem_udcflush
      call shmem_udcflush_line(saved)
      end

C     Each routine moves elements of the given number of bytes.
      subroutine transfers
      external shmem_integer_put, shmem_integer_get, shmem_logical_put,
     &  shmem_logical_get, shmem_real_put, shmem_real_get,
     &  shmem_double_put, shmem_double_get, shmem_complex_put,
     &  shmem_complex_get, shmem_put4, shmem_get4, shmem_put8,
     &  shmem_get8, shmem_put32, shmem_get32, shmem_put64, shmem_get64,
     &  shmem_put128, shmem_get128, shmem_putmem, shmem_getmem,
     &  shmem_character_put, shmem_character_get, shmem_integer_put_nbi,
     &  shmem_integer_get_nbi, shmem_logical_put_nbi,
     &  shmem_logical_get_nbi, shmem_real_put_nbi, shmem_real_get_nbi,
     &  shmem_double_put_nbi, shmem_double_get_nbi,
     &  shmem_complex_put_nbi, shmem_complex_get_nbi, shmem_put4_nbi,
     &  shmem_get4_nbi, shmem_put8_nbi, shmem_get8_nbi, shmem_put32_nbi,
     &  shmem_get32_nbi, shmem_put64_nbi, shmem_get64_nbi,
     &  shmem_put128_nbi, shmem_get128_nbi, shmem_putmem_nbi,
     &  shmem_getmem_nbi, shmem_character_put_nbi,
     &  shmem_character_get_nbi, shmem_put, shmem_integer_iput,
     &  shmem_integer_iget, shmem_logical_iput, shmem_logical_iget,
     &  shmem_real_iput, shmem_real_iget, shmem_double_iput,
     &  shmem_double_iget, shmem_complex_iput, shmem_complex_iget,
     &  shmem_iput4, shmem_iget4, shmem_iput8, shmem_iget8,
     &  shmem_iput32, shmem_iget32, shmem_iput64, shmem_iget64,
     &  shmem_iput128, shmem_iget128
      call dense(shmem_integer_put, shmem_integer_get, 4)
      call dense(shmem_logical_put, shmem_logical_get, 4)
      call dense(shmem_real_put, shmem_real_get, 4)
      call dense(shmem_double_put, shmem_double_get, 8)
      call dense(shmem_complex_put, shmem_complex_get, 8)
      call dense(shmem_put4, shmem_get4, 4)
      call dense(shmem_put8, shmem_get8, 8)
      call dense(shmem_put32, shmem_get32, 4)
      call dense(shmem_put64, shmem_get64, 8)
      call dense(shmem_put128, shmem_get128, 16)
      call dense(shmem_putmem, shmem_getmem, 1)
      call dense(shmem_character_put, shmem_character_get, 1)
      call dense(shmem_integer_put_nbi, shmem_integer_get_nbi, 4)
      call dense(shmem_logical_put_nbi, shmem_logical_get_nbi, 4)
      call dense(shmem_real_put_nbi, shmem_real_get_nbi, 4)
      call dense(shmem_double_put_nbi, shmem_double_get_nbi, 8)
      call dense(shmem_complex_put_nbi, shmem_complex_get_nbi, 8)
      call dense(shmem_put4_nbi, shmem_get4_nbi, 4)
      call dense(shmem_put8_nbi, shmem_get8_nbi, 8)
      call dense(shmem_put32_nbi, shmem_get32_nbi, 4)
      call dense(shmem_put64_nbi, shmem_get64_nbi, 8)
      call dense(shmem_put128_nbi, shmem_get128_nbi, 16)
      call dense(shmem_putmem_nbi, shmem_getmem_nbi, 1)
      call dense(shmem_character_put_nbi, shmem_character_get_nbi, 1)
      call dense(shmem_put, shmem_get64, 8)
      call strided(shmem_integer_iput, shmem_integer_iget, 4)
      call strided(shmem_logical_iput, shmem_logical_iget, 4)
      call strided(shmem_real_iput, shmem_real_iget, 4)
      call strided(shmem_double_iput, shmem_double_iget, 8)
      call strided(shmem_complex_iput, shmem_complex_iget, 8)
      call strided(shmem_iput4, shmem_iget4, 4)
      call strided(shmem_iput8, shmem_iget8, 8)
      call strided(shmem_iput32, shmem_iget32, 4)
      call strided(shmem_iput64, shmem_iget64, 8)
      call strided(shmem_iput128, shmem_iget128, 16)
      end

      subroutine dense(put, get, n)
      external put, get
      integer right
      common /job/ me, npes, left, right
      integer*1 remote(64), local(64)
      common /bytes/ remote, local
      remote = 0
      local = int(me + 1, 1)
      call shmem_barrier_all
      call put(remote, local, 3, right)
      call shmem_barrier_all
      call check(all(remote(:3 * n) .eq. left + 1), 'put')
      call check(all(remote(3 * n + 1:) .eq. 0), 'beyond a put')
      local = -1
      call get(local, remote, 2, right)
      call shmem_quiet
      call check(all(local(:2 * n) .eq. me + 1), 'get')
      call check(all(local(2 * n + 1:) .eq. -1), 'beyond a get')
      call shmem_barrier_all
      end

C     The optimiser knows the earlier value of got, and the sections
C     reach the library as copies that are gone when it returns.
      subroutine deferred
      parameter (n = 100000)
      integer right, got, early, word, line(n), kept(n), rows(:, :)
      allocatable rows
      common /job/ me, npes, left, right
      save word, line, kept
      allocate (rows(2, n))
      rows = me
      word = me
      call shmem_barrier_all
      got = -1
      call shmem_integer_get_nbi(got, word, 1, right)
      early = got
      call shmem_put4_nbi(line, rows(1, :), n, right)
      call shmem_barrier_all
      call check(got .eq. right .and. early .ge. -1, 'a local variable')
      call check(all(line .eq. left), 'a put from a section')
      rows = -1
      call shmem_get4_nbi(rows(2, :), line, n, right)
      call shmem_get4_nbi(kept, line, n, right)
      call shmem_quiet
      call check(all(rows(2, :) .eq. me), 'a get into a section')
      call check(all(kept .eq. me), 'a get into symmetric memory')
      end

      subroutine strided(put, get, n)
      external put, get
      integer right
      common /job/ me, npes, left, right
      integer*1 remote(64), local(64)
      common /bytes/ remote, local
      remote = 0
      local = int(me + 1, 1)
      call shmem_barrier_all
      call put(remote, local, 3, 1, 2, right)
      call shmem_barrier_all
      call check(count(remote .ne. 0) .eq. 2 * n, 'iput')
      call check(remote(4 * n) .eq. left + 1, 'its stride')
      local = 0
      call get(local, remote, 2, 3, 2, right)
      call check(count(local .ne. 0) .eq. 2 * n, 'iget')
      call check(local(3 * n) .eq. me + 1, 'its stride')
      call shmem_barrier_all
      end

      subroutine atomics
      include 'shmem.fh'
      integer right
      common /job/ me, npes, left, right
      integer*8 i8, big, shmem_int8_fetch, shmem_int8_swap,
     &  shmem_int8_cswap, shmem_int8_finc, shmem_int8_fadd
      integer*4 i4, shmem_int4_fetch, shmem_int4_swap, shmem_swap,
     &  shmem_int4_cswap, shmem_int4_finc, shmem_int4_fadd
      real*8 r8, shmem_real8_fetch, shmem_real8_swap
      real*4 r4, shmem_real4_fetch, shmem_real4_swap
      common /words/ i8, r8, i4, r4
      parameter (big = 2_8**40)
      call shmem_int4_set(i4, 1, right)
      call shmem_int8_set(i8, big, right)
      call shmem_real4_set(r4, 1.5, right)
      call shmem_real8_set(r8, 2.5d0, right)
      call shmem_fence
      call shmem_int4_inc(i4, right)
      call shmem_int8_inc(i8, right)
      call shmem_int4_add(i4, 2, right)
      call shmem_int8_add(i8, big, right)
      call shmem_quiet
      call check(shmem_int4_finc(i4, right) .eq. 4, 'finc')
      call check(shmem_int4_fadd(i4, 2, right) .eq. 5, 'fadd')
      call check(shmem_int4_cswap(i4, 7, 8, right) .eq. 7, 'cswap')
      call check(shmem_int4_swap(i4, 9, right) .eq. 8, 'swap')
      call check(shmem_swap(i4, 10, right) .eq. 9, 'shmem_swap')
      call check(shmem_int4_fetch(i4, right) .eq. 10, 'fetch')
      call check(shmem_int8_finc(i8, right) .eq. 2 * big + 1, 'finc 8')
      call check(shmem_int8_swap(i8, big, right) .eq. 2 * big + 2, 's')
      call check(shmem_int8_cswap(i8, big, -big, right) .eq. big, 'c')
      call check(shmem_int8_fadd(i8, 3_8, right) .eq. -big, 'fadd 8')
      call check(shmem_int8_fetch(i8, right) .eq. 3 - big, 'fetch 8')
      call check(shmem_real4_swap(r4, 3.5, right) .eq. 1.5, 'real 4')
      call check(shmem_real4_fetch(r4, right) .eq. 3.5, 'real 4')
      call check(shmem_real8_swap(r8, 4.5d0, right) .eq. 2.5, 'real 8')
      call check(shmem_real8_fetch(r8, right) .eq. 4.5, 'real 8')
      call shmem_int4_wait_until(i4, SHMEM_CMP_EQ, 10)
      call shmem_int8_wait_until(i8, SHMEM_CMP_EQ, 3 - big)
      call shmem_wait_until(i4, SHMEM_CMP_LT, 11)
      call shmem_int4_wait(i4, 0)
      call shmem_int8_wait(i8, 3_8)
      call shmem_barrier_all
      call shmem_int4_set(i4, 11, right)
      call shmem_wait(i4, 10)
      call check(i4 .eq. 11, 'a word is read again after a wait')
      end

C     The lock is one default integer, between two that must not change.
      subroutine locks
      common /job/ me, npes
      integer words(3), total, shmem_test_lock
      save words, total
      data words /-1, 0, -1/, total /0/
      do 10 i = 1, 10
        call shmem_set_lock(words(2))
        call shmem_integer_get(n, total, 1, 0)
        call shmem_integer_put(total, n + 1, 1, 0)
        call shmem_clear_lock(words(2))
   10 continue
      call shmem_barrier_all
      call check(me .ne. 0 .or. total .eq. 10 * npes, 'exclusion')
C     PE 0 takes it often enough for its counters to wrap around.
      do 20 i = 1, merge(66000, 0, me .eq. 0)
        call shmem_set_lock(words(2))
        call shmem_clear_lock(words(2))
   20 continue
      if (me .eq. 0) call check(shmem_test_lock(words(2)) .eq. 0, 'got')
      call shmem_barrier_all
      call check(shmem_test_lock(words(2)) .eq. 1, 'held')
      call shmem_barrier_all
      if (me .eq. 0) call shmem_clear_lock(words(2))
      call check(words(1) .eq. -1 .and. words(3) .eq. -1, 'neighbours')
      end

C     This pSync starts halfway between two multiples of 8 bytes.
      block data
      include 'shmem_constants.fh'
      real*8 wide
      integer psync(SHMEM_SYNC_SIZE)
      common /sync/ wide, narrow, psync, last
      data psync /SHMEM_SYNC_SIZE * SHMEM_SYNC_VALUE/
      end

      subroutine movement
      external shmem_broadcast4, shmem_broadcast8, shmem_broadcast32,
     &  shmem_broadcast64, shmem_collect4, shmem_collect8,
     &  shmem_collect32, shmem_collect64, shmem_fcollect4,
     &  shmem_fcollect8, shmem_fcollect32, shmem_fcollect64,
     &  shmem_alltoall32, shmem_alltoall64, shmem_alltoalls32,
     &  shmem_alltoalls64
      call move(shmem_broadcast4, 'broadcast', 4)
      call move(shmem_broadcast8, 'broadcast', 8)
      call move(shmem_broadcast32, 'broadcast', 4)
      call move(shmem_broadcast64, 'broadcast', 8)
      call move(shmem_collect4, 'collect', 4)
      call move(shmem_collect8, 'collect', 8)
      call move(shmem_collect32, 'collect', 4)
      call move(shmem_collect64, 'collect', 8)
      call move(shmem_fcollect4, 'collect', 4)
      call move(shmem_fcollect8, 'collect', 8)
      call move(shmem_fcollect32, 'collect', 4)
      call move(shmem_fcollect64, 'collect', 8)
      call move(shmem_alltoall32, 'alltoall', 4)
      call move(shmem_alltoall64, 'alltoall', 8)
      call move(shmem_alltoalls32, 'alltoalls', 4)
      call move(shmem_alltoalls64, 'alltoalls', 8)
      end

      subroutine move(routine, pattern, n)
      include 'shmem.fh'
      external routine
      character*(*) pattern
      common /job/ me, npes
      real*8 wide
      integer psync(SHMEM_SYNC_SIZE)
      common /sync/ wide, narrow, psync, last
      integer*1 dest(n, 0:2 * npes - 1), source(n, 0:2 * npes - 1)
      integer wanted(0:2 * npes - 1)
      dest = -1
      wanted = -1
      do 10 i = 0, 2 * npes - 1
        source(:, i) = int(10 * me + i, 1)
   10 continue
      if (pattern .eq. 'broadcast') then
        call routine(dest, source, 2, 1, 0, 0, npes, psync)
        if (me .ne. 1) wanted(:1) = (/ 10, 11 /)
      else if (pattern .eq. 'collect') then
        call routine(dest, source, 1, 0, 0, npes, psync)
        wanted(:npes - 1) = (/ (10 * i, i = 0, npes - 1) /)
      else if (pattern .eq. 'alltoall') then
        call routine(dest, source, 1, 0, 0, npes, psync)
        wanted(:npes - 1) = (/ (10 * i + me, i = 0, npes - 1) /)
      else
        call routine(dest, source, 2, 1, 1, 0, 0, npes, psync)
        wanted(::2) = (/ (10 * i + me, i = 0, npes - 1) /)
      end if
      call check(all(dest .eq. spread(wanted, 1, n)), pattern)
      call shmem_barrier(0, 0, npes, psync)
      call check(all(psync .eq. SHMEM_SYNC_VALUE), 'pSync is restored')
      call shmem_barrier_all
      end

C     PE i gives 4 * i - 3.
      subroutine reductions
      common /job/ me, npes
      external shmem_int4_and_to_all, shmem_int8_and_to_all,
     &  shmem_int4_or_to_all, shmem_int8_or_to_all,
     &  shmem_int4_xor_to_all, shmem_int8_xor_to_all,
     &  shmem_int4_max_to_all, shmem_int8_max_to_all,
     &  shmem_real4_max_to_all, shmem_real8_max_to_all,
     &  shmem_real16_max_to_all, shmem_int4_min_to_all,
     &  shmem_int8_min_to_all, shmem_real4_min_to_all,
     &  shmem_real8_min_to_all, shmem_real16_min_to_all,
     &  shmem_int4_sum_to_all, shmem_int8_sum_to_all,
     &  shmem_real4_sum_to_all, shmem_real8_sum_to_all,
     &  shmem_real16_sum_to_all, shmem_comp4_sum_to_all,
     &  shmem_comp8_sum_to_all, shmem_int4_prod_to_all,
     &  shmem_int8_prod_to_all, shmem_real4_prod_to_all,
     &  shmem_real8_prod_to_all, shmem_real16_prod_to_all,
     &  shmem_comp4_prod_to_all, shmem_comp8_prod_to_all
      integer v(npes)
      v = (/ (4 * i - 3, i = 0, npes - 1) /)
      call reduce(shmem_int4_and_to_all, 'int4', iall(v))
      call reduce(shmem_int8_and_to_all, 'int8', iall(v))
      call reduce(shmem_int4_or_to_all, 'int4', iany(v))
      call reduce(shmem_int8_or_to_all, 'int8', iany(v))
      call reduce(shmem_int4_xor_to_all, 'int4', iparity(v))
      call reduce(shmem_int8_xor_to_all, 'int8', iparity(v))
      call reduce(shmem_int4_max_to_all, 'int4', maxval(v))
      call reduce(shmem_int8_max_to_all, 'int8', maxval(v))
      call reduce(shmem_real4_max_to_all, 'real4', maxval(v))
      call reduce(shmem_real8_max_to_all, 'real8', maxval(v))
      call reduce(shmem_real16_max_to_all, 'real16', maxval(v))
      call reduce(shmem_int4_min_to_all, 'int4', minval(v))
      call reduce(shmem_int8_min_to_all, 'int8', minval(v))
      call reduce(shmem_real4_min_to_all, 'real4', minval(v))
      call reduce(shmem_real8_min_to_all, 'real8', minval(v))
      call reduce(shmem_real16_min_to_all, 'real16', minval(v))
      call reduce(shmem_int4_sum_to_all, 'int4', sum(v))
      call reduce(shmem_int8_sum_to_all, 'int8', sum(v))
      call reduce(shmem_real4_sum_to_all, 'real4', sum(v))
      call reduce(shmem_real8_sum_to_all, 'real8', sum(v))
      call reduce(shmem_real16_sum_to_all, 'real16', sum(v))
      call reduce(shmem_comp4_sum_to_all, 'comp4', sum(v))
      call reduce(shmem_comp8_sum_to_all, 'comp8', sum(v))
      call reduce(shmem_int4_prod_to_all, 'int4', product(v))
      call reduce(shmem_int8_prod_to_all, 'int8', product(v))
      call reduce(shmem_real4_prod_to_all, 'real4', product(v))
      call reduce(shmem_real8_prod_to_all, 'real8', product(v))
      call reduce(shmem_real16_prod_to_all, 'real16', product(v))
      call reduce(shmem_comp4_prod_to_all, 'comp4', product(v))
      call reduce(shmem_comp8_prod_to_all, 'comp8', product(v))
      call long_sum
      end

      subroutine reduce(routine, kind, wanted)
      include 'shmem.fh'
      external routine
      character*(*) kind
      common /job/ me, npes
      integer psync(SHMEM_REDUCE_SYNC_SIZE), wanted
      data psync /SHMEM_REDUCE_SYNC_SIZE * SHMEM_SYNC_VALUE/
      integer*1 dest(32), work(16 * SHMEM_REDUCE_MIN_WRKDATA_SIZE)
      dest = 0
      call routine(dest, twice(4 * me - 3), 2, 0, 0, npes, work, psync)
      call check(all(dest .eq. twice(wanted)), kind)
      contains
        function twice(n)
        integer*1 twice(32), b(1)
        if (kind .eq. 'int4') twice = pad(transfer(int(n, 4), b))
        if (kind .eq. 'int8') twice = pad(transfer(int(n, 8), b))
        if (kind .eq. 'real4') twice = pad(transfer(real(n, 4), b))
        if (kind .eq. 'real8') twice = pad(transfer(real(n, 8), b))
        if (kind .eq. 'real16') twice = pad(transfer(real(n, 16), b))
        if (kind .eq. 'comp4') twice = pad(transfer(cmplx(n), b))
        if (kind .eq. 'comp8') twice = pad(transfer(dcmplx(n), b))
        end function
        function pad(b)
        integer*1 pad(32), b(:)
        pad = reshape((/ b, b /), (/ 32 /), (/ 0_1 /))
        end function
      end

C     In place, in several pieces, and with more than 64 bits of digits.
      subroutine long_sum
      include 'shmem.fh'
      common /job/ me, npes
      parameter (n = 50000)
      integer psync(SHMEM_REDUCE_SYNC_SIZE)
      data psync /SHMEM_REDUCE_SYNC_SIZE * SHMEM_SYNC_VALUE/
      real*16 x(n), work(n / 2 + 1), small
      save x, work
      parameter (small = 2.0_16**(-80))
      do 10 i = 1, n
        x(i) = i + small
   10 continue
      call shmem_real16_sum_to_all(x, x, n, 0, 0, npes, work, psync)
      do 20 i = 1, n
        call check(x(i) .eq. npes * (i + small), 'a long sum')
   20 continue
      end

      subroutine heap
      integer right
      common /job/ me, npes, left, right
      integer block(*), status
      pointer (address, block), (second, other), (stray, nothing)
      call shpalloc(address, 0, status, 0)
      call check(status .eq. -1, 'no length')
      call shpalloc(address, 100, status, 1)
      call check(status .eq. 0, 'shpalloc')
      call shpalloc(second, 1, status, 1)
      call check(abs(second - address) .ge. 400, 'a word has 32 bits')
      call shmem_integer_put(block(100), me, 1, right)
      call shpclmove(address, 100000, status, 1)
      call check(status .eq. 1 .and. block(100) .eq. left, 'moved')
      call shpclmove(address, 200, status, 1)
      call check(status .eq. 0 .and. block(100) .eq. left, 'in place')
      stray = loc(status)
      call shpdeallc(stray, status, 0)
      call check(status .eq. -3, 'outside the heap')
      stray = address + 16
      call shpclmove(stray, 1, status, 0)
      call check(status .eq. -5, 'inside a block')
      call shpdeallc(address, status, 1)
      call check(status .eq. 0, 'shpdeallc')
      call shpdeallc(address, status, 0)
      call check(status .eq. -4, 'free already')
      call shpdeallc(second, status, 1)
      end
