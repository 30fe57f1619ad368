// Hides __x86_64__ from the headers that would give a GPU the host's assembly or intrinsics.
//
// The C library's headers need that macro, and others take the size of a word from it. So it is
// hidden only in the folders where the host found such code, as a library tests for it nearby.
#pragma once

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>

namespace davit::cc {

using namespace clang;

/// Empty for what is in no file, and for Clang's own headers, which have no portable path.
inline std::string folder_of(SourceLocation place, const Preprocessor &preprocessor) {
  const SourceManager &sources = preprocessor.getSourceManager();
  const OptionalFileEntryRef file = sources.getFileEntryRefForID(sources.getFileID(place));
  if (!file || file->getName().starts_with(
                   preprocessor.getHeaderSearchInfo().getHeaderSearchOpts().ResourceDir))
    return {};
  return sources.getFileManager().getCanonicalName(file->getDir()).str();
}

class PortablePaths : public PPCallbacks {
public:
  PortablePaths(Preprocessor &preprocessor, std::vector<std::string> folders)
      : preprocessor_(preprocessor), folders_(std::move(folders)) {}

  void FileChanged(SourceLocation place, FileChangeReason, SrcMgr::CharacteristicKind,
                   FileID) override {
    if (!llvm::is_contained(folders_, folder_of(place, preprocessor_))) {
      for (const auto &[name, definition] : std::exchange(hidden_, {}))
        preprocessor_.appendDefMacroDirective(name, definition, place);
      return;
    }
    for (const char *spelling : {"__x86_64__", "__x86_64", "__amd64__", "__amd64"}) {
      IdentifierInfo *name = preprocessor_.getIdentifierInfo(spelling);
      if (MacroInfo *definition = preprocessor_.getMacroInfo(name)) {
        hidden_.emplace_back(name, definition);
        preprocessor_.appendMacroDirective(name, new (preprocessor_.getPreprocessorAllocator())
                                                     UndefMacroDirective(place));
      }
    }
  }

private:
  Preprocessor &preprocessor_;
  std::vector<std::string> folders_;
  std::vector<std::pair<IdentifierInfo *, MacroInfo *>> hidden_;
};

} // namespace davit::cc
