# The offload programs of davit-info --self-test: one for each target, which Davit itself compiles.
if(NOT PROJECT_IS_TOP_LEVEL OR DAVIT_SANITIZE OR NOT TARGET davit-cc OR NOT TARGET davit-link)
  return()
endif()
set(DAVIT_SELF_TEST_ARCHS host spirv64 sm_70 gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100
  gfx1201 CACHE STRING "The targets that davit-info --self-test has offload programs for")

set(library_folder ${PROJECT_BINARY_DIR}/lib/davit)
file(MAKE_DIRECTORY ${library_folder}/self-test)
file(GLOB sources CONFIGURE_DEPENDS *.c)
set(programs "")
foreach(arch IN LISTS DAVIT_SELF_TEST_ARCHS)
  set(program ${library_folder}/self-test/${arch})
  if(arch STREQUAL host)
    set(compiler_parts devicertl-host)
  else()
    string(REGEX REPLACE "^sm_.*" nvptx64 family ${arch})
    string(REGEX REPLACE "^gfx.*" amdgcn family ${family})
    set(compiler_parts davit-link ${library_folder}/devicertl-${family}.bc
      ${library_folder}/libc-${family}.bc)
  endif()
  add_custom_command(OUTPUT ${program} VERBATIM
    DEPENDS ${sources} checks.h davit-cc davit-ld davit-clang-plugin ${compiler_parts}
    COMMAND davit-cc -O2 -fopenmp --offload-arch=${arch} -fno-math-errno -Wall -Wextra
      $<$<BOOL:${DAVIT_WERROR}>:-Werror> -I${PROJECT_SOURCE_DIR}
      -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= ${sources} -o ${program}
    COMMAND_EXPAND_LISTS)
  list(APPEND programs ${program})
endforeach()
add_custom_target(davit-self-test ALL DEPENDS ${programs})
add_dependencies(davit-self-test devicertl omptarget)
set_target_properties(davit-self-test PROPERTIES PROGRAMS "${programs}")
