if(NOT TARGET davit-cc OR NOT DAVIT_FLANG)
  message(STATUS "Not building davit-fc: it needs davit-cc, and the Flang of LLVM 22 "
    "(Debian: flang-22)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(davit-fc ${sources})
davit_code(davit-fc)
target_link_libraries(davit-fc PRIVATE davit_options davit_commands davit_packages davit_common
  davit_llvm)
target_compile_definitions(davit-fc PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")
add_dependencies(davit-fc davit-cc)

# The name by which plain Flang's driver looks for its front end in a -B folder.
set(folder ${PROJECT_BINARY_DIR}/lib/davit)
file(MAKE_DIRECTORY ${folder}/front-end)
file(CREATE_LINK ../../../bin/davit-fc ${folder}/front-end/flang SYMBOLIC)

configure_file(open-mpi/mpi.f90 ${folder}/open-mpi/mpi.f90 COPYONLY)
configure_file(open-mpi/mpif.inc ${folder}/open-mpi/mpif.h COPYONLY)

# Flang does not look for this where it lies, and -I cannot name that folder, or its intrinsic
# modules would pass for the program's own.
if(EXISTS ${DAVIT_LLVM_INCLUDE}/flang/omp_lib.h)
  configure_file(${DAVIT_LLVM_INCLUDE}/flang/omp_lib.h ${folder}/include/flang/omp_lib.h COPYONLY)
endif()
