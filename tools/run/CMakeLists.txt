add_executable(davit-run main.cpp)
davit_code(davit-run)
target_link_libraries(davit-run PRIVATE davit_common)
target_compile_definitions(davit-run PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")
