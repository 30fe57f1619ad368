// The checks come after OpenMP's stages, so a checked kernel has the mode and the variables of an
// unchecked one:
//
//                              row = find(p);                       // once, where p is made
//   x = p[i];          =>      x = access(&p[i], "f.c:7", row) ? p[i] : 0;
//   barrier();                 count_barrier(); barrier();
#include "tools/link/sanitizer/checks.h"

#include "common/abi/openmp_abi.h"
#include "common/llvm/checked_accesses.h"
#include "tools/link/front_end/bitcode.h"
#include "tools/link/front_end/source_lines.h"
#include "tools/link/ir/optimise.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

using namespace sanitizer;

constexpr const char *kEntryPoints[] = {"start", "barrier", "synchronise", "alone",
                                        "find",  "access",  "variable"};

CallInst *call_check(IRBuilder<> &builder, StringRef name, ArrayRef<Value *> arguments = {}) {
  return call_runtime(builder, ("__davit_sanitizer_" + name).str(), arguments);
}

unsigned role_of(const Instruction &instruction) {
  const DebugLoc &place = instruction.getDebugLoc();
  if (!place || place.getLine() == 0)
    return kOtherCode;
  if (place.getCol() != kMerged)
    return place.getCol();
  return isa<LoadInst, StoreInst>(instruction) ? kOwnAccess : kOtherCode;
}

/// Where an access may go, as far as its base pointer tells.
enum class Place : uint8_t { Unchecked, Team, Launch, Anywhere };

Place place_of(Value *base) {
  if (isa<AllocaInst>(base))
    return Place::Unchecked;
  if (base->getType()->getPointerAddressSpace() == kGroupSpace)
    return Place::Team;
  if (const auto *variable = dyn_cast<GlobalVariable>(base))
    return variable->hasAttribute(kHostVisible) && !variable->isConstant() ? Place::Anywhere
                                                                           : Place::Unchecked;
  if (isa<IntToPtrInst>(base))
    if (auto *read = dyn_cast<CallInst>(cast<Instruction>(base)->getOperand(0));
        read && callee_name(read) == kLaunchValueFunction) {
      const auto which =
          static_cast<LaunchValue>(cast<ConstantInt>(read->getArgOperand(0))->getZExtValue());
      return which == LaunchValue::TargetVariables ? Place::Launch
             : which == LaunchValue::GroupMemory   ? Place::Team
                                                   : Place::Unchecked;
    }
  return is_contained({kFlatSpace, kGlobalSpace}, base->getType()->getPointerAddressSpace())
             ? Place::Anywhere
             : Place::Unchecked;
}

class Checks {
public:
  explicit Checks(Module &module) : module_(module) {}

  void add_to(Function &function) {
    std::vector<std::pair<MemoryAccess, Value *>> accesses;
    SmallPtrSet<Value *, 8> written;
    for (Instruction *instruction : all_of_kind(function)) {
      follow_clock(*instruction);
      for (const MemoryAccess &access : accesses_of(*instruction)) {
        Value *base = base_of(access.pointer);
        if (place_of(base) == Place::Unchecked)
          continue;
        accesses.emplace_back(access, base);
        if (access.bits & kWrites)
          written.insert(base);
      }
    }
    // All checks are in place before a load gives way to a phi.
    DenseMap<Value *, Value *> rows;
    SmallVector<std::pair<Value *, Instruction *>> conditions;
    for (auto &[access, base] : accesses) {
      access.bits |= written.contains(base) ? kBaseIsWritten : 0;
      // Unrolling makes constants of values that were not written as such.
      const unsigned role = role_of(*access.instruction);
      access.bits &= role == kConstantStore ? ~0U : ~kStoresConstant;
      access.bits |=
          role == kOwnAccess || role == kConstantStore ? kIsOwn : kCannotRace | kOnlyCopies;
      access.bits |= conditions.size() << kOrdinalShift;
      if (Value *is_allowed = check(access, base, rows[base]))
        conditions.emplace_back(is_allowed, access.instruction);
    }
    for (const auto &[is_allowed, instruction] : conditions)
      access_only_if(is_allowed, instruction);
  }

private:
  static void follow_clock(Instruction &instruction) {
    IRBuilder<> builder(&instruction);
    const unsigned role = role_of(instruction);
    if (callee_name(&instruction) == kBarrier)
      call_check(builder, "barrier");
    else if (role == kOwnAccess ? may_synchronise(instruction)
                                : role == kSynchronisation &&
                                      (instruction.isAtomic() || isa<CallInst>(instruction)))
      call_check(builder, "synchronise");
  }

  /// Gives whether to make the access, or null if it always is made.
  Value *check(const MemoryAccess &access, Value *base, Value *&row) {
    IRBuilder<> builder(access.instruction);
    const Place place = place_of(base);
    if (place != Place::Anywhere && access.bits & kCannotRace)
      return nullptr;
    Value *address = bits_of(builder, access.pointer);
    Value *bytes = builder.CreateZExtOrTrunc(access.bytes, builder.getInt64Ty());
    Value *site = bits_of(
        builder,
        text(device_site_text(*access.instruction,
                              place == Place::Anywhere ? "" : variable_at(*access.instruction))));
    Value *bits = builder.getInt32(access.bits);
    if (place != Place::Anywhere) {
      call_check(builder, "variable",
                 {address, bytes, site, bits, builder.getInt32(place == Place::Team)});
      return nullptr;
    }
    if (!row) {
      auto *made = dyn_cast<Instruction>(base);
      Function &function = *access.instruction->getFunction();
      IRBuilder<> early(&*(made ? *made->getInsertionPointAfterDef() : after_variables(function)));
      row = call_check(early, "find", bits_of(early, base));
    }
    return call_check(builder, "access", {address, bytes, site, bits, row, bits_of(builder, base)});
  }

  static Value *bits_of(IRBuilder<> &builder, Value *pointer) {
    return builder.CreatePtrToInt(pointer, builder.getInt64Ty());
  }

  Constant *text(const std::string &site) {
    Constant *&known = texts_[site];
    if (!known)
      known = device_site(module_, site, kGlobalSpace);
    return known;
  }

  Module &module_;
  StringMap<Constant *> texts_;
};

Status link_checks(Module &module, const Target &target) {
  // Linking takes what is declared, whatever its type.
  for (const StringRef name : kEntryPoints)
    if (const std::string whole = ("__davit_sanitizer_" + name).str(); !module.getFunction(whole))
      module.getOrInsertFunction(whole, Type::getVoidTy(module.getContext()));
  const std::string path = target.library_folder + "/sanitizer-" + target.family + ".bc";
  for (Function *function : DAVIT_UNWRAP(link_library(module, path, target, Take::WhatIsNeeded)))
    function->addFnAttr(kNeverWaits);
  // The table is constant during a launch, and the program's own code cannot reach the rest.
  Function *search = module.getFunction("__davit_sanitizer_search");
  search->setDoesNotAccessMemory();
  search->addFnAttr(Attribute::Speculatable);
  for (const char *name : {"__davit_sanitizer_examine", "__davit_sanitizer_compare"})
    module.getFunction(name)->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
  for (Function *function : defined_functions(module))
    if (function->hasFnAttribute(kNeverWaits) && function->getName().contains("sanitizer")) {
      function->setNotConvergent();
      for (Instruction &instruction : instructions(*function))
        instruction.setMetadata(kNoPoll, MDNode::get(module.getContext(), {}));
    }
  return {};
}

} // namespace

Status adapt_to_checks(Target &target) {
  target.group_memory_bytes -= kMaxTeamSize * sizeof(uint16_t) + sizeof(uint64_t);
  return target.switches.disable("cpu-variant,disjoint-arrays,single-pass");
}

void drop_heap_notes(Module &module) {
  for (CallInst *note : calls_to(module, kNoteHeap)) {
    SmallVector<WeakTrackingVH> arguments(note->args());
    note->eraseFromParent();
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(arguments);
  }
}

Status add_checks(Program &program) {
  Module &module = program.module;
  // Inlining shows which accesses go to the stack, and which pointers are arguments of the kernel.
  internalise(module);
  run_passes(
      module, program.target,
      "globaldce,always-inline,cgscc(inline,function(sroa<preserve-cfg>,early-cse,instsimplify,"
      "dce)),ipsccp,globaldce," +
          kRecoverPointerCasts);
  const std::vector<Function *> functions = defined_functions(module);
  DAVIT_TRY(link_checks(module, program.target));
  Checks checks(module);
  for (Function *function : functions) {
    checks.add_to(*function);
    forget_effects(*function);
    forget_unused_inputs(*function);
    for (Argument &parameter : function->args())
      parameter.removeAttr(Attribute::Captures);
  }
  for (const Kernel &kernel : program.kernels) {
    // Barriers in software are not counted, and the runtime's own kernels have no table of races.
    IRBuilder<> builder(&*after_variables(*kernel.function));
    call_check(builder, "start",
               builder.getInt32(kernel.mode == Mode::Cooperative ||
                                !kernel.function->getName().starts_with("__omp_offloading_")));
  }
  return {};
}

} // namespace davit
