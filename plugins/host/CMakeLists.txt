message(STATUS "Plugin host: needs no driver")
davit_add_plugin(host call.cpp devices.cpp image_file.cpp libomp.cpp memory.cpp module.cpp
  own_threads.cpp plugin.cpp queue.cpp)
