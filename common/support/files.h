// Reading and writing without stdio, whose locks another thread or the parent of a fork may hold.
#pragma once

#include <string>
#include <string_view>

namespace davit {

/// The first 16 KiB of a file, such as one of /proc or /sys. Empty if it cannot be read.
std::string read_small_file(const std::string &path);

/// False, with errno set, if not everything could be written.
bool write_all(int file, std::string_view bytes);

} // namespace davit
