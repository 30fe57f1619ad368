# What runs beside users' programs is built against set-up's glibc 2.28, so that one build serves
# older systems than its own. The tools that link LLVM can be no older than LLVM's libraries.
set(DAVIT_SYSROOT ${DAVIT_DEPS}/sysroot CACHE PATH
  "A conda prefix with the glibc and the static libstdc++ of the run-time libraries")

file(GLOB sysroot ${DAVIT_SYSROOT}/*-linux-gnu/sysroot)
file(GLOB gcc ${DAVIT_SYSROOT}/lib/gcc/*-linux-gnu/*)
if(sysroot AND gcc AND CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT DAVIT_SANITIZE)
  set(DAVIT_SYSROOT_OPTIONS --sysroot=${sysroot} --gcc-install-dir=${gcc})
  message(STATUS "Run-time libraries: for the glibc in ${DAVIT_SYSROOT}, and later ones")
else()
  set(DAVIT_SYSROOT_OPTIONS "")
  message(STATUS "Run-time libraries: for the compiler's own glibc, and later ones")
endif()

# Before glibc 2.34 these are libraries of their own.
link_libraries(-pthread ${CMAKE_DL_LIBS} rt)

# davit_borrow_headers(FOLDER ENTRY…) gives all code a library's headers without the rest of FOLDER,
# which may hold those of a newer glibc.
set(borrowed_headers ${PROJECT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${borrowed_headers})
include_directories(SYSTEM ${borrowed_headers})
function(davit_borrow_headers folder)
  foreach(entry IN LISTS ARGN)
    file(CREATE_LINK ${folder}/${entry} ${borrowed_headers}/${entry} SYMBOLIC)
  endforeach()
endfunction()
