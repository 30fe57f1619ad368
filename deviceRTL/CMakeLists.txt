# The device runtime: one source, compiled to one bitcode file for each kind of device.
find_program(DAVIT_CLANG clang-22 REQUIRED)
find_program(DAVIT_LLVM_LINK llvm-link-22 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp libc/*.cpp)

# The bitcode names no processor; davit-link gives it the program's.
function(davit_device_runtime name triple)
  set(parts)
  foreach(source IN LISTS sources ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/targets/${name}.cpp)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE part)
    string(REPLACE / - part ${name}/${part}.bc)
    add_custom_command(OUTPUT ${part} DEPENDS ${source} DEPFILE ${part}.d VERBATIM
      COMMAND ${DAVIT_CLANG} -x c++ -std=c++20 --target=${triple} ${ARGN} -O2 -emit-llvm -c
        -ffreestanding -nogpulib -nostdlibinc -fno-exceptions -fno-rtti -fno-threadsafe-statics
        -fconvergent-functions -fno-strict-aliasing -fno-vectorize -fno-slp-vectorize
        -fno-unroll-loops -fomit-frame-pointer
        -Wall -Wextra -Wno-missing-field-initializers $<IF:$<BOOL:${DAVIT_WERROR}>,-Werror,-Wall>
        -I${PROJECT_SOURCE_DIR} -MD -MF ${part}.d ${source} -o ${part})
    list(APPEND parts ${part})
  endforeach()
  set(library ${PROJECT_BINARY_DIR}/lib/davit/devicertl-${name}.bc)
  add_custom_command(OUTPUT ${library} DEPENDS ${parts} VERBATIM
    COMMAND ${DAVIT_LLVM_LINK} ${parts} -o ${library})
  add_custom_target(devicertl-${name} DEPENDS ${library})
  add_dependencies(devicertl devicertl-${name})
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
add_custom_target(devicertl ALL)
davit_device_runtime(spirv64 spirv64)
davit_device_runtime(nvptx64 nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63)
davit_device_runtime(amdgcn amdgcn-amd-amdhsa -Xclang -mcode-object-version=none)
