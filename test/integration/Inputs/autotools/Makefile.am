AM_CFLAGS = $(OPENMP_CFLAGS)
AM_CXXFLAGS = $(OPENMP_CFLAGS)

noinst_LTLIBRARIES = libfirst.la
libfirst_la_SOURCES = part.c
libfirst_la_CPPFLAGS = -DNAME=first

# Libtool links C++ libraries with -nostdlib, and the start-up files that it learned from -v.
lib_LTLIBRARIES = libparts.la
libparts_la_SOURCES = second.cpp
libparts_la_LIBADD = libfirst.la

bin_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libparts.la
