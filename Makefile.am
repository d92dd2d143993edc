## The one makefile. Each folder's rules are in its rules.am, and what is compiled is in sources.am.
ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-werror

## config.h is forced on every file, so that no #ifdef can miss it.
AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir)/include -I$(generated)/src \
    -I$(generated)/include $(HWLOC_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS)
AM_CXXFLAGS = -std=c++20 -pthread -fno-semantic-interposition -fno-plt $(WARNINGS)

in_source = $(wildcard $(addprefix $(srcdir)/,$1))

CLEANFILES =
EXTRA_DIST = LICENSE autogen.sh dev pyproject.toml .clang-format .clang-tidy bench/.clang-format \
    $(call in_source,README.md abi/*.* docs/*.* bench/*.* examples/*.*)

include sources.am
include unity.am
include bindings/rules.am
include bindings/python/rules.am
include src/rules.am
include bindings/fortran/rules.am
include packaging/rules.am
include man/rules.am
include test/rules.am
include test/gpu/rules.am

install-data-local: install-routine-pages install-python
uninstall-local: uninstall-routine-pages uninstall-library uninstall-wrapper-links uninstall-python
install-exec-hook: install-without-libtool-archive install-wrapper-links
