message(STATUS "Plugin host: needs no driver")
davit_add_plugin(host call.cpp devices.cpp memory.cpp module.cpp plugin.cpp queue.cpp)
