add_executable(davit-cc main.cpp)
davit_code(davit-cc)
target_link_libraries(davit-cc PRIVATE davit_common)
target_compile_definitions(davit-cc PRIVATE DAVIT_VERSION="${PROJECT_VERSION}")

# The name that it is called by selects the language.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK davit-cc ${PROJECT_BINARY_DIR}/bin/davit-c++ SYMBOLIC)

file(GLOB configs CONFIGURE_DEPENDS config/*.cfg)
foreach(config IN LISTS configs)
  cmake_path(GET config FILENAME name)
  configure_file(${config} ${PROJECT_BINARY_DIR}/lib/davit/${name} COPYONLY)
endforeach()
