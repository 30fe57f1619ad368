#include "tools/link/targets/nvptx/ptxas.h"

#include "common/support/settings.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit {
namespace {

/// The same places as for libdevice, and then the PATH.
ErrorOr<std::string> find_ptxas(const Target &target) {
  const std::string root = settings::kCudaPath.text();
  const std::string chosen = root + "/bin";
  const StringRef folders[] = {chosen, target.library_folder, "/usr/local/cuda/bin"};
  const ErrorOr<std::string> found =
      sys::findProgramByName("ptxas", ArrayRef(folders).drop_front(root.empty()));
  return found ? found : sys::findProgramByName("ptxas");
}

struct Usage {
  unsigned registers = 0;
  unsigned spilled_bytes = 0;
};

struct Assembly {
  std::string cubin;
  StringMap<Usage> kernels;
};

StringMap<Usage> read_usage(StringRef log) {
  static const Regex kKernel("Function properties for ([^\n]+)\n[^\n]* ([0-9]+) bytes spill "
                             "stores[^\n]*\n[^\n]*Used ([0-9]+) registers");
  StringMap<Usage> kernels;
  for (SmallVector<StringRef, 4> parts; kKernel.match(log, &parts);
       log = log.substr(parts[0].end() - log.begin())) {
    to_integer(parts[2], kernels[parts[1]].spilled_bytes);
    to_integer(parts[3], kernels[parts[1]].registers);
  }
  return kernels;
}

Assembly run_ptxas(StringRef ptxas, StringRef ptx, const Target &target) {
  std::array<SmallString<128>, 3> paths;
  std::array<FileRemover, 3> removers;
  for (auto [path, remover] : zip(paths, removers)) {
    if (sys::fs::createTemporaryFile("davit", "ptx", path))
      return {};
    remover.setFile(path);
  }
  const auto &[input, output, log] = paths;
  std::error_code error;
  raw_fd_ostream(input, error) << ptx;
  const std::optional<StringRef> streams[] = {"", log, log};
  SmallVector<StringRef> command = {ptxas, "-v", "-arch", target.processor, input, "-o", output};
  if (ptx.contains("\t.loc\t"))
    command.push_back("-lineinfo");
  if (error || sys::ExecuteAndWait(ptxas, command, std::nullopt, streams) != 0)
    return {};
  const auto cubin = MemoryBuffer::getFile(output);
  const auto said = MemoryBuffer::getFile(log);
  return cubin && said ? Assembly{(*cubin)->getBuffer().str(), read_usage((*said)->getBuffer())}
                       : Assembly();
}

/// With at most so many registers a thread, each scheduler holds four warps and not three, or three
/// and not two. Gives 0 unless the kernel is only just over.
unsigned limit_within_reach(unsigned registers) {
  constexpr unsigned kReach = 12;
  for (const unsigned limit : {128U, 168U})
    if (registers > limit && registers <= limit + kReach)
      return limit;
  return 0;
}

/// False if the kernel has a bound already.
bool limit_registers(std::string &ptx, StringRef kernel, unsigned limit) {
  const size_t end = ptx.find(")\n", ptx.find((".entry " + kernel + "(").str()));
  if (end == std::string::npos || ptx[end + 2] != '{')
    return false;
  ptx.insert(end + 2, ".maxnreg " + std::to_string(limit) + "\n");
  return true;
}

} // namespace

std::string assemble_ptx(StringRef code, const Target &target) {
  const ErrorOr<std::string> ptxas = find_ptxas(target);
  if (!ptxas)
    return {};
  const Assembly first = run_ptxas(*ptxas, code, target);
  std::string limited(code);
  bool is_limited = false;
  for (const auto &[kernel, usage] : first.kernels)
    if (const unsigned limit = limit_within_reach(usage.registers))
      is_limited |= limit_registers(limited, kernel, limit);
  if (!is_limited)
    return first.cubin;

  // A few spills stay in the cache, and cost less than the missing warp.
  constexpr unsigned kHarmlessSpill = 64;
  const Assembly second = run_ptxas(*ptxas, limited, target);
  const bool is_better = !second.cubin.empty() && all_of(second.kernels, [&](const auto &kernel) {
    return kernel.second.spilled_bytes <=
           first.kernels.lookup(kernel.first()).spilled_bytes + kHarmlessSpill;
  });
  return (is_better ? second : first).cubin;
}

} // namespace davit
