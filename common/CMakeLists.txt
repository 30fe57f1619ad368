# An archive, so that each library and tool takes only the parts that it uses.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(davit_common STATIC ${sources})
target_include_directories(davit_common PUBLIC ${PROJECT_SOURCE_DIR} include)
davit_runtime_code(davit_common)
