# Chooses the LLVM that Davit is built against, and finds the programs of the same version. It runs
# before project(), because that Clang is the default compiler.
set(supported_llvm 22 23)

function(davit_major_version result program)
  execute_process(COMMAND ${program} --version OUTPUT_VARIABLE text ERROR_QUIET)
  string(REGEX MATCH "([0-9]+)\\.[0-9]+\\.[0-9]+" version "${text}")
  set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# A validator for find_program.
function(davit_has_wanted_version is_wanted program)
  davit_major_version(version ${program})
  if(NOT version IN_LIST wanted_versions)
    set(${is_wanted} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `variable` to NAME-VERSION or NAME, of a wanted version. ARGN are the folders to try first.
function(davit_find_llvm_program variable name)
  list(TRANSFORM wanted_versions PREPEND ${name}- OUTPUT_VARIABLE names)
  list(JOIN wanted_versions " or " wanted)
  find_program(${variable} NAMES ${names} ${name} NAMES_PER_DIR HINTS ${ARGN}
    VALIDATOR davit_has_wanted_version)
  if(NOT ${variable})
    message(FATAL_ERROR "Davit needs the ${name} of LLVM ${wanted}, and found none. Run "
      "tools/setup, or name it with -D${variable}=PATH.")
  endif()
  davit_major_version(version ${${variable}})
  if(NOT version)
    message(FATAL_ERROR "${variable} is ${${variable}}, which does not run or tell its version. "
      "Name the ${name} of LLVM ${wanted}.")
  elseif(NOT version IN_LIST wanted_versions)
    message(FATAL_ERROR "Davit needs LLVM ${wanted}, but ${${variable}} is of LLVM ${version}. "
      "Configure a new build folder, with -D${variable}=PATH if it is not on PATH.")
  endif()
endfunction()

# A chosen compiler's own LLVM comes before any other on PATH.
set(first_folders "")
foreach(compiler IN ITEMS ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} $ENV{CC} $ENV{CXX})
  get_filename_component(compiler "${compiler}" PROGRAM)
  if(compiler)
    file(REAL_PATH ${compiler} compiler)
    cmake_path(GET compiler PARENT_PATH folder)
    list(APPEND first_folders ${folder})
  endif()
endforeach()
set(wanted_versions ${supported_llvm})
davit_find_llvm_program(DAVIT_LLVM_CONFIG llvm-config ${first_folders})
davit_major_version(DAVIT_LLVM_VERSION ${DAVIT_LLVM_CONFIG})
foreach(kind bin include lib)
  string(TOUPPER DAVIT_LLVM_${kind} variable)
  execute_process(COMMAND ${DAVIT_LLVM_CONFIG} --${kind}dir OUTPUT_VARIABLE ${variable}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

set(wanted_versions ${DAVIT_LLVM_VERSION})
davit_find_llvm_program(DAVIT_CLANG clang ${DAVIT_LLVM_BIN})
davit_find_llvm_program(DAVIT_CLANGXX clang++ ${DAVIT_LLVM_BIN})
davit_find_llvm_program(DAVIT_LLD ld.lld ${DAVIT_LLVM_BIN})
davit_find_llvm_program(DAVIT_LLVM_LINK llvm-link ${DAVIT_LLVM_BIN})
# tools/link/flang knows the code of this version alone. Another build's Flang could not load the
# plugin.
if(DAVIT_LLVM_VERSION EQUAL 22)
  find_program(DAVIT_FLANG NAMES flang-22 flang PATHS ${DAVIT_LLVM_BIN} NO_DEFAULT_PATH
    VALIDATOR davit_has_wanted_version)
endif()
execute_process(COMMAND ${DAVIT_CLANG} -print-resource-dir OUTPUT_VARIABLE DAVIT_CLANG_RESOURCES
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
message(STATUS "LLVM ${DAVIT_LLVM_VERSION}: ${DAVIT_CLANG}")
