# Each library has the file name that LLVM 16's libomptarget opens for one kind of device.
add_library(davit_llvm16_adapter OBJECT adapter.cpp)
davit_runtime_code(davit_llvm16_adapter)
target_link_libraries(davit_llvm16_adapter PRIVATE davit_common)

set(folder ${PROJECT_BINARY_DIR}/lib/davit/llvm16)
file(MAKE_DIRECTORY ${folder})
foreach(kind amdgpu x86_64)
  set(name omptarget.rtl.${kind})
  add_library(${name} MODULE $<TARGET_OBJECTS:davit_llvm16_adapter>)
  davit_runtime_library(${name} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
  # LLVM tries this name first, and would otherwise find its own plugin.
  file(CREATE_LINK lib${name}.so ${folder}/lib${name}.nextgen.so SYMBOLIC)
endforeach()
