// Clang tells some things within a function apart only by the order in which it meets them, which
// is not the same for the host and for the device.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringMap.h>

namespace davit::cc {

using namespace clang;

/// For one function, or for the types outside all functions.
class Namesakes {
public:
  /// `instance` is empty unless the function is one of several that Clang names its regions after
  /// alike.
  Namesakes(ASTContext &context, std::string instance)
      : context_(context), instance_(std::move(instance)) {}

  /// The regions on one line, as of a macro, are each moved to a file of their own. Clang puts a
  /// hash of the name of a file that does not exist into a kernel's.
  void separate(OMPExecutableDirective &region) {
    SourceManager &sources = context_.getSourceManager();
    const PresumedLoc place = sources.getPresumedLoc(region.getBeginLoc());
    const std::string file = place.getFilename();
    const unsigned count = ++counts_[file + ':' + std::to_string(place.getLine())];
    if (count == 1 && instance_.empty())
      return;
    const std::string name = file + " (region " + std::to_string(count) + instance_ + ")";
    const FileID own = sources.createFileID(
        llvm::MemoryBuffer::getMemBufferCopy(std::string(place.getLine(), '\n'), name));
    region.setLocStart(sources.translateLineCol(own, place.getLine(), 1));
  }

  /// A local type that has no name, or that of another, is named after its place.
  void separate(TagDecl &type) {
    separate_members(type);
    if (!type.isThisDeclarationADefinition() || type.isExternallyVisible() ||
        type.getTypedefNameForAnonDecl() || is_anonymous_member(type))
      return;
    if (type.getName().empty())
      return rename(type, "unnamed");
    const auto [first, is_new] = types_.try_emplace(type.getName(), &type);
    if (is_new)
      return;
    if (TagDecl *other = std::exchange(first->second, nullptr))
      rename(*other, first->first());
    rename(type, first->first());
  }

  /// The same for an unnamed type in a class or a namespace. In a namespace a name would give it
  /// linkage, so it moves into an unnamed one. That is inline, for lookup by a call's arguments.
  void separate_unnamed(TagDecl &type) {
    const auto *record = dyn_cast<CXXRecordDecl>(&type);
    if (!type.isThisDeclarationADefinition() || (record && record->isLambda()))
      return;
    separate_members(type);
    if (!type.getName().empty() || type.isExternallyVisible() || type.getTypedefNameForAnonDecl() ||
        is_anonymous_member(type))
      return;
    rename(type, "unnamed");
    if (DeclContext *scope = type.getDeclContext()->getRedeclContext(); scope->isFileContext()) {
      DeclContext *written_in = type.getLexicalDeclContext();
      type.setDeclContext(NamespaceDecl::Create(context_, scope, /*Inline=*/true, {}, {}, nullptr,
                                                nullptr, /*Nested=*/false));
      type.setLexicalDeclContext(written_in);
    }
  }

private:
  void separate_members(TagDecl &type) {
    for (Decl *member : type.noload_decls())
      if (auto *inner = dyn_cast<TagDecl>(member))
        separate_unnamed(*inner);
  }

  void rename(TagDecl &type, StringRef stem) {
    const unsigned line = context_.getSourceManager().getExpansionLineNumber(type.getLocation());
    std::string name = stem.str() + "__" + std::to_string(line);
    if (const unsigned count = ++counts_[name]; count > 1)
      name += '_' + std::to_string(count);
    for (TagDecl *declaration : type.redecls())
      declaration->setDeclName(&context_.Idents.get(name));
  }

  static bool is_anonymous_member(const TagDecl &type) {
    const auto *record = dyn_cast<RecordDecl>(&type);
    return record && record->isAnonymousStructOrUnion();
  }

  ASTContext &context_;
  std::string instance_;
  llvm::StringMap<unsigned> counts_;
  llvm::StringMap<TagDecl *> types_; ///< Null once it is renamed.
};

} // namespace davit::cc
