cmake_minimum_required(VERSION 3.25)
project(mixed Fortran C)
find_package(Davit REQUIRED)

add_library(parts STATIC parts.F90 twice.c)
target_compile_definitions(parts PRIVATE STEP=1)
set_target_properties(parts PROPERTIES Fortran_MODULE_DIRECTORY modules)
target_include_directories(parts INTERFACE ${PROJECT_BINARY_DIR}/modules)
target_link_libraries(parts PUBLIC Davit::offload)

add_executable(program main.f)
target_link_libraries(program PRIVATE parts)
