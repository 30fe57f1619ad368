# CC=clang-22 cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/davit/is
# CC=clang-22 cmake -S . -B build -DDavit_GIT_URL=URL
cmake_minimum_required(VERSION 3.25)
project(heat C)

if(Davit_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(Davit GIT_REPOSITORY ${Davit_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(Davit)
else()
  find_package(Davit 0.1 REQUIRED)
endif()

add_executable(heat heat.c)
target_link_libraries(heat PRIVATE Davit::offload m)
