// Repairs what Flang tells the runtime about a directive's variables.
#include "common/abi/map_hints.h"
#include "common/support/fortran_names.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>

using namespace llvm;

namespace davit::flang {
namespace {

std::string plain_name(StringRef name) {
  name.consume_back(".implicit_map");
  std::string text = fortran_name(name).value_or(name.str());
  std::ranges::replace(text, '.', '%');
  // Flang spells out the conversions of subscripts, and the kinds of numbers.
  static const Regex kConversion("int\\(([^(),]*),kind=8\\)|([0-9])_8");
  while (kConversion.match(text))
    text = kConversion.sub("\\1\\2", text);
  return text;
}

/// Flang names only what a clause lists, and then not its data.
void name_items(Variable &variable) {
  const std::string name = plain_name(variable.note.name);
  for (Item &item : variable.items)
    if (!name.empty() || item.name == "unknown")
      item.name = name;
  std::string descriptor;
  for (const auto &[index, member] : described_items(variable)) {
    if (!member->name.empty())
      descriptor = plain_name(member->name);
    if (!descriptor.empty())
      variable.items[index].name = descriptor;
  }
}

/// A device never changes a descriptor for good, and its copy may be older than the host's, or
/// absent where the data is present.
void mark_descriptors(Variable &variable) {
  const auto mark = [&](size_t index) {
    Item &item = variable.items[index];
    item.type = (item.type & ~(map::kFrom | map::kPresent)) | kMapIsDescriptor;
  };
  size_t first_of_members = variable.items.size();
  for (const auto &[index, note] : described_items(variable)) {
    const size_t first = index - (note->is_pointee && index > 0);
    first_of_members = std::min(first_of_members, first);
    if (first < index || (note->is_descriptor() && !note->is_pointee))
      mark(first);
  }
  for (size_t i = 0; variable.note.is_descriptor() && i < first_of_members; ++i)
    mark(i);
}

/// Flang maps the variable, so the region would start from what is on the device already.
void copy_firstprivate(Variable &variable) {
  Item &item = variable.items.front();
  if (variable.note.is_firstprivate && variable.items.size() == 1 && !item.mapper &&
      !item.has(map::kLiteral))
    item.type = map::kKernelArgument | map::kPrivate | map::kTo;
}

/// For a `declare target` allocatable that no clause names, Flang only allocates what is absent.
void copy_absent_data(const Directive &directive, Variable &variable) {
  if (directive.is_region() && variable.note.is_implicit &&
      !variable.items.front().has(map::kKernelArgument))
    for (Item &item : variable.items)
      if (item.has(map::kPointerAndObject))
        item.type |= map::kTo | map::kFrom;
}

/// Flang copies an argument's descriptor to the stack if the argument is present.
bool is_copy_of_argument(Value *descriptor) {
  if (!isa<AllocaInst>(descriptor) || !source_of_copy(descriptor))
    return false;
  return any_of(descriptor->users(), [&](User *user) {
    auto *copy = dyn_cast<MemCpyInst>(user);
    BasicBlock *block = copy && copy->getDest() == descriptor ? copy->getParent() : nullptr;
    BasicBlock *test = block ? block->getSinglePredecessor() : nullptr;
    return test && block->size() == 2 &&
           is_contained(successors(test), block->getSingleSuccessor());
  });
}

/// Such a copy would stay present after its procedure has returned, over other variables.
void drop_temporary_descriptor(const Directive &directive, Variable &variable) {
  std::vector<Item> &items = variable.items;
  if (directive.is_region() || directive.calls.size() > 1 || items.empty() ||
      !variable.note.is_descriptor() || !is_copy_of_argument(items.front().base))
    return;
  const auto data =
      find_if(items, [](const Item &item) { return item.has(map::kPointerAndObject); });
  if (data == items.end() || data->base->stripPointerCasts() != items.front().base)
    return;
  data->base = data->begin;
  data->type &= ~(map::kMemberOf | map::kPointerAndObject);
  items.erase(items.begin(), data);
}

} // namespace

/// Flang reads an array's address for a data directive as if it could not lie in a descriptor. LLVM
/// then moves the read above the copy that fills that.
void repair_alias_tags(Module &host) {
  for (LoadInst *load : all_of_kind<LoadInst>(host))
    if (const auto *member = dyn_cast<GetElementPtrInst>(load->getPointerOperand());
        member && is_descriptor(member->getSourceElementType()) && member->hasAllZeroIndices() &&
        isa<AllocaInst>(member->getPointerOperand()))
      load->setMetadata(LLVMContext::MD_tbaa, nullptr);
}

Status repair_maps(Directive &directive) {
  if (directive.calls.size() > 1)
    fix_device(directive);
  for (Variable &variable : directive.variables) {
    const bool has_moved = directive.has_notes && drop_component_descriptors(variable);
    name_items(variable);
    if (!directive.has_notes)
      continue;
    pass_device_address(directive, variable);
    copy_absent_data(directive, variable);
    map_components(directive, variable);
    for (const auto &[index, note] : described_items(variable))
      DAVIT_TRY(repair_section(directive, variable.items[index], *note));
    if (has_moved)
      fit_around_components(directive, variable);
    mark_descriptors(variable);
    copy_firstprivate(variable);
    map_dynamic_type(directive, variable);
    leave_pointer_targets(directive, variable);
    describe_partial_type(directive, variable);
    repair_holders(directive, variable);
    repair_device_addresses(directive, variable);
    drop_temporary_descriptor(directive, variable);
  }
  return {};
}

} // namespace davit::flang
