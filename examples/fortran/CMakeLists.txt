# FC=davit-fc cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/davit/is
cmake_minimum_required(VERSION 3.25)
project(plate Fortran)

find_package(Davit 0.1 REQUIRED)

add_executable(plate plate.f90)
target_link_libraries(plate PRIVATE Davit::offload)
