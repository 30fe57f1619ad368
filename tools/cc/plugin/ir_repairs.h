// The repairs that work on the IR as Clang has just emitted it.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <functional>

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace davit::cc {

/// Arranges for `repair` to run, also under -disable-llvm-passes.
void before_first_pass(llvm::PassBuilder &builder, std::function<void(llvm::Module &)> repair);
/// Does so for all those below.
void repair_before_first_pass(llvm::PassBuilder &builder);
/// Likewise for those that Flang's code needs too, if the module is davit-fc's.
void repair_fortran_before_first_pass(llvm::PassBuilder &builder);

void drop_pointer_lookups(llvm::Module &module);
void cast_pointer_arguments(llvm::Module &module);
void pass_objects_in_place(llvm::Module &module);
void drop_constructor_keys(llvm::Module &module);
void mark_offloading_tasks(llvm::Module &module);
void serialise_target_reductions(llvm::Module &module);
void pass_lengths_to_reductions(llvm::Module &module);
void set_task_reduction_lengths(llvm::Module &module);
void widen_atomic_bits(llvm::Module &module);
void keep_runtime_schedules_monotonic(llvm::Module &module);
void take_variables_from_allocators(llvm::Module &module);
void reach_variables_through_pointers(llvm::Module &module);
void ask_for_teams_defaults(llvm::Module &module);
void vectorise_no_loop_of_regions(llvm::Module &module);
void refer_to_link_marker(llvm::Module &module);

/// These are run by the repairs of names.
void name_entries_on_host(llvm::Module &module);
void name_entries_on_device(llvm::Module &module, llvm::StringRef host_bitcode);
void note_private_captures(llvm::Module &module);
void mark_private_captures(llvm::Module &module, llvm::StringRef host_bitcode);

/// For -fsanitize=offload. The first marks a module, to which the second then adds its checks.
void ask_for_checks(llvm::Module &module);
void add_sanitizer(llvm::PassBuilder &builder);

bool is_for_host_device(const llvm::Module &module);

} // namespace davit::cc
