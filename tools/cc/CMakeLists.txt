include(${PROJECT_SOURCE_DIR}/cmake/DavitLLVM.cmake)
if(NOT TARGET davit_llvm)
  message(STATUS "Not building davit-cc: it needs LLVM 22's headers (llvm-22-dev)")
  return()
endif()

add_executable(davit-cc main.cpp)
davit_code(davit-cc)
target_link_libraries(davit-cc PRIVATE davit_common)
target_compile_definitions(davit-cc PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")

# The name that it is called by selects the language.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK davit-cc ${PROJECT_BINARY_DIR}/bin/davit-c++ SYMBOLIC)

file(GLOB configs CONFIGURE_DEPENDS config/*.cfg)
foreach(config IN LISTS configs)
  cmake_path(GET config FILENAME name)
  configure_file(${config} ${PROJECT_BINARY_DIR}/lib/davit/${name} COPYONLY)
endforeach()

# Clang loads this, so it cannot have a sanitizer's runtime.
add_library(davit-strided-updates MODULE strided_updates.cpp)
davit_code(davit-strided-updates)
target_include_directories(davit-strided-updates PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(davit-strided-updates PRIVATE davit_llvm)
target_compile_options(davit-strided-updates PRIVATE -fno-sanitize=all)
target_link_options(davit-strided-updates PRIVATE -fno-sanitize=all)
set_target_properties(davit-strided-updates PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
add_dependencies(davit-cc davit-strided-updates devicertl-host)
