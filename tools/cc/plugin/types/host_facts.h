// What the host's compilation of a file tells those for its devices, which read its bitcode.
//
// A header may choose types by the processor's macros, such as __AVX__, so a device gets the
// host's. But where device code would then use the processor's intrinsics, a device gets none of
// the SIMD macros, so that headers take their portable paths. Shared types then get the host's
// layouts.
#pragma once

#include "tools/cc/plugin/host_notes.h"
#include "tools/cc/plugin/types/layouts.h"
#include "tools/cc/plugin/types/portable_paths.h"

#include <clang/Basic/Builtins.h>
#include <clang/Basic/MacroBuilder.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>

namespace davit::cc {

struct HostFacts {
  static constexpr StringRef kMetadata = "davit.host_facts";

  std::string processor_macros; ///< As lines of #define.
  bool uses_intrinsics = false;
  std::vector<std::string> x86_folders; ///< Where that code is.
  Layouts layouts;

  /// A macro may have been chosen for the processor, or its use.
  void note_x86_code(SourceLocation place, const Preprocessor &preprocessor) {
    const SourceManager &sources = preprocessor.getSourceManager();
    for (const SourceLocation part :
         {sources.getSpellingLoc(place), sources.getExpansionLoc(place)})
      if (std::string folder = folder_of(part, preprocessor);
          !folder.empty() && !llvm::is_contained(x86_folders, folder))
        x86_folders.push_back(std::move(folder));
  }

  void write(llvm::Module &module) const {
    std::string text;
    llvm::raw_string_ostream(text)
        << llvm::json::Value(llvm::json::Object{{"macros", processor_macros},
                                                {"intrinsics", uses_intrinsics},
                                                {"folders", x86_folders},
                                                {"layouts", object_of(layouts)}});
    write_host_notes(module, kMetadata, {{"json", text}});
  }

  /// There are none if the file has no device code.
  static HostFacts read(StringRef path) {
    HostFacts facts;
    const HostNotes notes = read_host_notes(path, kMetadata);
    if (notes.empty())
      return facts;
    const llvm::json::Value value = llvm::cantFail(llvm::json::parse(notes.begin()->second));
    llvm::json::Path::Root root;
    llvm::json::ObjectMapper object(value, root);
    object.map("macros", facts.processor_macros);
    object.map("intrinsics", facts.uses_intrinsics);
    object.map("folders", facts.x86_folders);
    object.map("layouts", facts.layouts);
    return facts;
  }
};

inline std::string processor_macros_of(const TargetInfo &target, const LangOptions &options) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  MacroBuilder builder(stream);
  target.getTargetDefines(options, builder);
  return text;
}

/// Clang's intrinsics are inline functions that name the features they need, or macros for
/// builtins.
inline bool needs_host_processor(const Decl &declaration) {
  const auto *function = dyn_cast<FunctionDecl>(&declaration);
  const unsigned builtin = function ? function->getBuiltinID() : 0;
  return (builtin && declaration.getASTContext().BuiltinInfo.isTSBuiltin(builtin)) ||
         (declaration.hasAttr<TargetAttr>() && declaration.hasAttr<AlwaysInlineAttr>());
}

/// Lines of #undef, for each macro that tells of an extension of the host's instructions.
inline std::string without_extensions(const Preprocessor &preprocessor, const HostFacts &host) {
  TargetOptions options;
  options.Triple = preprocessor.getAuxTargetInfo()->getTriple().str();
  options.CPU = "x86-64";
  options.CodeModel = "default";
  const IntrusiveRefCntPtr<TargetInfo> plain =
      TargetInfo::CreateTargetInfo(preprocessor.getDiagnostics(), options);
  const std::string kept = processor_macros_of(*plain, preprocessor.getLangOpts());
  std::string lines;
  for (StringRef line : llvm::split(host.processor_macros, '\n'))
    if (line.consume_front("#define ") && !StringRef(kept).contains(line))
      lines += "#undef " + line.split(' ').first.str() + "\n";
  for (const char *name : {"__MMX__", "__SSE__", "__SSE_MATH__", "__SSE2__", "__SSE2_MATH__"})
    lines += std::string("#undef ") + name + "\n";
  return lines;
}

/// Clang 22 has given the device the macros of a plain x86-64, and Clang 23 those of the host. The
/// user's -D and -U still come last.
inline void set_processor_macros(Preprocessor &preprocessor, const HostFacts &host) {
  const std::string lines =
      host.uses_intrinsics ? without_extensions(preprocessor, host) : host.processor_macros;
  if (!host.x86_folders.empty())
    preprocessor.addPPCallbacks(std::make_unique<PortablePaths>(preprocessor, host.x86_folders));
  std::string all = preprocessor.getPredefines();
  if (const size_t place = all.find("# 1 \"<command line>\""); place != std::string::npos)
    preprocessor.setPredefines(all.insert(place, lines));
}

/// An inline function from a portable path must not be taken for another file's of the same name.
inline void keep_inline_functions_apart(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (function.hasLinkOnceODRLinkage()) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      function.setComdat(nullptr);
    }
}

} // namespace davit::cc
