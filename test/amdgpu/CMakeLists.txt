if(NOT TARGET davit-plugin-amdgpu)
  message(STATUS "Skipping the AMD GPU tests: they need libhsa-runtime-dev")
  return()
endif()

add_executable(hsa-misuse misuse.cpp)
davit_code(hsa-misuse)
target_compile_options(hsa-misuse PRIVATE -O0)
target_link_libraries(hsa-misuse PRIVATE hsa-sim)
set_target_properties(hsa-misuse PROPERTIES OUTPUT_NAME misuse
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/amdgpu)
