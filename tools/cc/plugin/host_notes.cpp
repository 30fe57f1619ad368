#include "tools/cc/plugin/host_notes.h"

#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace davit::cc {

void write_host_notes(Module &module, StringRef table, const HostNotes &notes) {
  LLVMContext &context = module.getContext();
  for (const auto &[key, value] : notes)
    module.getOrInsertNamedMetadata(table)->addOperand(
        MDNode::get(context, {MDString::get(context, key), MDString::get(context, value)}));
}

HostNotes read_host_notes(StringRef path, StringRef table) {
  HostNotes notes;
  LLVMContext context;
  SMDiagnostic error;
  const std::unique_ptr<Module> module = getLazyIRFileModule(path, error, context);
  if (const NamedMDNode *rows = module ? module->getNamedMetadata(table) : nullptr)
    for (const MDNode *row : rows->operands())
      notes.emplace(cast<MDString>(row->getOperand(0))->getString(),
                    cast<MDString>(row->getOperand(1))->getString());
  return notes;
}

} // namespace davit::cc
