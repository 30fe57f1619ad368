// A kernel is named after its function, and so after any lambda among that function's template
// arguments. Clang can number a lambda differently for the host and for the device.
#pragma once

#include "tools/cc/plugin/host_notes.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

namespace davit::cc {

using namespace clang;

/// Where the C++ ABI prescribes no number, Clang hands them out as it needs names. Such a lambda
/// gets its line and column instead, as in `{lambda(int)#42017}`.
class LocalLambdas {
public:
  void number(CXXRecordDecl &lambda) {
    CXXRecordDecl::LambdaNumbering numbering = lambda.getLambdaNumbering();
    if (numbering.ManglingNumber != 0 || lambda.isDependentContext())
      return;
    const SourceManager &sources = lambda.getASTContext().getSourceManager();
    const DeclContext *scope = lambda.getDeclContext();
    while (isa<CapturedDecl, LinkageSpecDecl>(scope))
      scope = scope->getParent();
    unsigned number = (sources.getExpansionLineNumber(lambda.getLocation()) % 1'000'000 * 1000) +
                      std::min(sources.getExpansionColumnNumber(lambda.getLocation()), 999U);
    // A macro or a pack can put several in one place.
    while (!taken_.insert({scope->getPrimaryContext(), number}).second)
      ++number;
    numbering.ManglingNumber = number;
    numbering.HasKnownInternalLinkage = true;
    lambda.setLambdaNumbering(numbering);
  }

private:
  llvm::DenseSet<std::pair<const DeclContext *, unsigned>> taken_;
};

/// In an inline function or a template the ABI counts lambdas from the first. If one is under an
/// #if for the host or a device, the later ones differ. So the host notes its name for each
/// function that holds a region, and the device takes that name.
class HostNames {
public:
  static constexpr StringRef kNotes = "davit.function_names";

  explicit HostNames(ASTContext &context)
      : real_(context.createMangleContext()),
        by_place_(ItaniumMangleContext::create(context, context.getDiagnostics(), place_of)) {}

  void note(const FunctionDecl &function, HostNotes &notes) const {
    const std::string name = name_of(*real_, function), key = name_of(*by_place_, function);
    if (name == key)
      return;
    notes[name] = key;
    if (const auto [known, is_new] = notes.try_emplace(key, name); known->second != name)
      known->second.clear();
  }

  /// False if the function needs another name, and cannot be given one.
  bool adopt(FunctionDecl &function, const HostNotes &notes) const {
    const std::string name = name_of(*real_, function), key = name_of(*by_place_, function);
    const auto on_host = notes.find(key);
    std::string wanted = on_host != notes.end() ? on_host->second : "";
    // One that only the device has must not be taken for the host's namesake.
    if (on_host == notes.end() && notes.contains(name))
      wanted = name + ".device";
    if (name == key || wanted.empty() || wanted == name)
      return true;
    if (isa<CXXConstructorDecl, CXXDestructorDecl>(function))
      return false;
    for (FunctionDecl *declaration : function.redecls())
      declaration->addAttr(AsmLabelAttr::CreateImplicit(function.getASTContext(), wanted));
    return true;
  }

  /// The host names the regions in all instances of a generic lambda after the function around it.
  /// The device would look for them in the lambda's template, and crash. This tells instances
  /// apart.
  std::string describe_instance(const FunctionDecl &instance) const {
    return " of instance " + digest_of(name_of(*by_place_, instance), instance);
  }

  std::string identity_of(const CXXRecordDecl &lambda) const {
    std::string name;
    llvm::raw_string_ostream text(name);
    by_place_->mangleCanonicalTypeName(lambda.getASTContext().getCanonicalTagType(&lambda), text);
    return digest_of(name, lambda);
  }

  /// Makes the device look for an instance's regions under the name of that function.
  void name_after(const FunctionDecl &outer, FunctionDecl &instance) const {
    if (instance.hasAttr<OMPDeclareTargetDeclAttr>())
      return;
    const std::string name = name_of(*real_, outer);
    instance.addAttr(AsmLabelAttr::CreateImplicit(instance.getASTContext(),
                                                  name.empty() ? outer.getName() : name));
  }

private:
  static std::string digest_of(std::string name, const NamedDecl &declaration) {
    const SourceManager &sources = declaration.getASTContext().getSourceManager();
    if (!declaration.isExternallyVisible())
      name +=
          sources.getPresumedLoc(sources.getLocForEndOfFile(sources.getMainFileID())).getFilename();
    return llvm::utohexstr(llvm::xxh3_64bits(name), true);
  }

  static UnsignedOrNone place_of(ASTContext &context, const NamedDecl *declaration) {
    const auto *lambda = dyn_cast<CXXRecordDecl>(declaration);
    if (!lambda || !lambda->isLambda())
      return std::nullopt;
    if (lambda->hasKnownLambdaInternalLinkage())
      return lambda->getLambdaManglingNumber();
    const SourceManager &sources = context.getSourceManager();
    const std::array<unsigned, 2> offsets = {
        sources.getFileOffset(sources.getExpansionLoc(lambda->getLocation())),
        sources.getFileOffset(sources.getSpellingLoc(lambda->getLocation()))};
    const ArrayRef bytes(reinterpret_cast<const uint8_t *>(offsets.data()), sizeof offsets);
    return static_cast<unsigned>(llvm::xxh3_64bits(bytes) >> 34) | 1U << 30;
  }

  static std::string name_of(MangleContext &mangler, const FunctionDecl &function) {
    std::string name;
    llvm::raw_string_ostream text(name);
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
      mangler.mangleName({constructor, Ctor_Complete}, text);
    else if (const auto *destructor = dyn_cast<CXXDestructorDecl>(&function))
      mangler.mangleName({destructor, Dtor_Complete}, text);
    else if (mangler.shouldMangleDeclName(&function))
      mangler.mangleName(&function, text);
    return name;
  }

  std::unique_ptr<MangleContext> real_;
  std::unique_ptr<MangleContext> by_place_;
};

} // namespace davit::cc
