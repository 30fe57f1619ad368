// The stages that take what Clang emitted to the one form that the rest starts from.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

namespace davit {

/// prepare.cpp, before any library is linked: keeps only what a kernel or the host can reach,
/// makes kernels of the global constructors and destructors, and joins the halves that -g makes.
void prepare_program(llvm::Module &module, const Target &target);
/// prepare.cpp, after the libraries: makes the module safe to copy and optimise for each shape.
void prepare_for_shapes(llvm::Module &module);

/// local_variables.cpp: makes a stack variable of every local one, wherever Clang put it. Where
/// each really lives is decided much later.
void restore_local_variables(llvm::Module &module);

/// call_forms.cpp: gives each direct call its callee's type, and turns computed gotos into
/// switches.
Status normalise_calls(llvm::Module &module);
/// call_forms.cpp, once all calls are direct: no parameter is a hidden copy or a stack address.
void normalise_parameters(llvm::Module &module);

/// indirect_calls.cpp: turns addresses of functions into numbers, and each call through one into a
/// choice among direct calls. Only the runtime keeps calling the functions that are handed to it.
void resolve_indirect_calls(llvm::Module &module);
/// indirect_calls.cpp: `uint64_t (uint64_t address)`, which gives what the runtime lists for an
/// address of the host's, and anything else unchanged.
llvm::Function *host_address_lookup(llvm::Module &module);

/// virtual_tables.cpp, after that: lets the device use objects that point to the host's tables.
void translate_virtual_pointers(llvm::Module &module);
/// virtual_tables.cpp: whether the runtime is to read the variable for that.
bool lists_virtual_table(const llvm::GlobalVariable &variable);

/// static_destructors.cpp, once all calls are direct.
void lower_static_destructors(llvm::Module &module, const Target &target);

/// simd_versions.cpp: leaves one version of each loop that has `simd if`.
void drop_second_simd_loops(llvm::Module &module);

} // namespace davit
