find_package(OpenCL QUIET)
if(NOT TARGET davit-plugin-level_zero OR NOT OpenCL_FOUND)
  message(STATUS "Skipping the Level Zero test driver: it needs libze-dev and ocl-icd-opencl-dev")
  return()
endif()
set(folder ${PROJECT_BINARY_DIR}/test/drivers/level_zero)

add_executable(ze-sim-executor executor_main.cpp executor_faults.cpp)
davit_code(ze-sim-executor)
target_include_directories(ze-sim-executor PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ze-sim-executor PRIVATE OpenCL::OpenCL)
# It hosts an OpenCL driver and its compiler, which are not ours to sanitize.
target_compile_options(ze-sim-executor PRIVATE -fno-sanitize=all)
target_link_options(ze-sim-executor PRIVATE -fno-sanitize=all)

# This one uses the shared libstdc++, because it reads the validation layer's std::cerr.
add_library(ze_sim MODULE commands.cpp devices.cpp empty_tables.cpp events.cpp executor.cpp
  leak_report.cpp memory.cpp migration.cpp module.cpp objects.cpp timeline.cpp)
davit_runtime_code(ze_sim)
target_link_libraries(ze_sim PRIVATE davit_common)
target_link_options(ze_sim PRIVATE LINKER:-z,nodelete,--gc-sections,--exclude-libs,ALL)
set_source_files_properties(leak_report.cpp PROPERTIES COMPILE_OPTIONS -Wno-global-constructors)
add_dependencies(ze_sim ze-sim-executor)

set_target_properties(ze_sim ze-sim-executor PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder})
