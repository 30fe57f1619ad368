// Which functions a call through a pointer can reach.
#pragma once

#include "tools/link/ir/rewrite.h"

#include <map>

namespace davit {

/// Where a virtual call finds its function.
struct Slot {
  llvm::LoadInst *table = nullptr; ///< Null if the call has another form.
  int64_t offset = 0;
};

class Callees {
public:
  explicit Callees(llvm::Module &module);

  /// The functions whose address the program has.
  const Functions &addressed() const { return addressed_; }

  struct Possible {
    std::vector<llvm::Function *> functions;
    /// The pointer may have been made on the host.
    bool may_be_foreign = false;
  };
  Possible of(llvm::CallInst &call) const;

private:
  void note_virtual_table(llvm::GlobalVariable &table);
  std::optional<Functions> overriders_in(Slot slot, llvm::FunctionType *type) const;

  Functions addressed_;
  /// By type, those whose address is somewhere else than in a virtual table.
  llvm::DenseMap<llvm::FunctionType *, Functions> plain_;
  /// By type, and then by the offset from where an object points into the table.
  llvm::DenseMap<llvm::FunctionType *, std::map<int64_t, Functions>> virtual_;
  /// By the class that a call is made through, the places in tables to which it may point.
  llvm::DenseMap<llvm::Metadata *, std::vector<std::pair<llvm::GlobalVariable *, uint64_t>>>
      places_;
  /// Some table does not say which classes it serves.
  bool has_unnamed_table_ = false;
};

/// Whether the use is one by which the program gets the function's address.
bool takes_address(const llvm::Use &use);

} // namespace davit
