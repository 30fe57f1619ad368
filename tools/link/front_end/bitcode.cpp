#include "tools/link/front_end/bitcode.h"

#include "common/llvm/checked_accesses.h"
#include "tools/link/front_end/clang_versions.h"
#include "tools/link/front_end/source_lines.h"
#include "tools/link/ir/calls.h"
#include "tools/link/ir/describe.h"

#include <llvm/ADT/StringSet.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/Archive.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace davit {
namespace {

constexpr StringRef kCodeObjectVersion = "amdhsa_code_object_version";

Result<std::unique_ptr<MemoryBuffer>> read_file(const std::string &path) {
  auto file = MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return failure("cannot read %s: %s", path.c_str(), file.getError().message().c_str());
  return std::move(*file);
}

/// Whether a message may have to say where the instruction is.
bool may_be_refused(const Instruction &instruction) {
  const Function *callee = callee_of(&instruction);
  if (isa<CallBase>(instruction) && !(callee && callee->isIntrinsic()))
    return !callee || (callee->isDeclaration() && !callee->getName().starts_with("__kmpc_"));
  return instruction.isAtomic() || involves(instruction, [](Type *type) {
           return type->isFPOrFPVectorTy() && type->getScalarSizeInBits() > 64;
         });
}

void remember_origins(Module &module) {
  for (Function *function : defined_functions(module)) {
    remember_origin(*function);
    for (Instruction &instruction : instructions(*function))
      if (may_be_refused(instruction))
        remember_origin(instruction);
  }
}

/// The message of a trap or an abort then has its file and line, as an assertion's has.
void name_places_of_traps(Module &module) {
  for (CallInst *call : all_of_kind<CallInst>(module)) {
    const bool aborts = callee_name(call) == "abort" && callee_of(call)->isDeclaration();
    const DILocation *place = call->getDebugLoc();
    if (!place || !(aborts || is_trap(*call)))
      continue;
    IRBuilder<> builder(call);
    Value *file = builder.CreateGlobalString(place->getFilename(), "davit_file", kGlobalSpace);
    replace(call, call_by_name(builder, aborts ? "__davit_abort_at" : "__davit_trap_at",
                               builder.getVoidTy(),
                               {builder.CreateAddrSpaceCast(file, builder.getPtrTy()),
                                builder.getInt32(place->getLine())}));
  }
}

/// Removes what would set one module apart from the others, or make LLVM run OpenMPOpt.
void make_uniform(Module &module, const Target &target, bool is_program) {
  module.setTargetTriple(target.machine->getTargetTriple());
  module.setDataLayout(target.machine->createDataLayout());
  const bool is_sanitized = module.getModuleFlag(sanitizer::kModuleFlag);
  // Without -g, Clang still keeps lines for messages, in units that ask for no table.
  const bool has_line_tables = is_program && !module.debug_compile_units().empty();
  if (is_sanitized)
    for_each(module, sanitizer::prepare_for_checks);
  reduce_to_lines(module, is_sanitized || has_line_tables);
  const auto *version =
      mdconst::extract_or_null<ConstantInt>(module.getModuleFlag(kCodeObjectVersion));
  if (NamedMDNode *flags = module.getModuleFlagsMetadata())
    module.eraseNamedMetadata(flags);
  if (version)
    module.addModuleFlag(Module::Max, kCodeObjectVersion, version->getZExtValue());
  if (is_sanitized)
    module.addModuleFlag(Module::Max, sanitizer::kModuleFlag, 1);
  if (has_line_tables)
    module.addModuleFlag(Module::Max, kLineTables, 1);
}

/// Clang mixes calling conventions for SPIR-V, and the optimiser deletes a mismatched call.
void make_functions_uniform(Module &module, const Target &target) {
  for (Function &function : module) {
    if (function.isIntrinsic())
      continue;
    if (!is_kernel(function))
      function.setCallingConv(CallingConv::C);
    if (function.hasOptNone())
      function.removeFnAttr(Attribute::NoInline);
    for (const StringRef name : {"target-cpu", "target-features", "frame-pointer", "no-builtins"})
      function.removeFnAttr(name);
    for (const auto kind : {Attribute::OptimizeNone, Attribute::StackProtect,
                            Attribute::StackProtectReq, Attribute::StackProtectStrong})
      function.removeFnAttr(kind);
    forget_unused_inputs(function);
    if (!target.processor.empty())
      function.addFnAttr("target-cpu", target.processor);
    for (BasicBlock &block : function)
      for (Instruction &instruction : block)
        if (auto *call = dyn_cast<CallBase>(&instruction))
          call->setCallingConv(CallingConv::C);
  }
}

/// A lazy module's functions are read only if they are linked; `bytes` must outlive it.
Result<std::unique_ptr<Module>> parse(MemoryBufferRef bytes, LLVMContext &context,
                                      const Target &target, bool lazy) {
  SMDiagnostic error;
  const std::string name = bytes.getBufferIdentifier().str();
  std::unique_ptr<Module> module =
      lazy ? getLazyIRModule(MemoryBuffer::getMemBuffer(bytes, false), error, context)
           : parseIR(bytes, error, context);
  if (!module)
    return failure("%s is not bitcode that LLVM %d reads (%s); compile it with davit-cc",
                   name.c_str(), LLVM_VERSION_MAJOR, error.getMessage().str().c_str());
  // NVIDIA's math library names a triple of its own.
  const Triple &triple = module->getTargetTriple();
  if (!lazy && !triple.empty() && triple.getArch() != target.machine->getTargetTriple().getArch())
    return failure("%s was compiled for %s, not for %s", name.c_str(), triple.str().c_str(),
                   target.arch.c_str());
  if (!lazy) {
    DAVIT_TRY(even_out_clang_versions(*module, bytes));
    remember_origins(*module);
    name_places_of_traps(*module);
  }
  make_uniform(*module, target, !lazy);
  return module;
}

Status link_in(Module &module, std::unique_ptr<Module> part, Take take) {
  const std::string name = part->getModuleIdentifier();
  if (Linker::linkModules(module, std::move(part),
                          take == Take::Everything ? Linker::None : Linker::LinkOnlyNeeded))
    return failure("cannot link the device code of %s", name.c_str());
  return {};
}

Status read_members(MemoryBufferRef bytes, LLVMContext &context, const Target &target,
                    std::vector<std::unique_ptr<Module>> &members) {
  Error error = Error::success();
  const object::Archive archive(bytes, error);
  std::vector<MemoryBufferRef> contents;
  if (!error)
    for (const object::Archive::Child &child : archive.children(error))
      if (const auto member = expectedToOptional(child.getMemoryBufferRef()))
        contents.push_back(*member);
  if (error)
    return failure("%s: %s", bytes.getBufferIdentifier().str().c_str(),
                   toString(std::move(error)).c_str());
  for (const MemoryBufferRef member : contents)
    members.push_back(DAVIT_UNWRAP(parse(member, context, target, false)));
  return {};
}

bool is_needed(const Module &member, const Module &program) {
  return any_of(member.global_values(), [&](const GlobalValue &offered) {
    const GlobalValue *wanted = program.getNamedValue(offered.getName());
    return wanted && wanted->isDeclaration() && !offered.isDeclaration() &&
           !offered.hasLocalLinkage();
  });
}

} // namespace

Result<std::unique_ptr<Module>> link_inputs(LLVMContext &context, ArrayRef<std::string> paths,
                                            const Target &target) {
  auto program = std::make_unique<Module>("davit", context);
  make_uniform(*program, target, false);
  // Generic processors came with code object 6.
  if (target.architecture == Architecture::Amdgcn)
    program->addModuleFlag(Module::Max, kCodeObjectVersion,
                           target.processor.ends_with("-generic") ? 600 : 500);

  std::vector<std::unique_ptr<Module>> members;
  for (const std::string &path : paths) {
    const std::unique_ptr<MemoryBuffer> file = DAVIT_UNWRAP(read_file(path));
    if (file->getBuffer().starts_with(object::ArchiveMagic))
      DAVIT_TRY(read_members(*file, context, target, members));
    else
      DAVIT_TRY(
          link_in(*program, DAVIT_UNWRAP(parse(*file, context, target, false)), Take::Everything));
  }
  const auto needed = [&](const auto &member) { return member && is_needed(*member, *program); };
  for (auto next = find_if(members, needed); next != members.end(); next = find_if(members, needed))
    DAVIT_TRY(link_in(*program, std::move(*next), Take::Everything));
  make_functions_uniform(*program, target);
  return program;
}

bool is_trap(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call && is_contained({Intrinsic::trap, Intrinsic::debugtrap, Intrinsic::ubsantrap},
                              call->getIntrinsicID());
}

void resolve_aliases(Module &module) {
  for (GlobalAlias &alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
}

Result<Functions> link_library(Module &module, const std::string &path, const Target &target,
                               Take take) {
  StringSet<> defined;
  for (const GlobalObject &object : module.global_objects())
    if (!object.isDeclaration())
      defined.insert(object.getName());
  const std::unique_ptr<MemoryBuffer> file = DAVIT_UNWRAP(read_file(path));
  DAVIT_TRY(link_in(module, DAVIT_UNWRAP(parse(*file, module.getContext(), target, true)), take));
  make_functions_uniform(module, target);

  resolve_aliases(module);

  Functions added;
  for (GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration() || defined.contains(object.getName()))
      continue;
    if (auto *function = dyn_cast<Function>(&object))
      added.insert(function);
    else if (!object.hasAppendingLinkage())
      object.setLinkage(GlobalValue::InternalLinkage); // Or it would take room on the device.
  }
  return added;
}

} // namespace davit
