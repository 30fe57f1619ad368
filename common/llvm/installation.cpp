#include "common/llvm/installation.h"

namespace davit::llvm_installation {

const char *const kClang = DAVIT_CLANG;
const char *const kClangxx = DAVIT_CLANGXX;
const char *const kFlang = DAVIT_FLANG;
const char *const kLld = DAVIT_LLD;
const char *const kLibompFolder = DAVIT_LIBOMP_FOLDER;
const char *const kLibompRpath = DAVIT_LIBOMP_RPATH;

} // namespace davit::llvm_installation
