find_program(DAVIT_LLVM_CONFIG llvm-config-22)
if(DAVIT_LLVM_CONFIG)
  execute_process(COMMAND ${DAVIT_LLVM_CONFIG} --prefix OUTPUT_VARIABLE llvm
    OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT EXISTS ${llvm}/include/llvm/IR/Module.h)
  message(STATUS "Not building davit-link: it needs LLVM 22's headers (llvm-22-dev)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_executable(davit-link ${sources})
davit_code(davit-link)
target_include_directories(davit-link SYSTEM PRIVATE ${llvm}/include)
target_compile_definitions(davit-link PRIVATE DAVIT_LLVM_TOOLS="${llvm}/bin")
# Nearly all of its time is spent inside libLLVM, so more optimisation would only slow the build.
target_compile_options(davit-link PRIVATE -O1 -fno-exceptions)
target_precompile_headers(davit-link PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h>
  <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PatternMatch.h>
  <llvm/Target/TargetMachine.h> <llvm/Transforms/Utils/BasicBlockUtils.h>
  <llvm/Transforms/Utils/Cloning.h> <llvm/Transforms/Utils/Local.h>)
target_link_libraries(davit-link PRIVATE davit_common ${llvm}/lib/libLLVM.so)
set(folder ${PROJECT_BINARY_DIR}/lib/davit)
set_target_properties(davit-link PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder}
  INSTALL_RPATH ${llvm}/lib)

# The names by which Clang runs each target's device linker.
file(MAKE_DIRECTORY ${folder}/linkers)
foreach(name spirv-link clang-nvlink-wrapper ld.lld)
  file(CREATE_LINK ../davit-link ${folder}/linkers/${name} SYMBOLIC)
endforeach()
