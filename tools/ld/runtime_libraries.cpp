#include "tools/ld/runtime_libraries.h"

#include "common/llvm/installation.h"

#include <filesystem>

namespace davit::ld {
namespace {

namespace fs = std::filesystem;

std::string file_name(const std::string &argument) {
  return argument.starts_with("-") ? argument : fs::path(argument).filename().string();
}

/// Libomp also has the entry points of GCC's and Intel's runtimes. Two runtimes in one process
/// would each answer some of its calls. The device's libraries are built into davit-link.
bool is_replaced(const std::string &argument) {
  return matches(file_name(argument),
                 {"-lomp", "-lomp5", "-lgomp", "-liomp5", "libgomp.so*", "libgomp.a", "libiomp5.so",
                  "-lomptarget", "-lomptarget.devicertl", "-lomptarget-nvptx", "-lompdevice",
                  "-lcgpu*", "-lmgpu*"});
}

bool is_end_of_link(const std::string &argument) {
  return matches(file_name(argument), {"crtend.o", "crtendS.o", "clang_rt.crtend*"});
}

/// Libraries that are asked for in any state that the user's options leave.
Arguments shared_libraries(const char *need, const Arguments &names) {
  Arguments options = {"--push-state", "-Bdynamic", "--no-whole-archive", need};
  append(options, names);
  append(options, {"--pop-state"});
  return options;
}

} // namespace

bool names_offload_runtime(const LinkCommand &command) { return command.has({"-lomptarget"}); }

Arguments with_runtime_libraries(const LinkCommand &command) {
  const std::string libraries = fs::path(command.home).parent_path();
  const Arguments &given = command.arguments;
  const auto end = std::ranges::find_if(given, is_end_of_link);
  const auto place = std::find_if(given.begin(), end, [](const std::string &argument) {
    return is_replaced(argument) || argument == "-lc";
  });

  Arguments result = {"-L" + libraries};
  const auto keep = [&](auto first, auto last) {
    std::remove_copy_if(first, last, std::back_inserter(result), is_replaced);
  };
  keep(given.begin(), place);
  append(result, shared_libraries("--no-as-needed", {"-lomp", "-lomptarget"}));
  keep(place, end);
  // Clang's host code calls libatomic for a reduction or an atomic update of more than eight bytes.
  // Clang's omp.h and an older libomp disagree on the default memory space.
  append(result, shared_libraries("--as-needed", {"-latomic", command.home + "/devicertl-host.a"}));
  append(result, {"--wrap=omp_init_allocator", "-rpath", libraries,
                  std::string("-L") + llvm_installation::kLibompFolder});
  if (*llvm_installation::kLibompRpath)
    append(result, {"-rpath", llvm_installation::kLibompRpath});
  keep(end, given.end());
  return result;
}

} // namespace davit::ld
