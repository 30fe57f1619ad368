find_path(DAVIT_ABSEIL absl/container/btree_map.h REQUIRED)

# All but the exported functions and their state, so that unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB entry_points CONFIGURE_DEPENDS api/*.cpp)
list(REMOVE_ITEM sources ${entry_points})
add_library(davit_core OBJECT ${sources})
davit_runtime_code(davit_core)

# Only Abseil's header-only containers are used, so none of its libraries is linked.
davit_borrow_headers(${DAVIT_ABSEIL} absl)
# They include <iostream> without using it. Its initialiser would link and start all of libstdc++'s
# locales, which are a third of this library.
target_compile_definitions(davit_core PRIVATE _GLIBCXX_IOSTREAM)
find_path(DAVIT_OMPT omp-tools.h HINTS ${DAVIT_CLANG_RESOURCES}/include ${DAVIT_LLVM_INCLUDE}
  REQUIRED)
davit_borrow_headers(${DAVIT_OMPT} omp-tools.h)
target_link_libraries(davit_core PUBLIC davit_common ${DAVIT_LIBOMP})
if(DAVIT_SANITIZE MATCHES address)
  # Under AddressSanitizer the containers check their iterators, and log through this.
  target_link_libraries(davit_core PUBLIC absl_raw_logging_internal)
endif()

add_library(omptarget SHARED ${entry_points})
target_link_libraries(omptarget PRIVATE davit_core)
target_compile_definitions(omptarget PRIVATE _GLIBCXX_IOSTREAM)
davit_runtime_library(omptarget ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A construct passes through a dozen files, and inlining across them saves about 6% of its time.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT DAVIT_SANITIZE
    AND CMAKE_CXX_COMPILER_VERSION MATCHES "^${DAVIT_LLVM_VERSION}\\.")
  target_compile_options(davit_core PRIVATE -flto=thin -ffat-lto-objects)
  target_compile_options(omptarget PRIVATE -flto=thin)
  target_link_options(omptarget PRIVATE -flto=thin -ffat-lto-objects --ld-path=${DAVIT_LLD}
    LINKER:--thinlto-cache-dir=${CMAKE_CURRENT_BINARY_DIR}/lto-cache)
endif()
# Clang names the runtime after its own version.
set_target_properties(omptarget PROPERTIES SOVERSION 22.1 SKIP_BUILD_RPATH ON)
foreach(version 19 20 21 23)
  add_custom_command(TARGET omptarget POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    $<TARGET_FILE_NAME:omptarget> $<TARGET_FILE_DIR:omptarget>/libomptarget.so.${version}.1)
endforeach()
