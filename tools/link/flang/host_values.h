// Flang evaluates the bounds of a combined construct's loop on the host, and hands them to the
// region. A bound that reads mapped data must see the device's copy, so the kernel evaluates that
// part itself.
#pragma once

#include "tools/link/flang/directive.h"

namespace davit::flang {

class HostValues {
public:
  /// `pass` gives the kernel a scalar of the host's.
  HostValues(llvm::IRBuilder<> &kernel, const Directive &region,
             std::function<llvm::Value *(llvm::Value *)> pass)
      : kernel_(kernel), layout_(region.place()->getDataLayout()), pass_(std::move(pass)) {}

  /// Says where the kernel has a variable of the host's.
  void add_mapped(const Variable &variable, llvm::Value *in_kernel);

  llvm::Value *in_kernel(llvm::Value *value);

private:
  struct Mapped {
    const Variable *variable;
    llvm::Value *in_kernel;
  };
  /// An address within a mapped variable.
  struct Place {
    Mapped mapped;
    int64_t offset;
  };

  std::optional<Place> place_of(llvm::Value *address) const;
  bool is_on_device(llvm::Value *value);

  llvm::IRBuilder<> &kernel_;
  const llvm::DataLayout &layout_;
  std::function<llvm::Value *(llvm::Value *)> pass_;
  llvm::DenseMap<llvm::Value *, Mapped> mapped_;
  llvm::DenseMap<llvm::Value *, bool> is_on_device_;
  llvm::DenseMap<llvm::Value *, llvm::Value *> made_;
};

} // namespace davit::flang
