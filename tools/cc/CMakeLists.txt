include(${PROJECT_SOURCE_DIR}/cmake/DavitLLVM.cmake)
if(NOT TARGET davit_clang)
  message(STATUS "Not building davit-cc: it needs the headers and shared libraries of LLVM and "
    "Clang (Debian: llvm-N-dev, libclang-N-dev and libclang-cppN-dev)")
  return()
endif()

add_library(davit_commands OBJECT commands.cpp)
davit_code(davit_commands)
target_link_libraries(davit_commands PRIVATE davit_common davit_llvm)

# What davit-fc shares.
add_library(davit_options OBJECT architectures.cpp options.cpp other_compilers.cpp remarks.cpp
  sanitizer.cpp)
davit_code(davit_options)
target_link_libraries(davit_options PRIVATE davit_common davit_llvm_support)

add_executable(davit-cc host_only.cpp main.cpp sources.cpp)
davit_code(davit-cc)
target_link_libraries(davit-cc PRIVATE davit_options davit_commands davit_common
  davit_llvm_support)
target_compile_definitions(davit-cc PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")

# The name that it is called by selects the language.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK davit-cc ${PROJECT_BINARY_DIR}/bin/davit-c++ SYMBOLIC)

file(GLOB configs CONFIGURE_DEPENDS config/*.cfg)
foreach(config IN LISTS configs)
  cmake_path(GET config FILENAME name)
  configure_file(${config} ${PROJECT_BINARY_DIR}/lib/davit/${name} COPYONLY)
endforeach()
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*)
foreach(header IN LISTS headers)
  configure_file(${header} ${PROJECT_BINARY_DIR}/lib/davit/${header} COPYONLY)
endforeach()

# Clang loads this, so it cannot have a sanitizer's runtime.
file(GLOB_RECURSE repairs CONFIGURE_DEPENDS plugin/*.cpp)
add_library(davit-clang-plugin MODULE ${repairs})
davit_code(davit-clang-plugin)
target_include_directories(davit-clang-plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(davit-clang-plugin PRIVATE davit_clang)
target_compile_options(davit-clang-plugin PRIVATE -fno-sanitize=all)
target_link_options(davit-clang-plugin PRIVATE -fno-sanitize=all)
set_target_properties(davit-clang-plugin PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
add_dependencies(davit-cc davit-clang-plugin)
