// Where the LLVM that Davit was built against has its programs and libraries.
#pragma once

namespace davit::llvm_installation {

// Not constants: conda rewrites the paths when it installs a package, which changes their length.
extern const char *const kClang;
extern const char *const kClangxx;
extern const char *const kLld;
extern const char *const kLibraries;

} // namespace davit::llvm_installation
