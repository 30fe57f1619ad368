// Follows values through the stack variables and descriptors of Flang's unoptimised code.
#pragma once

#include <llvm/ADT/SmallBitVector.h>
#include <llvm/IR/IRBuilder.h>

namespace davit::flang {

/// The 64-bit words of a descriptor.
struct DescriptorWord {
  enum : uint8_t { kAddress, kElementBytes, kKind, kFirstDimension };
  enum : uint8_t { kLowerBound, kExtent, kByteStride, kOfDimension };

  static constexpr unsigned of(unsigned dimension, unsigned which) {
    return kFirstDimension + (dimension * kOfDimension) + which;
  }
};

bool is_descriptor(llvm::Type *type);
llvm::Value *load_word(llvm::IRBuilder<> &builder, llvm::Value *address, uint64_t word);

/// The address of the descriptor from which an array's address was loaded, or null.
llvm::Value *descriptor_read_for(llvm::Value *array);
/// The value of the descriptor that Flang makes where it declares an explicit-shape array whose
/// size is not constant. Null unless it is known at `place`.
llvm::Value *declared_descriptor_of(llvm::Value *array, llvm::Instruction *place);

/// A pointer as another, and the bytes that are added to that.
std::pair<llvm::Value *, int64_t> split_address(llvm::Value *pointer,
                                                const llvm::DataLayout &layout);

/// The accesses at a constant offset in a stack variable. Of stores, there must be only one.
llvm::StoreInst *store_at(llvm::Value *variable, uint64_t offset);
llvm::SmallVector<llvm::LoadInst *, 1> loads_at(llvm::Value *variable, uint64_t offset);
/// Where the one `memcpy` to a stack variable copies from.
llvm::Value *source_of_copy(llvm::Value *variable);

/// What one store or copy, and nothing else, writes to a stack variable; looks through both.
llvm::Value *only_value_of(llvm::Value *variable);
/// The address in a descriptor that is written once, and that is no allocatable's or pointer's.
llvm::Value *fixed_address_in(llvm::Value *descriptor);

/// What code does with the memory at an address, also in the functions that it is passed to.
struct Usage {
  explicit Usage(llvm::Value *address, const llvm::DataLayout &layout);

  llvm::SmallBitVector words_read;
  llvm::SmallVector<llvm::Instruction *> writes;
  /// The address goes where it cannot be followed, or is used with offsets that are not constant.
  bool escapes = false;

  bool is_only_read() const { return writes.empty() && !escapes; }
};

} // namespace davit::flang
