# An archive, so that each library and tool takes only the parts that it uses.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(davit_common STATIC ${sources})
target_include_directories(davit_common PUBLIC ${PROJECT_SOURCE_DIR} include)
find_path(DAVIT_JSON nlohmann/json.hpp REQUIRED)
davit_borrow_headers(${DAVIT_JSON} nlohmann)
find_path(DAVIT_XXHASH xxhash.h REQUIRED)
davit_borrow_headers(${DAVIT_XXHASH} xxhash.h)
foreach(path DAVIT_CLANG DAVIT_CLANGXX DAVIT_FLANG DAVIT_LLD DAVIT_LIBOMP_FOLDER
    DAVIT_LIBOMP_RPATH)
  set_property(SOURCE llvm/installation.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    ${path}="${${path}}")
endforeach()
davit_runtime_code(davit_common)
