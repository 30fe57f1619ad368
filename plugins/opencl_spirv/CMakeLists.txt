find_path(DAVIT_OPENCL_INCLUDE CL/cl_ext.h)
if(NOT DAVIT_OPENCL_INCLUDE)
  message(STATUS "Plugin opencl_spirv: skipped, no CL/cl_ext.h (package opencl-c-headers)")
  return()
endif()
message(STATUS "Plugin opencl_spirv: headers in ${DAVIT_OPENCL_INCLUDE}")

davit_add_plugin(opencl_spirv api.cpp called_atomics.cpp devices.cpp guarded_loads.cpp
  intel_vectoriser.cpp memory.cpp module.cpp plugin.cpp pocl_cache.cpp queue.cpp spirv_editor.cpp
  spirv_features.cpp vendors.cpp)
davit_borrow_headers(${DAVIT_OPENCL_INCLUDE} CL)
