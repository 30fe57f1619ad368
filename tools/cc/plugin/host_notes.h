// Tables that the host's compilation of a file leaves in its bitcode, for those of its devices.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <map>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace davit::cc {

using HostNotes = std::map<std::string, std::string>;

void write_host_notes(llvm::Module &module, llvm::StringRef table, const HostNotes &notes);
HostNotes read_host_notes(llvm::StringRef path, llvm::StringRef table);

} // namespace davit::cc
