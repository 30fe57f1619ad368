// Lets a target region say `config().scale` or `std::get<0>(pair).x`.
//
// Clang tries each member that a region names as an implicit `map` item. Where the object is a
// call's result, it rightly gives up, but also reports the error that is meant for a clause that
// says so. So that error is turned off outside the directives themselves.
#pragma once

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>

namespace davit::cc {

inline void allow_members_of_calls(clang::Preprocessor &preprocessor) {
  using clang::diag::Severity;
  const auto set = [&diagnostics = preprocessor.getDiagnostics()](Severity severity,
                                                                  clang::SourceLocation from) {
    diagnostics.setSeverity(clang::diag::err_omp_non_lvalue_in_map_or_motion_clauses, severity,
                            from);
  };
  set(Severity::Ignored, {});
  // A macro that holds a directive counts as one.
  preprocessor.setTokenWatcher([set, &sources = preprocessor.getSourceManager(),
                                last = clang::SourceLocation()](const clang::Token &token) mutable {
    if (!token.isOneOf(clang::tok::annot_pragma_openmp, clang::tok::annot_pragma_openmp_end))
      return;
    const clang::CharSourceRange place = sources.getExpansionRange(token.getLocation());
    if (place.getBegin() == last)
      return;
    if (token.is(clang::tok::annot_pragma_openmp))
      return set(Severity::Error, place.getBegin());
    set(Severity::Ignored, place.getEnd().getLocWithOffset(token.getLocation().isMacroID()));
    last = place.getBegin();
  });
}

} // namespace davit::cc
