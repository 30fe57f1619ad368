# An archive, so that each library and tool takes only the parts that it uses.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(davit_common STATIC ${sources})
target_include_directories(davit_common PUBLIC ${PROJECT_SOURCE_DIR} include)
find_package(nlohmann_json 3.11 REQUIRED)
target_link_libraries(davit_common PUBLIC nlohmann_json::nlohmann_json)
davit_runtime_code(davit_common)
