# davit-conformance holds its kernels, so that it can be copied or installed as one file.
find_package(GTest REQUIRED)
find_program(DAVIT_CONFORMANCE_PTXAS ptxas HINTS ${DAVIT_DEPS}/cuda/bin)
set(DAVIT_CONFORMANCE_AMD_ARCHS gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201
  CACHE STRING "The AMD GPUs that davit-conformance has kernels for")

set(code_files "")
set(code_table "")
# add_code(FORMAT FILE INPUT command…) builds FILE and lists it in the table of codes.cpp.
macro(add_code format file input)
  add_custom_command(OUTPUT ${file} COMMAND ${ARGN} ${input} -o ${file} DEPENDS ${input} VERBATIM)
  list(APPEND code_files ${CMAKE_CURRENT_BINARY_DIR}/${file})
  string(MAKE_C_IDENTIFIER ${file} symbol)
  string(APPEND code_table " CODE(${format}, ${symbol}, \"${CMAKE_CURRENT_BINARY_DIR}/${file}\")")
endmacro()

set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels.c)
set(clang ${DAVIT_CLANG} -O2 -Wall -Wextra -ffreestanding)
add_code(HOST_ELF host.so ${source} ${clang} -shared -fPIC -nostdlib)
set(to_spirv ${clang} --target=spirv64v1.2 -c -x cl -cl-std=CL2.0)
set(to_ptx ${clang} --target=nvptx64-nvidia-cuda -march=sm_60 -nogpulib -S --cuda-feature=+ptx70)
add_code(SPIRV spirv.spv ${source} ${to_spirv})
add_code(SPIRV unbuildable.spv ${source} ${to_spirv} -DUNBUILDABLE)
add_code(PTX sm_60.ptx ${source} ${to_ptx})
add_code(PTX unbuildable.ptx ${source} ${to_ptx} -DUNBUILDABLE)
if(DAVIT_CONFORMANCE_PTXAS)
  foreach(arch sm_80 sm_90)
    add_code(CUBIN ${arch}.cubin ${CMAKE_CURRENT_BINARY_DIR}/sm_60.ptx ${DAVIT_CONFORMANCE_PTXAS}
      -arch=${arch})
  endforeach()
endif()
foreach(arch IN LISTS DAVIT_CONFORMANCE_AMD_ARCHS)
  add_code(AMDGPU_ELF ${arch}.hsaco ${source} ${clang} --target=amdgcn-amd-amdhsa -mcpu=${arch}
    -nogpulib -nostdlib -mcode-object-version=5)
endforeach()
file(CONFIGURE OUTPUT code_table.h CONTENT "#define DAVIT_CODES(CODE)${code_table}\n")

add_executable(davit-conformance codes.cpp device_test.cpp fixture.cpp kernel_test.cpp main.cpp
  memory_test.cpp queue_test.cpp)
davit_code(davit-conformance)
set_source_files_properties(codes.cpp PROPERTIES OBJECT_DEPENDS "${code_files}")
target_include_directories(davit-conformance PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(davit-conformance PRIVATE -O0)
target_link_libraries(davit-conformance PRIVATE davit_common GTest::gtest)
# The driver under test may need a newer libstdc++ than the system's.
target_link_options(davit-conformance PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(davit-conformance PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
