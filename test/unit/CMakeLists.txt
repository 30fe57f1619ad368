# One program for all unit tests, because linking GoogleTest costs more than running them.
find_package(GTest REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(davit-unit-tests ${sources})
davit_code(davit-unit-tests)
target_link_libraries(davit-unit-tests PRIVATE $<TARGET_NAME_IF_EXISTS:davit_core> davit_common
  davit_amdgpu_offline GTest::gtest_main)
# Test bodies gain nothing from optimisation, and GoogleTest's macros make it slow.
target_compile_options(davit-unit-tests PRIVATE -O0)
set_target_properties(davit-unit-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
