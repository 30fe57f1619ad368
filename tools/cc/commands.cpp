#include "tools/cc/commands.h"

#include "common/support/files.h"
#include "common/support/text.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

using namespace llvm;

namespace davit {
namespace {

/// With the program's full path, and a response file if the system would refuse so long a command.
Result<Arguments> ready_to_run(Arguments command) {
  const ErrorOr<std::string> program = sys::findProgramByName(command[0]);
  if (!program)
    return failure("cannot run %s; install it and put it on PATH", command[0].c_str());
  command[0] = *program;
  if (sys::commandLineFitsWithinSystemLimits(command[0], to_vector_of<StringRef>(command)))
    return command;
  return Arguments{command[0],
                   "@" + DAVIT_UNWRAP(memory_file(quoted(std::span(command).subspan(1))))};
}

Result<int> execute(const Arguments &given, std::optional<ArrayRef<StringRef>> environment,
                    ArrayRef<std::optional<StringRef>> redirections) {
  const Arguments command = DAVIT_UNWRAP(ready_to_run(given));
  std::string problem;
  const int status = sys::ExecuteAndWait(command[0], to_vector_of<StringRef>(command), environment,
                                         redirections, 0, 0, &problem);
  if (status < 0)
    return failure("%s: %s", command[0].c_str(), problem.c_str());
  return status;
}

} // namespace

bool matches(std::string_view text, Patterns patterns) {
  return std::ranges::any_of(patterns, [&](StringRef pattern) {
    return pattern.consume_back("*") ? text.starts_with(pattern) : StringRef(text) == pattern;
  });
}

Result<Arguments> expand_response_files(std::span<char *> given) {
  SmallVector<const char *> arguments(given.begin(), given.end());
  BumpPtrAllocator memory;
  cl::ExpansionContext context(memory, is_contained(given, StringRef("--rsp-quoting=windows"))
                                           ? cl::TokenizeWindowsCommandLine
                                           : cl::TokenizeGNUCommandLine);
  if (Error error = context.expandResponseFiles(arguments))
    return failure("%s", toString(std::move(error)).c_str());
  Arguments result;
  for (const StringRef argument : arguments) {
    // All that is left of a backslash at the end of a line is the line's end.
    const StringRef rest = argument.ltrim("\r\n");
    if (argument.empty() || !rest.empty())
      result.emplace_back(rest);
  }
  std::erase(result, "--rsp-quoting=windows");
  return result;
}

std::string quoted(std::span<const std::string> arguments) {
  std::string text;
  raw_string_ostream stream(text);
  for (const std::string &argument : arguments)
    sys::printArg(stream << ' ', argument, /*Quote=*/true);
  return text;
}

Result<std::string> memory_file(std::string_view contents) {
  const int file = memfd_create("davit", 0);
  if (file < 0 || !write_all(file, contents))
    return failure("cannot make a file in memory: %s", std::strerror(errno));
  return formatted("/proc/self/fd/%d", file);
}

Result<std::string> contents_of(const std::string &path) {
  const auto file = MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return failure("cannot read %s: %s", path.c_str(), file.getError().message().c_str());
  return (*file)->getBuffer().str();
}

Result<Outcome> run_quietly(const Arguments &command, Arguments settings) {
  settings.emplace_back("LC_ALL=C");
  auto environment = to_vector_of<StringRef>(settings);
  const auto name_of = [](StringRef setting) { return setting.split('=').first; };
  for (char **variable = environ; *variable; ++variable)
    if (!is_contained(map_range(settings, name_of), name_of(*variable)))
      environment.push_back(*variable);
  const std::string output = DAVIT_UNWRAP(memory_file(""));
  const std::string errors = DAVIT_UNWRAP(memory_file(""));
  Outcome outcome;
  Result<int> exit_status = execute(command, environment, {StringRef(), output, errors});
  outcome.output = DAVIT_UNWRAP(contents_of(output));
  outcome.errors = DAVIT_UNWRAP(contents_of(errors));
  // A program that aborts has often said why.
  if (!exit_status.ok())
    return failure("%s\n%s", exit_status.status().text().c_str(), outcome.errors.c_str());
  outcome.exit_status = *exit_status;
  return outcome;
}

Result<int> run_command(const Arguments &command) { return execute(command, std::nullopt, {}); }

Status become(const Arguments &command) {
  Arguments ready = DAVIT_UNWRAP(ready_to_run(command));
  std::vector<char *> argv;
  for (std::string &argument : ready)
    argv.push_back(argument.data());
  argv.push_back(nullptr);
  execv(argv[0], argv.data());
  return failure("cannot run %s: %s", argv[0], std::strerror(errno));
}

} // namespace davit
