if(NOT TARGET davit-cc OR NOT DAVIT_FLANG)
  message(STATUS "Not building davit-fc: it needs davit-cc, and the Flang of LLVM 22 "
    "(Debian: flang-22)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(davit-fc ${sources})
davit_code(davit-fc)
target_link_libraries(davit-fc PRIVATE davit_options davit_commands davit_packages davit_common
  davit_llvm)
target_compile_definitions(davit-fc PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")
add_dependencies(davit-fc davit-cc)
