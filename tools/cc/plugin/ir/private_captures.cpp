// Tells a device's code which captures are firstprivate aggregates, as lambdas are by default.
// To a kernel they are pointers like any other; only the host's map types say.
#include "common/abi/private_marks.h"
#include "common/llvm/differences.h"
#include "tools/cc/plugin/host_notes.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/Frontend/OpenMP/OMPConstants.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

constexpr StringRef kNotes = "davit.private_captures";
/// Of __tgt_target_kernel.
constexpr unsigned kRegionArgument = 4;
constexpr unsigned kListsArgument = 5;

const ConstantDataArray *map_types_of(const CallBase &launch) {
  for (const User *member : launch.getArgOperand(kListsArgument)->users())
    for (const User *user : member->users())
      if (const auto *store = dyn_cast<StoreInst>(user))
        if (const auto *list = dyn_cast<GlobalVariable>(store->getValueOperand());
            list && list->isConstant() && list->getName().starts_with(".offload_maptypes"))
          return dyn_cast<ConstantDataArray>(list->getInitializer());
  return nullptr;
}

std::string marks_for(const ConstantDataArray &types) {
  using enum omp::OpenMPOffloadMappingFlags;
  std::string marks;
  const uint64_t count = types.getNumElements() - kOwnClang.passes_launch_environment_last();
  for (uint64_t i = 0; i < count; ++i) {
    const auto type = static_cast<omp::OpenMPOffloadMappingFlags>(types.getElementAsInteger(i));
    if ((type & OMP_MAP_TARGET_PARAM) != OMP_MAP_NONE)
      marks += (type & (OMP_MAP_PRIVATE | OMP_MAP_LITERAL | OMP_MAP_ATTACH)) == OMP_MAP_PRIVATE
                   ? kPrivateCapture
                   : kOtherCapture;
  }
  return marks;
}

} // namespace

void note_private_captures(Module &module) {
  const Function *entry = module.getFunction("__tgt_target_kernel");
  if (!entry)
    return;
  HostNotes notes;
  for (const User *user : entry->users()) {
    const auto *launch = dyn_cast<CallBase>(user);
    if (!launch || launch->arg_size() <= kListsArgument)
      continue;
    StringRef kernel = launch->getArgOperand(kRegionArgument)->getName();
    const ConstantDataArray *types = map_types_of(*launch);
    if (types && kernel.consume_front(".") && kernel.consume_back(".region_id"))
      if (std::string marks = marks_for(*types); is_contained(marks, kPrivateCapture))
        notes[kernel.str()] = std::move(marks);
  }
  write_host_notes(module, kNotes, notes);
}

void mark_private_captures(Module &module, StringRef host_bitcode) {
  for (const auto &[name, marks] : read_host_notes(host_bitcode, kNotes))
    // One parameter is Clang's launch environment.
    if (Function *kernel = module.getFunction(name);
        kernel && kernel->arg_size() == marks.size() + 1)
      kernel->addFnAttr(kPrivateCapturesAttribute, marks);
}

} // namespace davit::cc
