# The parts that need no driver, which the unit tests link too.
add_library(davit_amdgpu_offline OBJECT code_object.cpp device_nodes.cpp target.cpp)
davit_runtime_code(davit_amdgpu_offline)
target_link_libraries(davit_amdgpu_offline PRIVATE davit_common)

# Header-only. Its own CMake package would also demand Boost.
find_path(DAVIT_MSGPACK msgpack.hpp REQUIRED)
davit_borrow_headers(${DAVIT_MSGPACK} msgpack.hpp msgpack)
set_source_files_properties(code_object.cpp PROPERTIES
  COMPILE_DEFINITIONS MSGPACK_NO_BOOST COMPILE_OPTIONS -fexceptions)

find_path(DAVIT_HSA_INCLUDE hsa/hsa_ext_amd.h HINTS /opt/rocm/include
  PATHS ${DAVIT_DEPS}/gpu/include)
if(NOT DAVIT_HSA_INCLUDE)
  message(STATUS "Plugin amdgpu: skipped, no hsa/hsa_ext_amd.h (Debian: libhsa-runtime-dev)")
  return()
endif()
message(STATUS "Plugin amdgpu: headers in ${DAVIT_HSA_INCLUDE}")

davit_add_plugin(amdgpu agents.cpp api.cpp block_copy.cpp copy.cpp devices.cpp faults.cpp
  hardware_queue.cpp held_copies.cpp launch.cpp memory.cpp module.cpp plugin.cpp queue.cpp signals.cpp)
target_link_libraries(davit-plugin-amdgpu PRIVATE davit_amdgpu_offline)
davit_borrow_headers(${DAVIT_HSA_INCLUDE} hsa)
