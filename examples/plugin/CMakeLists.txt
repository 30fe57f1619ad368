# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/davit/is
cmake_minimum_required(VERSION 3.25)
project(davit-plugin-example C)
find_package(Davit 0.1 REQUIRED COMPONENTS plugin)

add_library(davit-plugin-example MODULE example.c)
target_link_libraries(davit-plugin-example PRIVATE Davit::plugin ${CMAKE_DL_LIBS})
set_target_properties(davit-plugin-example PROPERTIES C_VISIBILITY_PRESET hidden)
