// Rewrites optimised IR into the small subset that SPIR-V has and every driver accepts, and writes
// it.
#pragma once

#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/target.h"

namespace davit {

/// vectorise.cpp: the simple innermost loops of the Cpu shape, which drivers may not do themselves.
void vectorise_loops(llvm::Module &module, const Target &target);

/// barriers.cpp: all threads of a group end together in these kernels, in which one may fail.
void leave_failed_kernels_together(const Functions &failing);
/// barriers.cpp: works around PoCL, for the kernels that have conditional barriers.
void merge_conditional_barriers(llvm::Module &module);
bool has_conditional_barriers(llvm::Function &kernel);

/// features.cpp: see BackEnd.
uint32_t spirv_needs(llvm::Function &function);
uint32_t spirv_gains(llvm::Function &function);
void use_spirv_features(llvm::Module &module, const Target &target, uint32_t features);
bool is_native_addition(const llvm::AtomicRMWInst &update);
/// An attribute of a kernel.
inline constexpr llvm::StringRef kSubGroupsOf32 = "davit-sub-groups-of-32";
/// A flag of a module for the devices that have them.
inline constexpr llvm::StringRef kKeepsGenericPointers = "davit-keeps-generic-pointers";
inline constexpr llvm::StringRef kReadClock = "__spirv_ReadClockKHR";

/// Runs the steps at the end of this file.
Status legalise_for_spirv(llvm::Module &module, const Target &target);

/// guard.cpp: works around PoCL, in a legalised module.
void guard_against_added_barriers(llvm::Module &module);
/// PoCL recurses without end on a loop with two entries, which resuming after a barrier makes.
void give_loops_one_entry(llvm::Function &function, const Target &target);

Result<std::string> emit_spirv(llvm::Module &module);

/// Whether emit_spirv turns calls of this undefined function into instructions.
bool is_spirv_builtin(const llvm::Function &function);
bool is_work_item_query(const llvm::Function &function);

Status refuse_for_spirv(const llvm::Instruction &instruction, const llvm::Twine &construct);

/// Once pointers are legalised, address space 0 holds only the stack, and this one is flat.
inline constexpr unsigned kPrivateSpace = 0;
inline constexpr unsigned kGenericSpace = 4;

/// Whether SPIR-V has an integer of this width.
inline bool is_native_width(unsigned bits) {
  return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

/// signatures.cpp: leaves functions that take and return only scalars, and that get from their
/// callers what belongs to the group.
void legalise_signatures(llvm::Module &module);

/// intrinsics.cpp: spells out all intrinsics but those of `is_native_intrinsic`.
void expand_intrinsics(llvm::Function &function);
bool is_native_intrinsic(llvm::Intrinsic::ID id);

/// composites.cpp: leaves no struct or array in a register, and only vectors that SPIR-V has.
void split_aggregates(llvm::Function &function);
void split_vectors(llvm::Function &function);

/// integers.cpp: leaves only integers of native widths, and i1 only as a truth value.
void legalise_integers(llvm::Function &function);
/// The part of that which NVIDIA's back end also needs: between reals and more than 64 bits.
void expand_wide_conversions(llvm::Function &function);

/// memory.cpp: leaves only offsets in bytes, and gives each pointer a storage class.
void legalise_pointers(llvm::Module &module, const Target &target);
/// generic_pointers.cpp: the first finds the spaces that each function's own code shows.
void infer_spaces(llvm::Module &module, const Target &target);
void remove_generic_pointers(llvm::Module &module, const Target &target);
/// memory.cpp: of the stack and of group memory.
void split_unaligned_accesses(llvm::Function &function);
/// memory.cpp: leaves only the atomic operations that SPIR-V has, on 32- and 64-bit integers.
void simplify_atomics(llvm::Function &function);

} // namespace davit
