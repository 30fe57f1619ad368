// The steps of `split`, in their order.
#pragma once

#include "tools/link/flang/directive.h"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace davit::flang {

// On the host's module.

/// device_module.cpp: the regions and `declare target` procedures, and all that they call.
Functions find_device_functions(llvm::Module &host, const Notes &notes);
/// atomics.cpp
void repair_wide_atomics(llvm::Module &module);
/// teams_reductions.cpp
void move_teams_reduction(llvm::CallInst &fork);
/// loop_variables.cpp: replaces the call, and the function of its region.
void privatise_loop_variables(llvm::CallInst &fork, const Notes &notes);
/// static_storage.cpp
Status separate_static_variables(Directive &directive, const Notes &notes);
/// loop_temporaries.cpp
void localise_concurrent_variables(Directive &directive);
/// derived_types.cpp
void repair_mappers(llvm::Module &host);
void map_components(const Directive &directive, Variable &variable);
void map_dynamic_type(const Directive &directive, Variable &variable);
void leave_pointer_targets(const Directive &directive, Variable &variable);
/// 0 unless only components of the variable are mapped.
uint64_t bytes_of_partial_type(const Directive &directive, const Variable &variable);
void describe_partial_type(const Directive &directive, Variable &variable);
/// components.cpp: false if there were none. Otherwise the variable's own item must be fitted anew.
bool drop_component_descriptors(Variable &variable);
void fit_around_components(const Directive &directive, Variable &variable);
void repair_holders(const Directive &directive, Variable &variable);
/// device_addresses.cpp
void fix_device(const Directive &directive);
/// The region gets the address or the descriptor as it is, and nothing is mapped.
void pass_without_data(Variable &variable);
void pass_device_address(const Directive &directive, Variable &variable);
void repair_device_addresses(const Directive &directive, Variable &variable);
/// sections.cpp
Status repair_section(const Directive &directive, Item &item, const MapNote &note);
/// map_repairs.cpp
void repair_alias_tags(llvm::Module &host);
/// Applies the repairs above, and its own.
Status repair_maps(Directive &directive);
/// device_module.cpp
std::unique_ptr<llvm::Module> copy_device_code(llvm::Module &host, const Notes &notes,
                                               llvm::ValueToValueMapTy &copies);

// On that and the copy.

/// module_arrays.cpp: before `repair_maps`.
Status share_module_arrays(Directive &directive, llvm::ValueToValueMapTy &copies);
/// Drops the region's copy of a firstprivate array of constant shape, or else gives false. `mapped`
/// is the parameter for a `map` of the array, if there is one.
bool use_array_in_place(llvm::Argument &descriptor, llvm::Argument *mapped);
/// private_copies.cpp
Status repair_private_copies(Directive &directive, llvm::ValueToValueMapTy &copies);
/// loop_temporaries.cpp: after `repair_private_copies`.
void localise_scalar_temporaries(Directive &directive, llvm::Function &region);
/// kernels.cpp: makes the region's kernel, and the list items for its parameters.
Status add_kernel(Directive &region, llvm::ValueToValueMapTy &copies, const Notes &notes);
/// device_module.cpp
void finish_device_code(llvm::Module &device, const llvm::Module &host, const Notes &notes);
void list_saved_variables(llvm::Module &host, const Notes &notes);
/// library_calls.cpp
void connect_output(llvm::Module &host, llvm::Module &device);

// On the code for each kind of processor.

enum class Processor : uint8_t { Host, Gpu };

/// loops.cpp
Status rebuild_loops(llvm::Function &function, Processor processor, const Notes &notes);
/// simd_loops.cpp
void doubt_simd_loops(llvm::Function &function);
/// constructs.cpp
void adapt_to_host_device(llvm::Module &module);
/// type_descriptions.cpp
void list_types_for_host_device(llvm::Module &module);
/// temporaries.cpp
void move_temporaries_to_stack(llvm::Function &function);
/// atomics.cpp
void use_atomic_instructions(llvm::Function &function);
/// tasks.cpp
void translate_tasks(llvm::Module &module);
/// reductions.cpp
void translate_reductions(llvm::Function &function, bool is_teams_region);
/// constructs.cpp
void translate_constructs(llvm::Module &module);
/// library_calls.cpp
void adapt_library_calls(llvm::Module &device);

/// Of a function, until `retarget` gives it a kernel's calling convention.
inline constexpr llvm::StringRef kIsKernel = "kernel";

} // namespace davit::flang
