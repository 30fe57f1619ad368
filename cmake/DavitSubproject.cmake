# What a project gets from FetchContent or add_subdirectory: the same Davit::offload as from
# find_package, which first builds the parts of Davit that it needs.
include(${CMAKE_CURRENT_LIST_DIR}/DavitOffload.cmake)
davit_check_compilers(problem ${DAVIT_LLVM_VERSION})
if(problem)
  message(FATAL_ERROR "${problem}")
endif()
# `native` would need davit-info, which is not built yet.
davit_define_offload("${PROJECT_BINARY_DIR}" spirv64)

# Only a custom target holds back a dependent's compilation as well as its link.
add_custom_target(davit-needed)
foreach(part IN LISTS Davit_NEEDED_PARTS ITEMS omptarget davit-cc)
  if(TARGET ${part})
    add_dependencies(davit-needed ${part})
  endif()
endforeach()
add_dependencies(Davit::offload davit-needed)
