// Describes the layouts of shared types on the host, and holds a device's to them.
#pragma once

#include "tools/cc/plugin/types/shared_types.h"

#include <clang/AST/RecordLayout.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/MultiplexExternalSemaSource.h>
#include <llvm/Support/JSON.h>

#include <map>

namespace davit::cc {

/// All in bits.
struct Layout {
  uint64_t size = 0;
  uint64_t alignment = 0;
  /// The offset and size of each member by its name, and of each base and unnamed one by its place.
  std::map<std::string, std::vector<uint64_t>> parts;

  bool operator==(const Layout &) const = default;
};

/// A name has several where it belongs to a template's local class or variable.
using Layouts = std::map<std::string, std::vector<Layout>>;

template <class T> llvm::json::Object object_of(const std::map<std::string, T> &map) {
  llvm::json::Object object;
  for (const auto &[key, value] : map)
    object[key] = value;
  return object;
}

inline llvm::json::Value toJSON(const Layout &layout) {
  return llvm::json::Object{
      {"size", layout.size}, {"alignment", layout.alignment}, {"parts", object_of(layout.parts)}};
}

inline bool fromJSON(const llvm::json::Value &value, Layout &layout, llvm::json::Path path) {
  llvm::json::ObjectMapper object(value, path);
  return object && object.map("size", layout.size) && object.map("alignment", layout.alignment) &&
         object.map("parts", layout.parts);
}

/// The same in the host's and a device's compilation.
inline std::string key_of(const NamedDecl &declaration) {
  const ASTContext &context = declaration.getASTContext();
  const auto *record = dyn_cast<RecordDecl>(&declaration);
  std::string key =
      record
          ? QualType(context.getCanonicalTagType(record)).getAsString(context.getPrintingPolicy())
          : declaration.getNameAsString();
  if (!record || record->getParentFunctionOrMethod())
    key += ":" + std::to_string(
                     context.getSourceManager().getPresumedLineNumber(declaration.getLocation()));
  return key;
}

inline std::string key_of_part(const FieldDecl &field) {
  return field.getIdentifier() ? field.getNameAsString()
                               : "number " + std::to_string(field.getFieldIndex() + 1);
}

inline std::string key_of_base(size_t index) { return "base " + std::to_string(index + 1); }

inline Layout layout_of(const RecordDecl &record) {
  const ASTContext &context = record.getASTContext();
  const ASTRecordLayout &actual = context.getASTRecordLayout(&record);
  Layout layout{static_cast<uint64_t>(context.toBits(actual.getSize())),
                static_cast<uint64_t>(context.toBits(actual.getAlignment()))};
  for (const FieldDecl *field : record.fields())
    layout.parts[key_of_part(*field)] = {
        actual.getFieldOffset(field->getFieldIndex()),
        field->isBitField() ? field->getBitWidthValue() : context.getTypeSize(field->getType())};
  if (const auto *derived = dyn_cast<CXXRecordDecl>(&record))
    for (const auto &[index, base] : llvm::enumerate(derived->bases())) {
      const CXXRecordDecl *inherited = class_of(base.getType());
      const CharUnits offset = base.isVirtual() ? actual.getVBaseClassOffset(inherited)
                                                : actual.getBaseClassOffset(inherited);
      layout.parts[key_of_base(index)] = {static_cast<uint64_t>(context.toBits(offset)),
                                          context.getTypeSize(base.getType())};
    }
  return layout;
}

/// Only a size: the variable's, or that of what it points to. Records answer for themselves.
inline Layout layout_of(const VarDecl &variable) {
  QualType type = variable.getType().getNonReferenceType();
  while (type->isPointerType())
    type = type->getPointeeType();
  const bool has_size = type->isObjectType() && !type->isRecordType() &&
                        !type->isIncompleteType() && !type->isDependentType() &&
                        type->isConstantSizeType();
  return {has_size ? variable.getASTContext().getTypeSize(type) : 0};
}

inline Layouts describe_layouts(const SharedTypes &shared) {
  Layouts layouts;
  const auto describe = [&](const auto *declaration) {
    std::vector<Layout> &known = layouts[key_of(*declaration)];
    if (Layout layout = layout_of(*declaration); !llvm::is_contained(known, layout))
      known.push_back(std::move(layout));
  };
  llvm::for_each(shared.records, describe);
  llvm::for_each(shared.variables, describe);
  return layouts;
}

/// Empty if a device that has the one layout reads data of the other rightly.
inline std::string difference_between(const Layout &host, const Layout &device) {
  const auto contrast = [](const Twine &what, uint64_t on_host, uint64_t on_device) {
    const uint64_t unit = (on_host | on_device) % 8 ? 1 : 8;
    return (what + " is " + Twine(on_host / unit) + (unit == 1 ? " bits" : " bytes") +
            " on the host and " + Twine(on_device / unit) + " on the device")
        .str();
  };
  if (host.size != device.size)
    return contrast("its size", host.size, device.size);
  if (host.alignment < device.alignment)
    return contrast("its alignment", host.alignment, device.alignment);
  for (const auto &[name, place] : device.parts)
    if (const auto other = host.parts.find(name);
        other != host.parts.end() && other->second != place) {
      const size_t which = other->second[0] == place[0] ? 1 : 0;
      return contrast((which ? "the size of its member '" : "the offset of its member '") + name +
                          "'",
                      other->second[which], place[which]);
    }
  return {};
}

inline void check_layouts(const SharedTypes &shared, const Layouts &host, StringRef remedy) {
  const auto check = [&](const auto *declaration) {
    const auto known = host.find(key_of(*declaration));
    if (known == host.end())
      return;
    const Layout own = layout_of(*declaration);
    if (llvm::any_of(known->second,
                     [&](const Layout &layout) { return difference_between(layout, own).empty(); }))
      return;
    DiagnosticsEngine &diagnostics = declaration->getASTContext().getDiagnostics();
    diagnostics.Report(
        declaration->getLocation(),
        diagnostics.getCustomDiagID(DiagnosticsEngine::Error,
                                    "%0 passes between the host and a device, but %1; %2"))
        << declaration << difference_between(known->second.front(), own) << remedy;
  };
  llvm::for_each(shared.records, check);
  llvm::for_each(shared.variables, check);
}

/// Gives a record the host's layout where the two differ only by alignment and padding.
class HostLayouts : public ExternalSemaSource {
public:
  explicit HostLayouts(const Layouts &host) : host_(host) {}

  /// With modules, as in C++20, or a precompiled header, Clang has a source of its own already.
  static void impose(const Layouts &host, ASTContext &context) {
    IntrusiveRefCntPtr<ExternalSemaSource> source = llvm::makeIntrusiveRefCnt<HostLayouts>(host);
    if (auto *reader = dyn_cast_if_present<ExternalSemaSource>(context.getExternalSource()))
      source = llvm::makeIntrusiveRefCnt<MultiplexExternalSemaSource>(reader, source);
    context.setExternalSource(source);
  }

  bool layoutRecordType(const RecordDecl *record, uint64_t &size, uint64_t &alignment,
                        llvm::DenseMap<const FieldDecl *, uint64_t> &fields,
                        llvm::DenseMap<const CXXRecordDecl *, CharUnits> &bases,
                        llvm::DenseMap<const CXXRecordDecl *, CharUnits> &) override {
    const auto known = host_.find(key_of(*record));
    const auto *derived = dyn_cast<CXXRecordDecl>(record);
    if (known == host_.end() || (derived && derived->getNumVBases()) ||
        !asked_.insert(record).second)
      return false;
    // This asks again, and gets Clang's own layout, which the answer then replaces.
    const Layout own = layout_of(*record);
    const auto host = llvm::find_if(
        known->second, [&](const Layout &layout) { return can_take(*record, own, layout); });
    if (host == known->second.end() || llvm::is_contained(known->second, own))
      return false;
    const auto offset_of = [&](const std::string &part) {
      return (host->parts.contains(part) ? *host : own).parts.at(part)[0];
    };
    size = host->size;
    alignment = host->alignment;
    for (const FieldDecl *field : record->fields())
      fields[field] = offset_of(key_of_part(*field));
    if (derived)
      for (const auto &[index, base] : llvm::enumerate(derived->bases()))
        bases[class_of(base.getType())] = record->getASTContext().toCharUnitsFromBits(
            static_cast<int64_t>(offset_of(key_of_base(index))));
    return true;
  }

private:
  static bool can_take(const RecordDecl &record, const Layout &own, const Layout &host) {
    const bool has_same_parts =
        llvm::equal(own.parts, host.parts, [](const auto &mine, const auto &theirs) {
          return mine.first == theirs.first && mine.second[1] == theirs.second[1];
        });
    if (!has_same_parts)
      return difference_between(host, own).empty();
    return llvm::all_of(record.fields(), [&](const FieldDecl *field) {
      const std::string part = key_of_part(*field);
      const uint64_t needed = record.getASTContext().getTypeAlign(field->getType());
      return (host.parts.at(part) == own.parts.at(part) && host.alignment >= own.alignment) ||
             (host.parts.at(part)[0] | host.alignment) % needed == 0;
    });
  }

  const Layouts &host_;
  llvm::DenseSet<const RecordDecl *> asked_;
};

} // namespace davit::cc
