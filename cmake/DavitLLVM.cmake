# Defines the target davit_llvm, for LLVM's headers and shared library, where they are installed.
# LLVM's own CMake package would also demand every one of its tools and static libraries.
include_guard(GLOBAL)
if(EXISTS ${DAVIT_LLVM_INCLUDE}/llvm/IR/Module.h AND EXISTS ${DAVIT_LLVM_LIB}/libLLVM.so)
  add_library(davit_llvm INTERFACE)
  target_include_directories(davit_llvm SYSTEM INTERFACE ${DAVIT_LLVM_INCLUDE})
  target_compile_options(davit_llvm INTERFACE -fno-exceptions)
  execute_process(COMMAND ${DAVIT_LLVM_CONFIG} --has-rtti OUTPUT_VARIABLE has_rtti)
  if(has_rtti MATCHES NO)
    target_compile_options(davit_llvm INTERFACE -fno-rtti)
  endif()
  # Nearly all the time is spent inside libLLVM, so more optimisation would only slow the build.
  # With sanitizers, so would any.
  if(NOT DAVIT_SANITIZE)
    target_compile_options(davit_llvm INTERFACE $<$<NOT:$<CONFIG:Debug,None>>:-O1>)
  endif()
  target_link_options(davit_llvm INTERFACE LINKER:-rpath,${DAVIT_LLVM_LIB})
  target_link_libraries(davit_llvm INTERFACE ${DAVIT_LLVM_LIB}/libLLVM.so)

  # Only its support library, for a program that must start faster than libLLVM loads.
  add_library(davit_llvm_support INTERFACE)
  target_include_directories(davit_llvm_support SYSTEM INTERFACE ${DAVIT_LLVM_INCLUDE})
  if(EXISTS ${DAVIT_LLVM_LIB}/libLLVMSupport.a)
    target_link_libraries(davit_llvm_support INTERFACE ${DAVIT_LLVM_LIB}/libLLVMSupport.a
      ${DAVIT_LLVM_LIB}/libLLVMDemangle.a)
  else()
    target_link_libraries(davit_llvm_support INTERFACE davit_llvm)
  endif()
endif()

# Likewise davit_clang, for a plugin of Clang.
if(TARGET davit_llvm AND EXISTS ${DAVIT_LLVM_INCLUDE}/clang/AST/AST.h
    AND EXISTS ${DAVIT_LLVM_LIB}/libclang-cpp.so)
  add_library(davit_clang INTERFACE)
  target_link_libraries(davit_clang INTERFACE davit_llvm ${DAVIT_LLVM_LIB}/libclang-cpp.so)
endif()
