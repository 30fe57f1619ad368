// The repairs that give each kernel and device variable one name, which the host and the device
// agree on and which nothing else has.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace davit::cc {

/// Must see each declaration before code generation does.
std::unique_ptr<clang::ASTConsumer> make_name_repairs(clang::CompilerInstance &compiler);

} // namespace davit::cc
