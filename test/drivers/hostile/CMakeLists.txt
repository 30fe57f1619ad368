# Not built as run-time code: like a vendor's driver, it has statics with destructors.
add_library(davit-plugin-hostile MODULE driver_calls.cpp pins.cpp plugin.cpp referee.cpp)
davit_code(davit-plugin-hostile)
# One forwarder stands in for functions of every type.
target_compile_options(davit-plugin-hostile PRIVATE -fno-sanitize=function)
target_link_libraries(davit-plugin-hostile PRIVATE davit_common)
davit_portable(davit-plugin-hostile)
target_link_options(davit-plugin-hostile PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-fini=hostile_fini)
set_target_properties(davit-plugin-hostile PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Plugins that the runtime must refuse.
foreach(flaw newer incomplete)
  add_library(davit-plugin-${flaw} MODULE flawed_plugin.cpp)
  davit_code(davit-plugin-${flaw})
  davit_portable(davit-plugin-${flaw})
  target_include_directories(davit-plugin-${flaw} PRIVATE ${PROJECT_SOURCE_DIR}/common/include)
  set_target_properties(davit-plugin-${flaw} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/flawed)
  add_dependencies(davit-plugin-hostile davit-plugin-${flaw})
endforeach()
target_compile_definitions(davit-plugin-newer PRIVATE VERSIONS_AHEAD=1)
target_compile_definitions(davit-plugin-incomplete PRIVATE VERSIONS_AHEAD=0)
