cmake_minimum_required(VERSION 3.20)
project(mixed C Fortran)
find_package(Davit REQUIRED)

add_library(kernels STATIC ../parts/part.c)
target_compile_definitions(kernels PRIVATE NAME=first)
target_compile_options(kernels PRIVATE -Werror -fcf-protection -finstrument-functions)
target_precompile_headers(kernels PRIVATE <omp.h>)
target_link_libraries(kernels PRIVATE Davit::offload)

add_executable(program main.f90)
target_compile_options(program PRIVATE -fopenmp)
target_link_options(program PRIVATE -fopenmp)
target_link_libraries(program PRIVATE kernels)
