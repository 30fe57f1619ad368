# Defines the target davit_llvm, for LLVM 22's headers and shared library, where they are installed.
# LLVM's own CMake package would also demand every one of its tools and static libraries.
include_guard(GLOBAL)
find_program(DAVIT_LLVM_CONFIG llvm-config-22)
if(DAVIT_LLVM_CONFIG)
  execute_process(COMMAND ${DAVIT_LLVM_CONFIG} --prefix OUTPUT_VARIABLE llvm
    OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(EXISTS ${llvm}/include/llvm/IR/Module.h)
  add_library(davit_llvm INTERFACE)
  target_include_directories(davit_llvm SYSTEM INTERFACE ${llvm}/include)
  target_compile_definitions(davit_llvm INTERFACE DAVIT_LLVM_TOOLS="${llvm}/bin")
  target_compile_options(davit_llvm INTERFACE -fno-exceptions)
  # Nearly all the time is spent inside libLLVM, so more optimisation would only slow the build.
  # With sanitizers, so would any.
  if(NOT DAVIT_SANITIZE)
    target_compile_options(davit_llvm INTERFACE -O1)
  endif()
  target_link_options(davit_llvm INTERFACE LINKER:-rpath,${llvm}/lib)
  target_link_libraries(davit_llvm INTERFACE ${llvm}/lib/libLLVM.so)

  # Only its support library, for a program that must start faster than libLLVM loads.
  add_library(davit_llvm_support INTERFACE)
  target_include_directories(davit_llvm_support SYSTEM INTERFACE ${llvm}/include)
  if(EXISTS ${llvm}/lib/libLLVMSupport.a)
    target_link_libraries(davit_llvm_support INTERFACE ${llvm}/lib/libLLVMSupport.a
      ${llvm}/lib/libLLVMDemangle.a)
  else()
    target_link_libraries(davit_llvm_support INTERFACE davit_llvm)
  endif()
endif()

# Likewise davit_clang, for a plugin of Clang.
if(TARGET davit_llvm AND EXISTS ${llvm}/include/clang/AST/AST.h
    AND EXISTS ${llvm}/lib/libclang-cpp.so)
  add_library(davit_clang INTERFACE)
  target_link_libraries(davit_clang INTERFACE davit_llvm ${llvm}/lib/libclang-cpp.so)
endif()
