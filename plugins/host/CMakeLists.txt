davit_add_plugin(host devices.cpp memory.cpp module.cpp plugin.cpp queue.cpp)
