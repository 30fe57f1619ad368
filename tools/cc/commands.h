// Reading command lines and running other programs, for davit-cc and davit-ld.
#pragma once

#include "common/support/status.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

namespace davit {

using Arguments = std::vector<std::string>;

inline bool contains(const Arguments &list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

inline void add_once(Arguments &list, std::string item) {
  if (!contains(list, item))
    list.push_back(std::move(item));
}

inline void append(Arguments &list, const Arguments &more) {
  list.insert(list.end(), more.begin(), more.end());
}

using Patterns = std::initializer_list<std::string_view>;

/// A pattern that ends in `*` stands for all that starts with the rest of it.
bool matches(std::string_view text, Patterns patterns);

/// With the contents of each `@file` in its place, read as Clang reads them.
Result<Arguments> expand_response_files(std::span<char *> given);

/// As a shell or a response file takes them.
std::string quoted(std::span<const std::string> arguments);

/// The path of a file that this process and its children can open, and that goes when they end.
Result<std::string> memory_file(std::string_view contents);

Result<std::string> contents_of(const std::string &path);

struct Outcome {
  int exit_status = 0;
  std::string output;
  std::string errors;
};

/// Runs a command without input and in the C locale, and keeps what it prints. `settings` are
/// `NAME=value`, for its environment.
Result<Outcome> run_quietly(const Arguments &command, Arguments settings = {});

/// Gives the command's exit status.
Result<int> run_command(const Arguments &command);

/// Returns only if the command cannot be started.
Status become(const Arguments &command);

} // namespace davit
