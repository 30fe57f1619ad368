# find_package(Davit) gives Davit::offload, which turns offloading on for whatever links it.
# find_package(Davit COMPONENTS plugin) gives only Davit::plugin, the ABI header, for any compiler.
cmake_policy(VERSION 3.20...3.25)
get_filename_component(_davit_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
include("${CMAKE_CURRENT_LIST_DIR}/DavitOffload.cmake")

if(NOT TARGET Davit::plugin)
  add_library(Davit::plugin INTERFACE IMPORTED)
  target_include_directories(Davit::plugin INTERFACE "${_davit_prefix}/include")
endif()

if(NOT Davit_FIND_COMPONENTS STREQUAL "plugin" AND NOT TARGET Davit::offload)
  davit_check_compilers(Davit_NOT_FOUND_MESSAGE)
  if(Davit_NOT_FOUND_MESSAGE)
    set(Davit_FOUND FALSE)
  else()
    davit_define_offload("${_davit_prefix}/lib/davit" native)
  endif()
endif()
unset(_davit_prefix)
