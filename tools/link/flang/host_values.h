// Flang evaluates the bounds of a combined construct's loop on the host, and hands them to the
// region. A bound that reads mapped data must see the device's copy, so the kernel evaluates that
// part itself.
#pragma once

#include "tools/link/flang/directive.h"

#include <map>

namespace davit::flang {

class HostValues {
public:
  /// `pass` gives the kernel a scalar of the host's.
  HostValues(llvm::IRBuilder<> &kernel, const Directive &region,
             std::function<llvm::Value *(llvm::Value *)> pass)
      : kernel_(kernel), layout_(region.place()->getDataLayout()), pass_(std::move(pass)) {}

  /// Says where the host and the kernel have one of the region's variables.
  void add(const Variable &variable, llvm::Value *on_host, llvm::Value *in_kernel);

  llvm::Value *in_kernel(llvm::Value *value);

private:
  struct Mapped {
    const Variable *variable;
    llvm::Value *in_kernel; ///< Null if the kernel has the host's value.
  };
  /// An address within a mapped variable.
  struct Place {
    Mapped mapped;
    int64_t offset;
  };

  std::pair<llvm::Value *, int64_t> object_at(llvm::Value *address) const;
  std::optional<Place> place_of(llvm::Value *address) const;
  bool is_on_device(llvm::Value *value);

  llvm::IRBuilder<> &kernel_;
  const llvm::DataLayout &layout_;
  std::function<llvm::Value *(llvm::Value *)> pass_;
  /// By the object that holds them, which may be a common block, and their offset there.
  llvm::DenseMap<llvm::Value *, std::map<int64_t, Mapped>> mapped_;
  llvm::DenseMap<llvm::Value *, bool> is_on_device_;
  llvm::DenseMap<llvm::Value *, llvm::Value *> made_;
};

} // namespace davit::flang
