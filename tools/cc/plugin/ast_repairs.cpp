// Finds the directives of each definition and repairs them. Clang's headers are slow to compile, so
// the repairs are headers of this one file.
#include "tools/cc/plugin/ast_repairs.h"

#include "tools/cc/plugin/ast/allocate.h"
#include "tools/cc/plugin/ast/array_reductions.h"
#include "tools/cc/plugin/ast/conditional_lastprivate.h"
#include "tools/cc/plugin/ast/default_maps.h"
#include "tools/cc/plugin/ast/definitions.h"
#include "tools/cc/plugin/ast/empty_taskloops.h"
#include "tools/cc/plugin/ast/host_schedules.h"
#include "tools/cc/plugin/ast/indirect_functions.h"
#include "tools/cc/plugin/ast/iteration_counts.h"
#include "tools/cc/plugin/ast/last_iteration.h"
#include "tools/cc/plugin/ast/mapped_members.h"
#include "tools/cc/plugin/ast/non_rectangular_loops.h"
#include "tools/cc/plugin/ast/object_parameters.h"
#include "tools/cc/plugin/ast/ordered_simd.h"
#include "tools/cc/plugin/ast/scan.h"
#include "tools/cc/plugin/ast/scan_items.h"
#include "tools/cc/plugin/ast/shared_scalars.h"
#include "tools/cc/plugin/ast/strided_updates.h"
#include "tools/cc/plugin/ast/unfused_schedules.h"

#include <llvm/ADT/SetVector.h>

namespace davit::cc {
namespace {

void repair(ASTContext &context, OMPExecutableDirective &directive, bool sanitizes) {
  const Builder build(context, directive);
  size_array_reductions(build, directive);
  allocate_private_copies(build, directive);
  keep_pointers_out_of_scalars(build, directive);
  map_final_values(build, directive);
  share_synchronised_scalars(build, directive, sanitizes);
  if (auto *loop = dyn_cast<OMPLoopDirective>(&directive)) {
    const SmallVector<Level> levels = levels_of(build, *loop);
    count_iterations_exactly(build, *loop, levels);
    bound_non_rectangular_loops(build, *loop, levels);
    end_at_last_iteration(build, *loop, levels);
    repair_host_schedule(build, *loop);
    keep_schedules_apart(build, *loop);
    skip_empty_taskloop(build, *loop);
    keep_ordered_simd_in_order(build, *loop);
    check_scan_items(build, *loop);
    run_scan_in_order(build, *loop);
  }
  record_conditional_lastprivates(build, directive);
  if (!context.getLangOpts().OpenMPIsTargetDevice) {
    const ListItemBuilder build_items(context, directive);
    describe_strided_updates(build_items, directive);
    describe_mapped_members(build_items, directive);
  }
}

class AstRepairs : public DefinitionFinder {
public:
  explicit AstRepairs(bool sanitizes) : sanitizes_(sanitizes) {}

private:
  void visit_variable(VarDecl &variable) override {
    put_traits_on_device(variable);
    visit(variable.getASTContext(), variable.getInit());
  }

  void visit_function(FunctionDecl &function) override {
    ASTContext &context = function.getASTContext();
    keep_indirect_function(function);
    mark_object_parameters(function);
    visit(context, function.getBody());
    if (auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
      for (const CXXCtorInitializer *initialiser : constructor->inits())
        visit(context, initialiser->getInit());
  }

  /// Outer directives come first, and those that the repairs add do not come at all.
  void visit(ASTContext &context, Stmt *code) {
    llvm::SetVector<OMPExecutableDirective *> directives;
    SmallVector<DeclStmt *> declarations;
    SmallVector<Stmt *> bodies{code};
    walk(code, [&](Stmt &statement) {
      if (repaired_.contains(&statement))
        return false;
      if (auto *directive = dyn_cast<OMPExecutableDirective>(&statement))
        directives.insert(directive);
      if (auto *declaration = dyn_cast<DeclStmt>(&statement))
        declarations.push_back(declaration);
      const auto *lambda = dyn_cast<LambdaExpr>(&statement);
      if (lambda && !lambda->isGenericLambda()) {
        mark_object_parameters(*lambda->getCallOperator());
        bodies.push_back(lambda->getBody());
      }
      return !lambda || !lambda->isGenericLambda();
    });
    allocate_declared_variables(declarations);
    // A lambda outside any function comes again by itself.
    if (!directives.empty())
      repaired_.insert_range(bodies);
    for (OMPExecutableDirective *directive : directives)
      if (directive->hasAssociatedStmt() && isa<CapturedStmt>(directive->getAssociatedStmt()))
        repair(context, *directive, sanitizes_);
  }

  const bool sanitizes_;
  llvm::DenseSet<const Stmt *> repaired_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_ast_repairs(bool sanitizes) {
  return std::make_unique<AstRepairs>(sanitizes);
}

} // namespace davit::cc
