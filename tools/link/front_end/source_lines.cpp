#include "tools/link/front_end/source_lines.h"

#include "common/llvm/checked_accesses.h"
#include "tools/link/front_end/clang_abi.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>

using namespace llvm;

namespace davit {
namespace {

/// Makes the least debug information that LLVM takes.
class Scopes {
public:
  Scopes(Module &module, DIFile *main_file) : builder_(module) {
    builder_.createCompileUnit(
        DISourceLanguageName(dwarf::DW_LANG_C_plus_plus), main_file, "Davit", true, "", 0, "",
        module.getTargetTriple().isNVPTX() ? DICompileUnit::DebugDirectivesOnly
                                           : DICompileUnit::LineTablesOnly);
  }
  Scopes(const Scopes &) = delete;
  ~Scopes() { builder_.finalize(); }

  DISubprogram *function(StringRef name, DIFile *file, unsigned line) {
    return builder_.createFunction(file, name, "", file, line,
                                   builder_.createSubroutineType(builder_.getOrCreateTypeArray({})),
                                   line, DINode::FlagZero, DISubprogram::SPFlagDefinition);
  }

private:
  DIBuilder builder_;
};

/// Some drivers' compilers refuse a file with a checksum beside one without.
DIFile *file_of(const DILocation &location) {
  return DIFile::get(location.getContext(), location.getFilename(), location.getDirectory());
}

LineRole role_of(Instruction &instruction) {
  if (const auto accesses = sanitizer::accesses_of(instruction); !accesses.empty())
    return accesses[0].bits & sanitizer::kStoresConstant ? kConstantStore : kOwnAccess;
  if (isa<FenceInst>(instruction))
    return kOwnAccess;
  const Function *callee = callee_of(&instruction);
  if (!callee || !callee->isDeclaration())
    return kOtherCode;
  const StringRef name = callee->getName();
  const bool synchronises = effects_of(*callee) & (effect::kPolls | effect::kNeedsLanesInStep) ||
                            entry_of(*callee) == Entry::ReduceTeams ||
                            name.starts_with("__atomic_") || name.starts_with("__cxa_guard_") ||
                            is_contained({"__kmpc_ordered", "__kmpc_doacross_wait"}, name);
  return synchronises ? kSynchronisation : kOtherCode;
}

} // namespace

void reduce_to_lines(Module &module, bool keeps_lines) {
  std::vector<std::pair<Instruction *, const DILocation *>> places;
  if (keeps_lines)
    for (Instruction *instruction : all_of_kind(module))
      if (instruction->getDebugLoc())
        places.emplace_back(instruction, instruction->getDebugLoc().get());
  StripDebugInfo(module);
  if (places.empty())
    return;
  Scopes scopes(module, file_of(*places.front().second));
  const bool names_variables = module.getModuleFlag(sanitizer::kModuleFlag);
  DenseMap<std::pair<DIFile *, StringRef>, DISubprogram *> known;
  for (const auto &[instruction, place] : places) {
    const StringRef variable = names_variables ? sanitizer::shared_variable_of(*instruction) : "";
    DISubprogram *&scope = known[{file_of(*place), variable}];
    if (!scope)
      scope = scopes.function(variable, file_of(*place), 1);
    instruction->setDebugLoc(DILocation::get(module.getContext(), place->getLine(),
                                             role_of(*instruction), scope, nullptr,
                                             place->isImplicitCode()));
  }
}

StringRef variable_at(const Instruction &access) {
  const DILocation *place = access.getDebugLoc();
  return place ? place->getScope()->getName() : "";
}

void finish_line_tables(Module &module) {
  if (!module.getNamedMetadata("llvm.dbg.cu"))
    return;
  MapVector<Function *, std::vector<std::pair<Instruction *, const DILocation *>>> places;
  if (module.getModuleFlag(kLineTables))
    for (Instruction *instruction : all_of_kind(module))
      if (const DILocation *place = instruction->getDebugLoc(); place && place->getLine())
        places[instruction->getFunction()].emplace_back(instruction, place);
  StripDebugInfo(module);
  if (places.empty())
    return;
  module.addModuleFlag(Module::Max, "Debug Info Version", DEBUG_METADATA_VERSION);
  Scopes scopes(module, places.front().second.front().second->getFile());
  LLVMContext &context = module.getContext();
  for (const auto &[function, lines] : places) {
    const DILocation *first = lines.front().second;
    DISubprogram *scope = scopes.function(function->getName(), first->getFile(), first->getLine());
    function->setSubprogram(scope);
    for (CallInst *call : all_of_kind<CallInst>(*function))
      call->setDebugLoc(DILocation::get(context, 0, 0, scope));
    for (const auto &[instruction, place] : lines)
      instruction->setDebugLoc(
          DILocation::get(context, place->getLine(), 0,
                          DILexicalBlockFile::get(context, scope, place->getFile(), 0)));
  }
}

} // namespace davit
