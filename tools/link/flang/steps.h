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
/// sections.cpp
Status repair_section(const Directive &directive, Item &item, const MapNote &note);
/// map_repairs.cpp
Status repair_maps(Directive &directive);
/// device_module.cpp
std::unique_ptr<llvm::Module> copy_device_code(llvm::Module &host, const Notes &notes,
                                               llvm::ValueToValueMapTy &copies);

// On that and the copy.

/// private_copies.cpp
Status repair_private_copies(Directive &directive, llvm::ValueToValueMapTy &copies);
/// kernels.cpp: makes the region's kernel, and the list items for its parameters.
Status add_kernel(Directive &region, llvm::ValueToValueMapTy &copies, const Notes &notes);
/// device_module.cpp
void finish_device_code(llvm::Module &device, const llvm::Module &host, const Notes &notes);
/// library_calls.cpp
void connect_output(llvm::Module &host, llvm::Module &device);

// On the code for each kind of processor.

enum class Processor : uint8_t { Host, Gpu };

/// loops.cpp
Status rebuild_loops(llvm::Function &function, Processor processor, const Notes &notes);
/// constructs.cpp
void adapt_to_host_device(llvm::Module &module);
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
