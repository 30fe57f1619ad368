# The device runtime: one source, compiled to four bitcode files for each kind of device.
file(GLOB openmp_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE libc_sources CONFIGURE_DEPENDS libc/*.cpp)
file(GLOB fortran_sources CONFIGURE_DEPENDS fortran/*.cpp)
set(sanitizer_source ${CMAKE_CURRENT_SOURCE_DIR}/sanitizer/gpu.cpp)

# The bitcode names no processor; davit-link gives it the program's.
function(davit_device_library name sources triple)
  set(language --target=${triple} ${ARGN} -ffreestanding -nogpulib -nostdlibinc -fno-exceptions
    -fno-rtti -I${PROJECT_SOURCE_DIR})
  # Never built: it puts each source into compile_commands.json once, for clang-tidy and editors.
  set(linted ${sources})
  if(NOT triple STREQUAL spirv64)
    list(FILTER linted INCLUDE REGEX /deviceRTL/targets/)
  endif()
  if(linted)
    add_library(${name}-lint OBJECT EXCLUDE_FROM_ALL ${linted})
    target_compile_options(${name}-lint PRIVATE ${language})
  endif()

  set(parts)
  foreach(source IN LISTS sources)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE part)
    string(REPLACE / - part ${name}/${part}.bc)
    add_custom_command(OUTPUT ${part} DEPENDS ${source} DEPFILE ${part}.d VERBATIM
      COMMAND ${DAVIT_CLANG} -x c++ -std=c++20 ${language} -O2 -emit-llvm -c -fno-threadsafe-statics
        -fconvergent-functions -fno-strict-aliasing -fno-vectorize -fno-slp-vectorize
        -fomit-frame-pointer -mllvm -unroll-runtime=false -mllvm -unroll-allow-partial=false
        -Wall -Wextra -Wno-missing-field-initializers $<IF:$<BOOL:${DAVIT_WERROR}>,-Werror,-Wall>
        -MD -MF ${part}.d ${source} -o ${part})
    list(APPEND parts ${part})
  endforeach()
  set(library ${PROJECT_BINARY_DIR}/lib/davit/${name}.bc)
  add_custom_command(OUTPUT ${library} DEPENDS ${parts} VERBATIM
    COMMAND ${DAVIT_LLVM_LINK} ${parts} -o ${library})
  add_custom_target(${name} DEPENDS ${library})
  add_dependencies(devicertl ${name})
endfunction()

# The libraries of C and Fortran are apart because davit-link takes from them only what a program
# lacks, and the sanitizer because it is linked late.
function(davit_device_runtime family)
  set(primitives ${CMAKE_CURRENT_SOURCE_DIR}/targets/${family}.cpp)
  davit_device_library(devicertl-${family} "${openmp_sources};${primitives}" ${ARGN})
  davit_device_library(libc-${family} "${libc_sources}" ${ARGN})
  davit_device_library(fortran-${family} "${fortran_sources}" ${ARGN})
  davit_device_library(sanitizer-${family} "${sanitizer_source};${primitives}" ${ARGN})
  add_dependencies(devicertl-${family} libc-${family} fortran-${family} sanitizer-${family})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
add_custom_target(devicertl ALL)
davit_device_runtime(spirv64 spirv64)
davit_device_runtime(nvptx64 nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63)
davit_device_runtime(amdgcn amdgcn-amd-amdhsa -Xclang -mcode-object-version=none)

# The vendors' math libraries go beside davit-link, where tools/setup has fetched them.
file(GLOB vendor_libraries ${DAVIT_DEPS}/cuda/nvvm/libdevice/libdevice.10.bc
  ${DAVIT_DEPS}/gpu/lib/amdgcn/bitcode/ocml.bc)
file(COPY ${vendor_libraries} DESTINATION ${PROJECT_BINARY_DIR}/lib/davit)
if(EXISTS ${DAVIT_DEPS}/cuda/bin/ptxas)
  file(CREATE_LINK ${DAVIT_DEPS}/cuda/bin/ptxas ${PROJECT_BINARY_DIR}/lib/davit/ptxas SYMBOLIC)
endif()

add_library(devicertl-host STATIC targets/host.c targets/host_allocators.c targets/host_bfloat.c
  targets/host_fortran.c targets/host_fortran_types.cpp targets/host_tables.c sanitizer/host.cpp
  sanitizer/host_heap.cpp sanitizer/host_teams.cpp)
target_include_directories(devicertl-host PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(devicertl-host PRIVATE -fno-exceptions -fvisibility-inlines-hidden)
target_compile_options(devicertl-host PRIVATE ${DAVIT_SYSROOT_OPTIONS} -fno-sanitize=all -fno-lto)
set_target_properties(devicertl-host PROPERTIES POSITION_INDEPENDENT_CODE ON PREFIX ""
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
