if(NOT TARGET davit-plugin-opencl_spirv)
  return()
endif()
add_library(opencl_svm MODULE layer.cpp)
davit_code(opencl_svm)
target_link_options(opencl_svm PRIVATE -static-libstdc++)
set_target_properties(opencl_svm PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/drivers)
