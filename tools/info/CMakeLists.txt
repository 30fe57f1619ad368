add_executable(davit-info binary.cpp main.cpp process_edits.cpp report.cpp survey.cpp
  self_test/child.cpp self_test/journal.cpp self_test/machine.cpp self_test/self_test.cpp)
davit_code(davit-info)
target_link_libraries(davit-info PRIVATE davit_common)
target_compile_definitions(davit-info PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")
davit_portable(davit-info)
target_link_options(davit-info PRIVATE LINKER:--exclude-libs,ALL)
