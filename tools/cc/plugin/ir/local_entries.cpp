// Keeps what is local to a file or to a binary from being taken for another's.
//
// Clang names the kernel of a static function after the header that it is in, and merges all of one
// name. It gives a hidden or file-local variable no entry at all. Here what is local to a file gets
// a hash of the host's module in its name, and the host notes the new names for the devices.
#include "tools/cc/plugin/host_notes.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Frontend/Offloading/Utility.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/xxhash.h>

using namespace llvm;

namespace davit::cc {
namespace {

constexpr StringRef kNotes = "davit.entry_names";
constexpr StringRef kKernelPrefix = "__omp_offloading_";
constexpr StringRef kEntryPrefix = ".offloading.entry.";
constexpr unsigned kNameInEntry = 5;

uint64_t number_at(const MDNode &row, unsigned index) {
  return mdconst::extract<ConstantInt>(row.getOperand(index))->getZExtValue();
}

StringRef text_at(const MDNode &row, unsigned index) {
  return cast<MDString>(row.getOperand(index))->getString();
}

void rename(GlobalValue *value, const Twine &name) {
  if (!value)
    return;
  value->setName(name);
  if (auto *object = dyn_cast<GlobalObject>(value); object && object->hasComdat())
    object->setComdat(value->getParent()->getOrInsertComdat(value->getName()));
}

void rename_entry(Module &module, const std::string &from, const std::string &to) {
  GlobalVariable *entry = module.getNamedGlobal(kEntryPrefix.str() + from);
  if (!entry)
    return;
  rename(entry, kEntryPrefix + to);
  cast<GlobalVariable>(entry->getInitializer()->getOperand(kNameInEntry)->stripPointerCasts())
      ->replaceInitializer(ConstantDataArray::getString(module.getContext(), to));
}

/// davit-link knows a kernel's outlined functions and environments by their names, which begin with
/// its own.
void rename_parts_of_kernels(Module &module, const HostNotes &names) {
  for (GlobalValue &value : module.global_values()) {
    const std::string name = value.getName().str();
    if (!name.starts_with(kKernelPrefix) ||
        !(value.hasLocalLinkage() || name.ends_with("_environment")))
      continue;
    for (size_t end = name.rfind('_'); end > kKernelPrefix.size(); end = name.rfind('_', end - 1))
      if (const auto own = names.find(name.substr(0, end)); own != names.end()) {
        rename(&value, own->second + name.substr(end));
        break;
      }
  }
}

class HostEntries {
public:
  explicit HostEntries(Module &module) : module_(module) {}

  /// Clang's row is {0, disk, file, function, line, count on that line, order}.
  void add_kernel(const MDNode &row) {
    std::string rest =
        formatv("_{0:x-}_{1}_l{2}", number_at(row, 2), text_at(row, 3), number_at(row, 4));
    if (const uint64_t count = number_at(row, 5))
      rest += '_' + std::to_string(count);
    const std::string name = kKernelPrefix.str() + utohexstr(number_at(row, 1), true) + rest;
    GlobalVariable *id = module_.getNamedGlobal('.' + name + ".region_id");
    if (!id)
      return;
    // Each binary runs its own kernel, which may call a hidden function.
    id->setVisibility(GlobalValue::HiddenVisibility);
    if (const GlobalValue *function = module_.getNamedValue(text_at(row, 3));
        function && !function->hasLocalLinkage())
      return;
    const std::string &own = names[name] = kKernelPrefix.str() + tag() + rest;
    rename(id, '.' + own + ".region_id");
    rename_entry(module_, name, own);
  }

  /// Clang's row is {1, name, flags, order}.
  void add_variable(const MDNode &row) {
    const std::string name = text_at(row, 1).str();
    GlobalVariable *variable = module_.getNamedGlobal(name);
    if (!variable || variable->isDeclaration() || variable->isThreadLocal())
      return;
    if (name.ends_with("_decl_tgt_ref_ptr"))
      return add_pointer(*variable);
    // A constant's copy is as good as the original, and code that reads it is better off.
    if (variable->isConstant() || module_.getNamedGlobal(kEntryPrefix.str() + name) ||
        !(variable->hasLocalLinkage() || variable->hasHiddenVisibility()))
      return;
    const std::string &own = names[name] = variable->hasLocalLinkage() ? name + '$' + tag() : name;
    offloading::emitOffloadingEntry(
        module_, object::OFK_OpenMP, variable, own,
        module_.getDataLayout().getTypeAllocSize(variable->getValueType()), number_at(row, 2), 0);
  }

  HostNotes names;

private:
  /// By which the device reaches a `link` variable.
  void add_pointer(GlobalVariable &pointer) {
    const auto *target = dyn_cast<GlobalVariable>(pointer.getInitializer()->stripPointerCasts());
    if (!target || !(target->hasLocalLinkage() || target->hasHiddenVisibility()))
      return;
    pointer.setVisibility(GlobalValue::HiddenVisibility);
    if (!target->hasLocalLinkage())
      return;
    const std::string name = pointer.getName().str();
    const size_t end = name.rfind("_decl_tgt_ref_ptr");
    const std::string &own = names[name] = name.substr(0, end) + '$' + tag() + name.substr(end);
    rename(&pointer, own);
    rename_entry(module_, name, own);
  }

  /// One source may be compiled twice with other options, so its path would not do.
  const std::string &tag() {
    if (tag_.empty()) {
      std::string bitcode;
      raw_string_ostream stream(bitcode);
      WriteBitcodeToFile(module_, stream);
      tag_ = utohexstr(xxh3_64bits(bitcode), true);
    }
    return tag_;
  }

  Module &module_;
  std::string tag_;
};

} // namespace

void name_entries_on_host(Module &module) {
  const NamedMDNode *rows = module.getNamedMetadata("omp_offload.info");
  if (!rows)
    return;
  HostEntries entries(module);
  for (const MDNode *row : rows->operands())
    number_at(*row, 0) == 0 ? entries.add_kernel(*row) : entries.add_variable(*row);
  write_host_notes(module, kNotes, entries.names);
}

void name_entries_on_device(Module &module, StringRef host_bitcode) {
  const HostNotes names = read_host_notes(host_bitcode, kNotes);
  // davit-link takes the variables to export from this list.
  if (NamedMDNode *rows = module.getNamedMetadata("omp_offload.info"))
    for (MDNode *row : rows->operands())
      if (number_at(*row, 0) != 0)
        if (const auto own = names.find(text_at(*row, 1).str()); own != names.end())
          row->replaceOperandWith(1, MDString::get(module.getContext(), own->second));
  for (const auto &[from, to] : names) {
    GlobalValue *value = module.getNamedValue(from);
    if (!value || value->isDeclaration())
      continue;
    rename(value, to);
    rename_entry(module, from, to);
    if (value->hasLocalLinkage())
      value->setLinkage(GlobalValue::ExternalLinkage);
    value->setVisibility(GlobalValue::ProtectedVisibility);
  }
  rename_parts_of_kernels(module, names);
  // A hidden declaration would hide the definition from the runtime.
  for (GlobalVariable &variable : module.globals())
    if (variable.isDeclaration() && variable.hasHiddenVisibility() &&
        variable.getName() != "__dso_handle")
      variable.setVisibility(GlobalValue::ProtectedVisibility);
}

} // namespace davit::cc
