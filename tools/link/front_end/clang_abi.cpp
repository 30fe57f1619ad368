#include "tools/link/front_end/clang_abi.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit {
namespace {

using namespace effect;

struct EntryPoint {
  Entry entry = Entry::None;
  unsigned effects = 0;
};

/// The loops' entry points come for four types, and are listed without the suffix that says which.
const StringMap<EntryPoint> kEntryPoints = {
    {"__kmpc_target_init", {Entry::TargetInit, kBookkeeping}},
    {"__kmpc_target_deinit", {Entry::TargetDeinit, kBookkeeping}},
    {"__kmpc_global_thread_num", {Entry::None, kBookkeeping}},
    {"__kmpc_push_num_teams", {Entry::None, kBookkeeping}},
    {"__kmpc_push_proc_bind", {Entry::None, kBookkeeping}},
    {"__kmpc_set_thread_limit", {Entry::None, kBookkeeping}},
    {"__kmpc_parallel_60", {Entry::Parallel}},
    {"__kmpc_barrier", {Entry::Barrier, kBookkeeping}},
    {"__kmpc_cancel_barrier", {Entry::Barrier, kBookkeeping}},
    {"__kmpc_copyprivate", {Entry::Barrier}},
    {"__kmpc_barrier_simple_spmd", {Entry::Premature}},
    {"__kmpc_barrier_simple_generic", {Entry::Premature}},
    {"__kmpc_get_hardware_thread_id_in_block", {Entry::HardwareThread, kBookkeeping}},
    {"__kmpc_get_hardware_num_threads_in_block", {Entry::HardwareThreadCount, kBookkeeping}},
    {"__kmpc_warp_active_thread_mask", {Entry::CriticalTurns}},
    {"__kmpc_alloc_shared", {Entry::Globalise}},
    {"__kmpc_free_shared", {Entry::EndGlobalised}},

    {"__kmpc_for_static_init", {Entry::ForStaticInit, kBookkeeping}},
    {"__kmpc_distribute_static_init", {Entry::DistributeStaticInit, kBookkeeping}},
    {"__kmpc_dispatch_init", {Entry::DispatchInit, kBookkeeping}},
    {"__kmpc_dispatch_next", {Entry::DispatchNext, kBookkeeping}},
    {"__kmpc_for_static_fini", {Entry::LoopEnd, kBookkeeping}},
    {"__kmpc_distribute_static_fini", {Entry::LoopEnd, kBookkeeping}},
    {"__kmpc_dispatch_deinit", {Entry::LoopEnd, kBookkeeping}},
    {"__kmpc_doacross_init", {Entry::DoacrossInit, kBookkeeping}},
    {"__kmpc_doacross_fini", {Entry::None, kBookkeeping}},

    {kTeamReduction.name, {Entry::ReduceTeam, kBookkeeping}},
    {kTeamsReduction22.name, {Entry::ReduceTeams, kBookkeeping}},
    {kTeamsReduction23.name, {Entry::ReduceTeams, kBookkeeping}},
    {"__kmpc_reduction_get_fixed_buffer", {Entry::TeamsBuffer, kBookkeeping}},

    {"__kmpc_omp_task_alloc", {Entry::AllocateTask}},
    {"__kmpc_omp_task", {Entry::SubmitTask}},
    {"__kmpc_omp_task_with_deps", {Entry::SubmitDependentTask}},
    {"__kmpc_taskloop", {Entry::Taskloop}},
    {"__kmpc_taskloop_5", {Entry::StrictTaskloop}},
    {"__kmpc_omp_task_begin_if0", {Entry::UndeferredTask}},
    {"__kmpc_omp_task_complete_if0", {Entry::UndeferredTask}},
    {"__kmpc_task_allow_completion_event", {Entry::Detach}},
    {"__kmpc_omp_taskwait", {Entry::AwaitChildren}},
    {"__kmpc_omp_wait_deps", {Entry::AwaitDependences}},
    {"__kmpc_omp_taskwait_deps_51", {Entry::AwaitDependences}},
    {"__kmpc_taskgroup", {Entry::StartTaskGroup}},
    {"__kmpc_end_taskgroup", {Entry::EndTaskGroup}},
    {"__kmpc_threadprivate_cached", {Entry::ThreadPrivate}},

    {"__kmpc_flush", {Entry::None, kPolls}},
    {"__kmpc_critical", {Entry::None, kPolls}},
    {"__kmpc_critical_with_hint", {Entry::None, kPolls}},
    {"omp_set_lock", {Entry::None, kPolls}},
    {"omp_test_lock", {Entry::None, kPolls}},
    {"omp_set_nest_lock", {Entry::None, kPolls}},
    {"omp_test_nest_lock", {Entry::None, kPolls}},
    {"__atomic_load", {Entry::None, kPolls}},
    {"__atomic_exchange", {Entry::None, kPolls}},
    {"__atomic_compare_exchange", {Entry::None, kPolls}},

    {"omp_get_thread_num", {Entry::None, kSeesThreads}},
    {"omp_get_num_threads", {Entry::None, kSeesThreads}},
    {"omp_get_team_size", {Entry::None, kSeesThreads}},
    {"omp_get_ancestor_thread_num", {Entry::None, kSeesThreads}},
    {"omp_get_active_level", {Entry::None, kSeesThreads}},
    {"omp_in_parallel", {Entry::None, kSeesThreads}},
    {"omp_get_max_threads", {Entry::None, kSeesThreads | kSeesThreadLimit}},
    {"omp_get_num_procs", {Entry::None, kSeesThreads | kSeesThreadLimit}},
    {"omp_get_thread_limit", {Entry::None, kSeesThreads | kSeesThreadLimit}},
    {"omp_set_num_threads", {Entry::None, kAsksForThreads | kChangesTeamSize}},
    {"omp_set_max_active_levels", {Entry::None, kChangesTeamSize}},
    {"omp_get_team_num", {Entry::None, kSeesTeams}},
    {"omp_get_num_teams", {Entry::None, kSeesTeams}},
    {"llvm_omp_target_dynamic_shared_alloc", {Entry::None, kSeesTeams}},
    {"llvm_omp_get_dynamic_shared", {Entry::None, kSeesTeams}}};

EntryPoint entry_point(const Function &function) {
  StringRef name = function.getName();
  if (name.starts_with("ompx_")) {
    const bool uses_lanes = name.starts_with("ompx_ballot") || name.starts_with("ompx_shfl");
    return {Entry::None,
            kSeesThreads | kSeesThreadLimit | kSeesTeams | (uses_lanes ? kNeedsLanesInStep : 0)};
  }
  for (const StringRef suffix : {"_4", "_4u", "_8", "_8u"})
    name.consume_back(suffix);
  return kEntryPoints.lookup(name);
}

} // namespace

Entry entry_of(const Function &function) { return entry_point(function).entry; }
unsigned effects_of(const Function &function) { return entry_point(function).effects; }

Entry entry_called(const Value *value) {
  const Function *callee = callee_of(value);
  return callee ? entry_of(*callee) : Entry::None;
}

std::vector<CallInst *> calls_to(Module &module, Entry entry) {
  std::vector<CallInst *> calls;
  for (Function &callee : module)
    if (entry_of(callee) == entry)
      append_range(calls, calls_to(&callee));
  return calls;
}

std::vector<CallInst *> calls_in(Function &caller, ArrayRef<Entry> entries) {
  return calls_in(caller,
                  [&](Function *callee) { return is_contained(entries, entry_of(*callee)); });
}

Function *function_argument(const CallInst &call, unsigned index) {
  return cast<Function>(call.getArgOperand(index)->stripPointerCasts());
}

uint64_t constant_argument(const CallInst &call, unsigned index) {
  return cast<ConstantInt>(call.getArgOperand(index))->getZExtValue();
}

ReductionCall::ReductionCall(CallInst &call) {
  const unsigned list_argument = find_if(kReductions, [&](const ReductionEntry &entry) {
                                   return callee_of(&call)->getName() == entry.name;
                                 })->list;
  list = call.getArgOperand(list_argument);

  // The helper for shuffles has a variable for each parameter, a list, and then one for each copy.
  // The combiner is the one function of the program that it calls.
  Function &helper = *function_argument(call, list_argument + 1);
  const std::vector<AllocaInst *> variables = all_of_kind<AllocaInst>(helper);
  for (const AllocaInst *copy : drop_begin(variables, helper.arg_size() + 1))
    types.push_back(copy->getAllocatedType());
  for (CallInst *inner : all_of_kind<CallInst>(helper))
    if (Function *callee = callee_of(inner);
        !callee->isDeclaration() && !callee->hasFnAttribute(kRuntimeFunction))
      combiner = callee;

  for (Instruction &instruction : *call.getParent())
    if (auto *store = dyn_cast<StoreInst>(&instruction);
        store && store->getPointerOperand()->stripInBoundsOffsets() == list->stripPointerCasts())
      slots.push_back(store->getValueOperand()->stripPointerCasts());
  branch = cast<CondBrInst>(call.user_back()->user_back());
}

CallInst *teams_call_of(Function &kernel) {
  const std::vector<CallInst *> calls = calls_in(kernel, [&](Function *callee) {
    return callee->getName().starts_with(kernel.getName()) &&
           callee->getName().contains("_omp_outlined");
  });
  return calls.empty() ? nullptr : calls.front();
}

bool is_debug_half(const Function &function) {
  static const Regex kName("_debug__(\\.[0-9]+)*$");
  return function.hasLocalLinkage() && function.getName().contains("_debug__") &&
         kName.match(function.getName());
}

bool is_reduction_buffer(const GlobalVariable &variable) {
  return variable.getName().starts_with("__openmp_nvptx_data_transfer_temporary_storage");
}

bool is_task_destructor(const Function &function) {
  return function.getName().starts_with(".omp_task_destructor.");
}

} // namespace davit
