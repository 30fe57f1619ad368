// Where the LLVM that Davit was built against has its programs and libraries.
#pragma once

namespace davit::llvm_installation {

// Not constants: conda rewrites the paths when it installs a package, which changes their length.
extern const char *const kClang;
extern const char *const kClangxx;
extern const char *const kFlang;
extern const char *const kLld;
extern const char *const kLibompFolder;
/// Empty where the loader finds libomp by itself.
extern const char *const kLibompRpath;

} // namespace davit::llvm_installation
