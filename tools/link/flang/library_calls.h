// The parts of connect_output and adapt_library_calls.
#pragma once

#include "tools/link/ir/calls.h"
#include "tools/link/ir/fortran_names.h"

namespace davit::flang {

/// Whether it is one of Flang's run-time functions, whose own name starts with one of `starts`.
inline bool is_runtime_function(const llvm::Function &function,
                                llvm::ArrayRef<llvm::StringRef> starts) {
  llvm::StringRef name = function.getName();
  return name.consume_front(kFlangRuntimePrefix) &&
         llvm::any_of(starts, [&](llvm::StringRef start) { return name.starts_with(start); });
}

inline bool calls_runtime(const llvm::Module &module, llvm::ArrayRef<llvm::StringRef> starts) {
  return llvm::any_of(module, [&](const llvm::Function &function) {
    return is_runtime_function(function, starts);
  });
}

/// type_descriptions.cpp
void list_derived_types(llvm::Module &host, llvm::Module &device);
/// complex_calls.cpp
void pass_complex_values_in_parts(llvm::Module &device);
/// missing_functions.cpp
void name_what_may_be_missing(llvm::Module &device);

} // namespace davit::flang
