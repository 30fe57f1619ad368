include(${PROJECT_SOURCE_DIR}/cmake/DavitLLVM.cmake)
find_path(DAVIT_SPIRV_HEADERS spirv/unified1/spirv.hpp)
if(NOT TARGET davit_llvm OR NOT DAVIT_SPIRV_HEADERS)
  message(STATUS "Not building davit-link: it needs LLVM's headers and libLLVM, and spirv-headers")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT DAVIT_FLANG)
  list(FILTER sources EXCLUDE REGEX "/link/(flang/[^/]*|driver/fortran\\.cpp)$")
endif()
add_executable(davit-link ${sources})
if(DAVIT_FLANG)
  set_property(SOURCE driver/main.cpp PROPERTY COMPILE_OPTIONS -DDAVIT_HAS_FLANG)
endif()
davit_code(davit-link)
target_include_directories(davit-link SYSTEM PRIVATE ${DAVIT_SPIRV_HEADERS})
target_precompile_headers(davit-link PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h>
  <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PatternMatch.h>
  <llvm/Target/TargetMachine.h> <llvm/Transforms/Utils/BasicBlockUtils.h>
  <llvm/Transforms/Utils/Cloning.h> <llvm/Transforms/Utils/Local.h>)
target_link_libraries(davit-link PRIVATE davit_common davit_llvm)
set_target_properties(davit-link PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/davit)
