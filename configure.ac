dnl Finds the compilers and the optional packages, and says what it found.
AC_PREREQ([2.69])
AC_INIT([Isomem], [0.1.0], [], [isomem])
AC_CONFIG_SRCDIR([src/base/error.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST

dnl The makefiles are written for GNU make.
AM_INIT_AUTOMAKE([1.16.2 foreign subdir-objects tar-ustar -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S
AC_PROG_SED
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([install pkg-config, then run autogen.sh again])])
PKG_PROG_PKG_CONFIG

AC_CHECK_SIZEOF([void *])
AS_CASE([$host_os:$ac_cv_sizeof_void_p], [linux*:8], [],
  [AC_MSG_ERROR([Isomem runs on 64-bit Linux only, and this compiler builds for something else])])
AS_IF([test "$enable_shared" = no],
  [AC_MSG_ERROR([Isomem is a shared library only; leave out --disable-shared])])

AC_LANG_PUSH([C++])
AC_CACHE_CHECK([whether $CXX has C++20], [isomem_cv_cxx20], [
  isomem_saved_flags=$CXXFLAGS
  CXXFLAGS="-std=c++20 $CXXFLAGS"
  AC_COMPILE_IFELSE(
    [AC_LANG_PROGRAM([[#include <atomic>
                       #include <span>]],
                     [[int word = 0; return std::atomic_ref<int>(word).load();]])],
    [isomem_cv_cxx20=yes], [isomem_cv_cxx20=no])
  CXXFLAGS=$isomem_saved_flags])
AC_LANG_POP([C++])
AS_IF([test "$isomem_cv_cxx20" = no],
  [AC_MSG_ERROR([$CXX is missing or lacks C++20; install g++ 12, clang++ 14 or later, or set CXX])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
  [], [enable_werror=no])
AC_SUBST([WARNINGS], ["-Wall -Wextra"])
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])

AC_ARG_ENABLE([unity],
  [AS_HELP_STRING([--disable-unity], [compile each file by itself, for quick rebuilds])],
  [], [enable_unity=yes])
AM_CONDITIONAL([UNITY], [test "$enable_unity" = yes])

AC_ARG_WITH([hwloc],
  [AS_HELP_STRING([--with-hwloc], [bind PEs to CPUs with hwloc @<:@default: if it is found@:>@])],
  [], [with_hwloc=check])
AS_CASE([$with_hwloc], [yes|no|check], [],
  [AC_MSG_ERROR([--with-hwloc takes no folder; add $with_hwloc/lib/pkgconfig to PKG_CONFIG_PATH])])
have_hwloc=no
AS_IF([test "$with_hwloc" != no],
  [PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [have_hwloc=yes], [:])])
AS_CASE([$with_hwloc:$have_hwloc],
  [*:yes], [AC_DEFINE([HAVE_HWLOC], [1], [Defined if hwloc is built in.])],
  [yes:no], [AC_MSG_ERROR([hwloc 2 was not found; install libhwloc-dev or leave out --with-hwloc])])

dnl Only the header is needed: libpmix is loaded when a launcher speaks it.
AC_ARG_WITH([pmix],
  [AS_HELP_STRING([--with-pmix], [start under PMIx launchers @<:@default: if it is found@:>@])],
  [], [with_pmix=check])
AS_CASE([$with_pmix], [yes|no|check], [],
  [AC_MSG_ERROR([--with-pmix takes no folder; add $with_pmix/lib/pkgconfig to PKG_CONFIG_PATH])])
have_pmix=no
AS_IF([test "$with_pmix" != no], [PKG_CHECK_MODULES([PMIX], [pmix >= 3.0], [have_pmix=yes], [:])])
AS_CASE([$with_pmix:$have_pmix],
  [*:yes], [AC_DEFINE([HAVE_PMIX], [1], [Defined if PMIx is built in.])
    AC_DEFINE_UNQUOTED([PMIX_LIBRARY_FOLDER], ["`$PKG_CONFIG --variable=libdir pmix`"],
      [Where libpmix is sought if the loader does not find it.])],
  [yes:no], [AC_MSG_ERROR([PMIx was not found; install libpmix-dev or leave out --with-pmix])])

dnl Likewise, libibverbs is loaded when a job has several nodes.
AC_ARG_WITH([verbs],
  [AS_HELP_STRING([--with-verbs], [use InfiniBand and RoCE @<:@default: if it is found@:>@])],
  [], [with_verbs=check])
AS_CASE([$with_verbs], [yes|no|check], [],
  [AC_MSG_ERROR([--with-verbs takes no folder; add -I$with_verbs/include to CPPFLAGS])])
have_verbs=no
AS_IF([test "$with_verbs" != no],
  [AC_CHECK_DECL([ibv_query_gid_table], [have_verbs=yes], [], [[#include <infiniband/verbs.h>]])])
AS_CASE([$with_verbs:$have_verbs],
  [*:yes], [AC_DEFINE([HAVE_VERBS], [1], [Defined if the verbs transport is built in.])],
  [yes:no],
  [AC_MSG_ERROR([rdma-core 32 was not found; install libibverbs-dev or leave out --with-verbs])])
AM_CONDITIONAL([HAVE_VERBS], [test "$have_verbs" = yes])

dnl Likewise the CUDA driver. nvcc compiles our kernels, and knows where its headers are.
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [use NVIDIA GPUs, with the toolkit in DIR @<:@default: if nvcc is found@:>@])],
  [], [with_cuda=check])
AC_ARG_VAR([NVCC], [CUDA compiler command])
AC_ARG_VAR([NVCCFLAGS], [CUDA compiler flags, such as -ccbin g++-12])
why_no_cuda=
AS_CASE([$with_cuda],
  [no], [why_no_cuda="configured with --without-cuda"],
  [yes|check], [AS_IF([test -z "$NVCC"], [AC_PATH_PROG([NVCC], [nvcc], [],
    [$PATH$PATH_SEPARATOR${CUDA_HOME:-/usr/local/cuda}/bin])])],
  [/*], [NVCC=$with_cuda/bin/nvcc
    AS_IF([test ! -x "$NVCC"], [why_no_cuda="there is no $NVCC"])],
  [AC_MSG_ERROR([--with-cuda needs an absolute path, not $with_cuda])])
AS_IF([test -z "$why_no_cuda$NVCC"],
  [why_no_cuda="nvcc was not found; install the CUDA Toolkit or give --with-cuda=DIR"])
dnl nvcc looks for its parts beside the name that it was called by, and so fails through a link.
AS_IF([test -h "$NVCC"], [AS_CASE([`readlink -f "$NVCC"`], [*/nvcc], [NVCC=`readlink -f "$NVCC"`])])
AS_IF([test -z "$why_no_cuda"], [
  AC_MSG_CHECKING([whether $NVCC works and is of CUDA 12 or later])
  cat >conftest.cu <<END
#include <cuda.h>
#if CUDA_VERSION < 12000
#error CUDA 12 is needed
#endif
END
  AS_IF([$NVCC $NVCCFLAGS -std=c++17 -M conftest.cu >conftest.d 2>&AS_MESSAGE_LOG_FD &&
         $NVCC $NVCCFLAGS -std=c++17 -ptx conftest.cu -o conftest.ptx 2>&AS_MESSAGE_LOG_FD],
    [cuda_headers=`$SED -n 's|^ *\(/.*\)/cuda\.h\( .*\)*$|\1|p' conftest.d | $SED 1q`
     AC_MSG_RESULT([yes])],
    [why_no_cuda="$NVCC is older than CUDA 12, is incomplete or refuses the host's compiler; see config.log"
     AC_MSG_RESULT([no])])
  rm -f conftest.cu conftest.d conftest.ptx])
CUDA_CFLAGS=
AS_IF([test -z "$why_no_cuda"],
  [have_cuda="yes ($NVCC)"
   AS_CASE([$cuda_headers], [""|/usr/include], [], [CUDA_CFLAGS="-isystem $cuda_headers"])
   AC_DEFINE([HAVE_CUDA], [1], [Defined if the CUDA back end is built in.])],
  [test "$with_cuda" = check || test "$with_cuda" = no], [have_cuda="no ($why_no_cuda)" NVCC=],
  [AC_MSG_ERROR([there can be no CUDA back end: $why_no_cuda])])
AM_CONDITIONAL([HAVE_CUDA], [test -z "$why_no_cuda"])
AC_SUBST([CUDA_CFLAGS])
AC_SUBST([why_no_cuda])

dnl libcrypto is loaded when a job has several nodes, by the names in src/net/crypto.cpp.
AC_SEARCH_LIBS([dlopen], [dl])
AC_CACHE_CHECK([for OpenSSL's libcrypto], [isomem_cv_libcrypto],
  [AC_RUN_IFELSE(
    [AC_LANG_PROGRAM([[#include <dlfcn.h>]],
      [[return !dlopen("libcrypto.so.3", RTLD_LAZY) && !dlopen("libcrypto.so.1.1", RTLD_LAZY) &&
               !dlopen("libcrypto.so", RTLD_LAZY);]])],
    [isomem_cv_libcrypto=yes], [isomem_cv_libcrypto=no], [isomem_cv_libcrypto=assumed])])
AS_IF([test "$isomem_cv_libcrypto" = no],
  [AC_MSG_ERROR([libcrypto cannot be loaded; install libssl3 or add it to LD_LIBRARY_PATH])])

dnl libssl is loaded when a program asks for TLS, with the prototypes of this header.
AC_CHECK_HEADER([openssl/ssl.h], [],
  [AC_MSG_ERROR([OpenSSL's headers were not found; install libssl-dev])])
AC_CHECK_DECL([TLS1_3_VERSION], [],
  [AC_MSG_ERROR([OpenSSL's headers lack TLS 1.3; install those of release 1.1.1 or later])],
  [[#include <openssl/ssl.h>]])

dnl The module passes arrays by the C descriptors of Fortran 2018, whose header comes with the
dnl compiler. shmem.fh needs no compiler here.
AC_ARG_WITH([fortran],
  [AS_HELP_STRING([--with-fortran], [build the Fortran module @<:@default: if FC can@:>@])],
  [], [with_fortran=check])
AS_CASE([$with_fortran], [yes|no|check], [],
  [AC_MSG_ERROR([--with-fortran takes no value; set FC=$with_fortran])])
AC_ARG_VAR([FC], [Fortran compiler command])
AC_ARG_VAR([FCFLAGS], [Fortran compiler flags])
: "${FCFLAGS=-O2}"
why_no_fortran=
AS_IF([test "$with_fortran" = no], [why_no_fortran="configured with --without-fortran"], [
  AS_IF([test -z "$FC"], [AC_PATH_PROG([gfortran], [${ac_tool_prefix}gfortran])
    AS_IF([test -n "$gfortran"], [FC=${ac_tool_prefix}gfortran])])
  AC_MSG_CHECKING([whether ${FC:-a Fortran compiler} can build the module])
  FORTRAN_BINDING_H=`${FC:-false} -print-file-name=include/ISO_Fortran_binding.h 2>/dev/null`
  cat >conftest.f90 <<END
subroutine conftest(array, text) bind(c)
  real, pointer :: array(..)
  character(len=*) :: text(..)
  select rank (array)
  rank (1)
    nullify (array)
  end select
end subroutine
END
  AS_IF([test -z "$FC"], [why_no_fortran="no Fortran compiler was found; install gfortran"],
    [test ! -f "$FORTRAN_BINDING_H" ||
     ! $FC -std=f2018 -fPIC $FCFLAGS -c conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1],
    [why_no_fortran="$FC cannot build it; set FC to gfortran 12 or a later one"])
  rm -f conftest.f90 conftest.o
  AS_IF([test -z "$why_no_fortran"], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])])
AS_IF([test "$with_fortran" = yes && test -n "$why_no_fortran"],
  [AC_MSG_ERROR([there can be no Fortran module: $why_no_fortran])])
AS_IF([test -z "$why_no_fortran"], [have_fortran="yes ($FC $FCFLAGS)"],
  [have_fortran="no ($why_no_fortran)"])
AM_CONDITIONAL([HAVE_FORTRAN], [test -z "$why_no_fortran"])
AC_SUBST([FORTRAN_BINDING_H])
AC_SUBST([why_no_fortran])

AC_ARG_ENABLE([tests],
  [AS_HELP_STRING([--enable-tests], [require CMocka and pytest @<:@default: use if found@:>@])],
  [], [enable_tests=check])
AC_ARG_VAR([PYTEST], [the pytest command])
why_no_tests=
AS_IF([test "$enable_tests" = no], [why_no_tests="configured with --disable-tests"], [
  PKG_CHECK_MODULES([CMOCKA], [cmocka >= 1.1], [],
    [why_no_tests="CMocka was not found; install libcmocka-dev"])
  AC_CACHE_CHECK([for pytest], [ac_cv_path_PYTEST],
    [AC_PATH_PROGS_FEATURE_CHECK([PYTEST], [pytest pytest-3],
      [AS_IF(["$ac_path_PYTEST" --version >/dev/null 2>&1],
        [ac_cv_path_PYTEST=$ac_path_PYTEST ac_path_PYTEST_found=:])],
      [ac_cv_path_PYTEST=no])])
  PYTEST=$ac_cv_path_PYTEST
  AS_IF([test "$PYTEST" = no], [why_no_tests="pytest was not found; install python3-pytest"])])
AS_IF([test "$enable_tests" = yes && test -n "$why_no_tests"], [AC_MSG_ERROR([$why_no_tests])])
AM_CONDITIONAL([HAVE_TESTS], [test -z "$why_no_tests"])
AC_SUBST([why_no_tests])

AC_ARG_VAR([PYTHON], [Python 3.10 or later, for the module and after a change to bindings/])
AC_CHECK_PROGS([PYTHON], [python3], [python3])
AC_ARG_WITH([pythondir],
  [AS_HELP_STRING([--with-pythondir=DIR],
    [install the Python module in DIR @<:@default: below the prefix, if Python is found@:>@])],
  [], [with_pythondir=check])
AS_CASE([$with_pythondir],
  [no], [why_no_python="configured with --without-pythondir"],
  [yes|check], [
    AS_IF([$PYTHON -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null], [
      AS_IF([test "$prefix" = NONE], [python_prefix=$ac_default_prefix], [python_prefix=$prefix])
      pythondir='${prefix}'/`$PYTHON "$srcdir/packaging/site_folder.py" "$python_prefix"`
      why_no_python=],
      [why_no_python="Python 3.10 or later was not found; set PYTHON"])],
  [/*|\$*], [pythondir=$with_pythondir why_no_python=],
  [AC_MSG_ERROR([--with-pythondir needs an absolute path, not $with_pythondir])])
AS_IF([test "$with_pythondir" = yes && test -n "$why_no_python"], [AC_MSG_ERROR([$why_no_python])])
AM_CONDITIONAL([HAVE_PYTHON], [test -z "$why_no_python"])
AC_SUBST([pythondir])

AC_ARG_VAR([DOXYGEN], [Doxygen, needed only by make doc])
AC_CHECK_PROGS([DOXYGEN], [doxygen], [doxygen])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test -z "$why_no_tests"], [have_tests=yes], [have_tests="no ($why_no_tests)"])
AS_IF([test -z "$why_no_python"], [eval "have_python=\"$pythondir\""],
  [have_python="no ($why_no_python)"])
AS_IF([test "$have_hwloc" = no], [have_hwloc="no (oshrun will not bind PEs to CPUs)"])
AS_IF([test "$have_pmix" = no], [have_pmix="no (PEs will refuse Open MPI's mpirun and srun --mpi=pmix)"])
AS_IF([test "$have_verbs" = no], [have_verbs="no (nodes will talk over TCP only)"])
AC_MSG_NOTICE([summary

  $PACKAGE_STRING
  prefix              $prefix
  C compiler          $CC $CFLAGS
  C++ compiler        $CXX $CXXFLAGS
  warnings as errors  $enable_werror
  hwloc               $have_hwloc
  PMIx                $have_pmix
  verbs               $have_verbs
  CUDA                $have_cuda
  Python module       $have_python
  Fortran module      $have_fortran
  tests               $have_tests
])
