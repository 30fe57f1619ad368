find_path(DAVIT_CUDA_INCLUDE cuda.h
  HINTS ${DAVIT_DEPS}/cuda/targets/x86_64-linux/include ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda PATH_SUFFIXES include)
if(NOT DAVIT_CUDA_INCLUDE)
  message(STATUS "Plugin cuda: skipped, no cuda.h (set CUDA_HOME to a CUDA toolkit)")
  return()
endif()
message(STATUS "Plugin cuda: headers in ${DAVIT_CUDA_INCLUDE}")

davit_add_plugin(cuda api.cpp block_kernel.cpp devices.cpp download_kernel.cpp events.cpp memory.cpp
  module.cpp plugin.cpp queue.cpp replay.cpp stack.cpp)
target_include_directories(davit-plugin-cuda SYSTEM PRIVATE ${DAVIT_CUDA_INCLUDE})
