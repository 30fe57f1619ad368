// The repairs that edit each function's syntax tree before Clang generates code from it.
#pragma once

#include <memory>

namespace clang {
class ASTConsumer;
} // namespace clang

namespace davit::cc {

std::unique_ptr<clang::ASTConsumer> make_ast_repairs(bool sanitizes);

} // namespace davit::cc
