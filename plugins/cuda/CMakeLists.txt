find_path(DAVIT_CUDA_INCLUDE cuda.h
  HINTS ${DAVIT_DEPS}/cuda/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
  ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include)
if(NOT DAVIT_CUDA_INCLUDE)
  message(STATUS "Plugin cuda: skipped, no cuda.h (set CUDA_HOME to a CUDA toolkit)")
  return()
endif()
message(STATUS "Plugin cuda: headers in ${DAVIT_CUDA_INCLUDE}")

davit_add_plugin(cuda api.cpp block_kernel.cpp devices.cpp download_kernel.cpp events.cpp memory.cpp
  module.cpp plugin.cpp queue.cpp replay.cpp stack.cpp)
davit_borrow_headers(${DAVIT_CUDA_INCLUDE} cuda.h)
