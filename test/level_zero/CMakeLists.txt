find_library(LEVEL_ZERO_LOADER ze_loader PATHS ${DAVIT_DEPS}/gpu/lib)
if(NOT TARGET davit-plugin-level_zero OR NOT LEVEL_ZERO_LOADER)
  message(STATUS "Skipping the Level Zero tests: they need libze-dev")
  return()
endif()
set(folder ${PROJECT_BINARY_DIR}/test/level_zero)

add_custom_command(OUTPUT ${folder}/kernels.spv DEPENDS kernels.cl VERBATIM
  COMMAND ${DAVIT_CLANG} -O2 --target=spirv64v1.2 -cl-std=CL2.0 -c
    ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl -o ${folder}/kernels.spv)
add_custom_target(ze-test-kernels ALL DEPENDS ${folder}/kernels.spv)

foreach(name call_sequence misuse)
  add_executable(ze-${name} ${name}.cpp)
  davit_code(ze-${name})
  target_compile_options(ze-${name} PRIVATE -O0)
  target_link_libraries(ze-${name} PRIVATE davit_common ${LEVEL_ZERO_LOADER})
  set_target_properties(ze-${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder})
  add_dependencies(ze-${name} ze-test-kernels)
endforeach()
