# How Davit's own libraries, plugins and tools are compiled and linked.

# Warnings for all of the project's C++.
function(davit_code target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${DAVIT_WERROR})
endfunction()

# For what must also run where glibc is older, and LLVM is absent. Its libstdc++ is private,
# because some drivers need a newer one than the system's.
function(davit_portable target)
  target_compile_options(${target} PRIVATE ${DAVIT_SYSROOT_OPTIONS})
  target_link_options(${target} PRIVATE ${DAVIT_SYSROOT_OPTIONS} -static-libstdc++ -static-libgcc)
endfunction()

# Code that lives in other people's processes: nothing exported by accident, nothing run at exit.
function(davit_runtime_code target)
  davit_code(${target})
  target_compile_options(${target} PRIVATE ${DAVIT_SYSROOT_OPTIONS} -fno-exceptions -fno-rtti
    -ffunction-sections -fdata-sections
    $<$<CXX_COMPILER_ID:Clang>:-Wexit-time-destructors -Wglobal-constructors>)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# A run-time shared library that exports what `version_script` lists.
function(davit_runtime_library target version_script)
  davit_runtime_code(${target})
  davit_portable(${target})
  target_link_libraries(${target} PRIVATE davit_common)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${version_script},--gc-sections,-z,nodelete,-z,now)
  if(NOT DAVIT_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${version_script})
endfunction()

# davit_add_plugin(NAME sources…) makes the target davit-plugin-NAME.
function(davit_add_plugin name)
  add_library(davit-plugin-${name} MODULE ${ARGN})
  davit_runtime_library(davit-plugin-${name} ${PROJECT_SOURCE_DIR}/common/plugin_sdk/plugin.map)
  set_target_properties(davit-plugin-${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
endfunction()
