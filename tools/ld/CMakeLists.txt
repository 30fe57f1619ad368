if(NOT TARGET davit-cc)
  return()
endif()

add_library(davit_packages OBJECT package.cpp)
davit_code(davit_packages)
target_link_libraries(davit_packages PRIVATE davit_common davit_llvm)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/package\\.cpp$")
add_executable(davit-ld ${sources})
davit_code(davit-ld)
target_link_libraries(davit-ld PRIVATE davit_commands davit_packages davit_common davit_llvm)
set(folder ${PROJECT_BINARY_DIR}/lib/davit)
set_target_properties(davit-ld PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
add_dependencies(davit-ld devicertl-host)
add_dependencies(davit-cc davit-ld)

# The names by which compilers look for it in a -B folder.
file(MAKE_DIRECTORY ${folder}/linkers/wrapper ${folder}/linkers/any)
foreach(name wrapper/clang-linker-wrapper any/ld any/ld.bfd any/ld.gold any/ld.lld any/ld.mold)
  file(CREATE_LINK ../../davit-ld ${folder}/linkers/${name} SYMBOLIC)
endforeach()
