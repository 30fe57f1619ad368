# Finds the libomp of the chosen LLVM, and whether programs need to be told where it is.
find_library(DAVIT_LIBOMP NAMES omp libomp.so.5 HINTS ${DAVIT_LLVM_LIB}
  PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu REQUIRED)
cmake_path(GET DAVIT_LIBOMP PARENT_PATH DAVIT_LIBOMP_FOLDER)
# A distribution puts it on the loader's path.
set(DAVIT_LIBOMP_RPATH "")
if(NOT DAVIT_LIBOMP_FOLDER MATCHES "^(/usr)?/lib")
  set(DAVIT_LIBOMP_RPATH ${DAVIT_LIBOMP_FOLDER})
endif()
