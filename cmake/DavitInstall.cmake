# Installation and packages. The build tree's bin/ and lib/ are mirrored under PREFIX/lib/davit/,
# where their relative paths still hold, and where neither LLVM's libomptarget is overwritten nor
# the dynamic loader finds ours for programs that did not ask for it.
set(home lib/davit)

foreach(folder IN LISTS product_folders)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "EXECUTABLE")
      get_target_property(place ${target} RUNTIME_OUTPUT_DIRECTORY)
    elseif(type MATCHES "SHARED|MODULE")
      get_target_property(place ${target} LIBRARY_OUTPUT_DIRECTORY)
    else()
      continue()
    endif()
    cmake_path(RELATIVE_PATH place BASE_DIRECTORY ${PROJECT_BINARY_DIR})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION ${home}/${place})
  endforeach()
endforeach()

# Config files, headers, bitcode and symbolic links.
install(DIRECTORY ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib DESTINATION ${home}
  USE_SOURCE_PERMISSIONS
  FILES_MATCHING REGEX "\\.(cfg|bc|a|nextgen\\.so)$|/linkers/|/davit/include/|/davit-c\\+\\+$"
  REGEX "/davit/(front-end|open-mpi)/"
  REGEX "/libomptarget\\.so(\\.(19|20|21|23)\\.1)?$" PATTERN pkgconfig EXCLUDE)

# davit-cc gave the self-test's programs the path of the build tree's runtime.
if(TARGET davit-self-test)
  get_target_property(programs davit-self-test PROGRAMS)
  set(place ${home}/lib/davit/self-test)
  install(PROGRAMS ${programs} DESTINATION ${place})
  set(rpath $ORIGIN/../.. ${DAVIT_LIBOMP_RPATH})
  list(JOIN rpath : rpath)
  foreach(program IN LISTS programs)
    cmake_path(GET program FILENAME name)
    install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${place}/${name}\"
      NEW_RPATH [[${rpath}]])")
  endforeach()
endif()

set(commands davit-cc davit-c++ davit-info davit-run)
if(TARGET davit-fc)
  list(APPEND commands davit-fc)
endif()
if(TARGET davit-conformance)
  install(TARGETS davit-conformance DESTINATION ${home}/bin)
  list(APPEND commands davit-conformance)
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
foreach(command IN LISTS commands)
  file(CREATE_LINK ../${home}/bin/${command} ${PROJECT_BINARY_DIR}/package/${command} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/package/${command} DESTINATION bin)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(package/DavitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/DavitConfig.cmake.in package/DavitConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/DavitConfig.cmake cmake/DavitOffload.cmake
  ${PROJECT_BINARY_DIR}/package/DavitConfigVersion.cmake DESTINATION lib/cmake/Davit)
set(pc_fortran "")
set(module_fortran "")
if(TARGET davit-fc)
  set(pc_fortran "fc=\${home}/bin/davit-fc\n")
  set(module_fortran "\n  puts stderr \"For Fortran, davit-fc takes the same options.\"")
endif()
set(home_from_pc ../..)
configure_file(cmake/davit.pc.in lib/pkgconfig/davit.pc @ONLY)
set(home_from_pc ../davit)
configure_file(cmake/davit.pc.in package/davit.pc.installed @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/davit.pc.installed DESTINATION lib/pkgconfig
  RENAME davit.pc)
configure_file(packaging/modulefile.in package/modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/modulefile DESTINATION share/modulefiles/davit
  RENAME ${PROJECT_VERSION})
install(DIRECTORY common/include/davit DESTINATION include)
install(DIRECTORY docs examples DESTINATION share/doc/davit PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE README.md CHANGELOG.md CONTRIBUTING.md DESTINATION share/doc/davit OPTIONAL)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME davit)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenMP offload runtime for stock Clang ${DAVIT_LLVM_VERSION}")
set(CPACK_PACKAGE_DESCRIPTION "Runs OpenMP target regions on AMD, Intel and NVIDIA GPUs, on OpenCL
devices that take SPIR-V, and on the host.")
set(CPACK_PACKAGE_CONTACT "The Davit project" CACHE STRING "The packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
string(REPLACE N ${DAVIT_LLVM_VERSION} CPACK_DEBIAN_PACKAGE_DEPENDS
  "clang-N, clang-tools-N, lld-N, llvm-N, libllvmN, libomp-N-dev")
# Plugins open their drivers at run time, and do without those that are absent.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ocl-icd-libopencl1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libhsa-runtime64-1, libze1")
if(TARGET davit-fc)
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS ", flang-22")
endif()
include(CPack)
