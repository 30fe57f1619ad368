// The repairs that give C++ types the same layout and meaning on a device as on the host.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace davit::cc {

/// Must be made before the preprocessor starts, and see each declaration before code generation.
std::unique_ptr<clang::ASTConsumer> make_type_repairs(clang::CompilerInstance &compiler);

} // namespace davit::cc
