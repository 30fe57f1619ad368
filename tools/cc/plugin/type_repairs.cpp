// Finds the code and the types that a device uses, and runs the repairs of types/ on them. Clang's
// headers are slow to compile, so those are headers of this one file.
#include "tools/cc/plugin/type_repairs.h"

#include "tools/cc/plugin/ir_repairs.h"
#include "tools/cc/plugin/types/host_facts.h"
#include "tools/cc/plugin/types/members_of_calls.h"
#include "tools/cc/plugin/types/missing_definitions.h"
#include "tools/cc/plugin/types/root_finder.h"
#include "tools/cc/plugin/types/type_information.h"
#include "tools/cc/plugin/types/unnamed_types.h"
#include "tools/cc/plugin/types/virtual_tables.h"

#include <clang/Frontend/CompilerInstance.h>

namespace davit::cc {
namespace {

/// Reaches protected members.
struct TypeFacts : TargetInfo {
  static void take_from(const TargetInfo &host, TargetInfo &device) {
    device.*&TypeFacts::MaxAtomicPromoteWidth = host.getMaxAtomicPromoteWidth();
    device.*&TypeFacts::SuitableAlign = host.getSuitableAlign();
    // Without this, Clang refuses long double too.
    device.*&TypeFacts::HasFloat128 = host.hasFloat128Type();
  }
};

void discard_local_names(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Argument &parameter : function.args())
      parameter.setName("");
    for (llvm::BasicBlock &block : function) {
      block.setName("");
      for (llvm::Instruction &instruction : block)
        instruction.setName("");
    }
  }
}

class Repairs : public RootFinder {
public:
  explicit Repairs(CompilerInstance &compiler) : options_(compiler.getCodeGenOpts()) {
    options_.ClearASTBeforeBackend = false;
  }

protected:
  /// Lets `repair` change the module as soon as Clang has made it.
  void repair_module(std::function<void(llvm::Module &)> repair) {
    options_.PassBuilderCallbacks.emplace_back(
        [repair = std::move(repair)](llvm::PassBuilder &builder) {
          before_first_pass(builder, erase_entry_keepers);
          before_first_pass(builder, rename_tables);
          before_first_pass(builder, repair);
        });
  }

  /// Finds the code that a device may run, and the types that it shares. On the host,
  /// `facts` change as the code is visited.
  void follow_roots(ReachedCode &code, const HostFacts &facts) {
    shared_.add(roots);
    code.add(roots);
    code.complete();
    shared_.complete();
    add_uncopied_objects(shared_);
    for (CXXRecordDecl *record : shared_.copied_classes)
      code.add_virtual_functions(*record);
    code.complete();
    if (facts.uses_intrinsics)
      shared_.add_interfaces(roots);
    shared_.complete();
  }

  CodeGenOptions &options_;
  SharedTypes shared_;
  std::optional<ClassAbi> abi_;
};

class HostRepairs final : public Repairs {
public:
  using Repairs::Repairs;

private:
  void finish(ASTContext &context) override {
    if (roots.directives.empty() && roots.declarations.empty())
      return;
    const auto prepare_nothing = [](Decl &) {};
    const auto note_statement = [&](Stmt &statement) {
      const auto *name = dyn_cast<DeclRefExpr>(&statement);
      if (isa<AsmStmt>(statement) || (name && needs_host_processor(*name->getDecl()))) {
        facts_.uses_intrinsics = true;
        facts_.note_x86_code(statement.getBeginLoc(), sema->PP);
      }
      shared_.note_device_code(statement);
    };
    ReachedCode code(prepare_nothing, note_statement);
    follow_roots(code, facts_);
    facts_.layouts = describe_layouts(shared_);
    facts_.processor_macros = processor_macros_of(context.getTargetInfo(), context.getLangOpts());

    abi_.emplace(context);
    for (CXXRecordDecl *record : shared_.copied_classes)
      mark_constructors(*abi_, *record);
    repair_module([&](llvm::Module &module) {
      facts_.write(module);
      for (const CXXRecordDecl *record : shared_.copied_classes)
        list_table_on_host(module, *abi_, *record);
      for (const CXXRecordDecl *record : dynamic_classes)
        if (const CXXMethodDecl *key = context.getCurrentKeyFunction(record);
            key && !key->hasBody())
          let_tables_repeat(module, *abi_, *record);
    });
  }

  HostFacts facts_;
};

class DeviceRepairs final : public Repairs {
public:
  explicit DeviceRepairs(CompilerInstance &compiler)
      : Repairs(compiler), host_(HostFacts::read(compiler.getLangOpts().OMPHostIRFile)),
        is_gpu_(compiler.getTarget().getTriple().isGPU()) {
    if (!is_gpu_)
      return;
    set_processor_macros(compiler.getPreprocessor(), host_);
    if (const TargetInfo *host = compiler.getAuxTarget())
      TypeFacts::take_from(*host, compiler.getTarget());
    // Clang's driver turns the guards of local statics off for NVIDIA.
    if (compiler.getTarget().getTriple().isNVPTX())
      compiler.getLangOpts().ThreadsafeStatics = true;
    // Makes each virtual call name its class.
    options_.WholeProgramVTables = options_.LTOUnit = true;
  }

private:
  /// Any earlier, an external source would keep Clang from declaring its builtins.
  void InitializeSema(Sema &given) override {
    Repairs::InitializeSema(given);
    ASTContext &context = given.getASTContext();
    abi_.emplace(context);
    if (is_gpu_ && context.getLangOpts().CPlusPlus && context.getLangOpts().RTTI)
      types_.emplace(*abi_);
    if (is_gpu_ && host_.uses_intrinsics)
      HostLayouts::impose(host_.layouts, context);
  }

  void repair(VarDecl &variable) override {
    if (types_)
      types_->repair_constant(variable);
  }

  void repair(Stmt &statement) override {
    if (types_)
      types_->repair(statement);
  }

  void finish(ASTContext &context) override {
    sema->TUScope = sema->getCurScope();
    const auto prepare = [&](Decl &declaration) { supply_definition(*sema, declaration); };
    const auto visit = [&](Stmt &statement) {
      repair(statement);
      shared_.note_device_code(statement);
    };
    ReachedCode code(prepare, visit);
    follow_roots(code, host_);
    check_layouts(shared_, host_.layouts,
                  is_gpu_ && host_.uses_intrinsics
                      ? "device code here is compiled without the host's SIMD macros, so define it "
                        "without regard to them"
                      : "define it without regard to the target's macros and options");

    for (CXXRecordDecl *record : code.dynamic_classes)
      mark_constructors(*abi_, *record);
    // A class's table is otherwise left to a file that may have no device code.
    for (CXXRecordDecl *record : code.dynamic_classes)
      if (!is_in_library(*record) &&
          (shared_.copied_classes.contains(record) || context.getCurrentKeyFunction(record) ||
           record->getTemplateSpecializationKind() == TSK_ExplicitInstantiationDeclaration))
        sema->getASTConsumer().HandleVTable(record);
    repair_module([&](llvm::Module &module) { finish(module); });
  }

  /// The host device uses the system's libraries.
  bool is_in_library(const CXXRecordDecl &record) const {
    return !is_gpu_ && record.isInStdNamespace();
  }

  void finish(llvm::Module &module) {
    for (const CXXRecordDecl *record : dynamic_classes) {
      if (is_in_library(*record))
        continue;
      let_tables_repeat(module, *abi_, *record);
      if (!is_gpu_)
        complete_table_for_ld(module, *abi_, *record);
    }
    if (types_)
      types_->define_all(module, dynamic_classes);
    for (const CXXRecordDecl *record : shared_.copied_classes)
      list_table_on_device(module, *abi_, *record);
    if (is_gpu_)
      mark_virtual_pointers(module);
    else
      translate_pointers_on_host_device(module);
    if (is_gpu_ && host_.uses_intrinsics)
      keep_inline_functions_apart(module);
    discard_local_names(module);
  }

  HostFacts host_;
  bool is_gpu_;
  std::optional<TypeInformationRepairs> types_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_type_repairs(CompilerInstance &compiler) {
  // Only one can watch the tokens, and coverage does.
  if (!compiler.getCodeGenOpts().CoverageMapping)
    allow_members_of_calls(compiler.getPreprocessor());
  if (compiler.getLangOpts().OpenMPIsTargetDevice)
    return std::make_unique<DeviceRepairs>(compiler);
  if (!compiler.getLangOpts().OMPTargetTriples.empty())
    return std::make_unique<HostRepairs>(compiler);
  return std::make_unique<ASTConsumer>();
}

} // namespace davit::cc
