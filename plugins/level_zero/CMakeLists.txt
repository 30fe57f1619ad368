find_path(LEVEL_ZERO_INCLUDE_DIR level_zero/ze_api.h PATHS ${DAVIT_DEPS}/gpu/include)
if(NOT LEVEL_ZERO_INCLUDE_DIR)
  message(STATUS "Plugin level_zero: skipped, no level_zero/ze_api.h (Debian: libze-dev)")
  return()
endif()
message(STATUS "Plugin level_zero: headers in ${LEVEL_ZERO_INCLUDE_DIR}")

davit_add_plugin(level_zero
  api.cpp devices.cpp event.cpp memory.cpp module.cpp plugin.cpp queue.cpp)
davit_borrow_headers(${LEVEL_ZERO_INCLUDE_DIR} level_zero)
