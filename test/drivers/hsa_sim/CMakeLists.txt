# A simulated HSA runtime with two gfx90a GPUs; see docs/amdgpu.md.
if(NOT TARGET davit-plugin-amdgpu)
  message(STATUS "Skipping the HSA simulator: it needs libhsa-runtime-dev")
  return()
endif()
execute_process(COMMAND ${DAVIT_LLVM_CONFIG} --link-static --includedir --libfiles amdgpudisassembler
  OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND ${llvm_archives})
list(POP_FRONT llvm_archives llvm_include)

file(GLOB sources CONFIGURE_DEPENDS *.cpp gfx90a/*.cpp)
add_library(hsa-sim SHARED ${sources})
davit_code(hsa-sim)
target_include_directories(hsa-sim SYSTEM PRIVATE ${llvm_include})
# Like a real driver, it is not instrumented: a kernel's races and wild pointers are its business.
target_compile_options(hsa-sim PRIVATE -O2 -march=x86-64-v3 -ffp-contract=off -fno-math-errno
  -fno-sanitize=all -fno-semantic-interposition)
# A private copy of the disassembler starts faster than libLLVM, and can be kept from ever exiting.
target_link_libraries(hsa-sim PRIVATE davit_common ${llvm_archives})
target_link_options(hsa-sim PRIVATE --ld-path=${DAVIT_LLD} -static-libstdc++
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--wrap=__cxa_atexit
  LINKER:--gc-sections,-z,nodelete)
set_target_properties(hsa-sim PROPERTIES OUTPUT_NAME hsa-runtime64 SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/drivers/hsa)
