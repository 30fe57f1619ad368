// Repairs what Flang tells the runtime about a directive's variables.
#include "common/abi/map_hints.h"
#include "common/support/fortran_names.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/Regex.h>

using namespace llvm;
using namespace llvm::PatternMatch;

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

/// A device never changes a descriptor for good, and its copy may be older than the host's.
void mark_descriptors(Variable &variable) {
  const auto mark = [&](size_t index) {
    Item &item = variable.items[index];
    item.type = (item.type & ~map::kFrom) | kMapIsDescriptor;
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

Value *device_of(IRBuilder<> &builder, CallInst &call) {
  Value *given = call.getArgOperand(1);
  if (!match(given, m_AllOnes()))
    return builder.CreateTrunc(given, builder.getInt32Ty());
  return call_by_name(builder, "omp_get_default_device", builder.getInt32Ty());
}

/// `target data` ends on the device where it began, even if the default is another by then.
void fix_device(const Directive &directive) {
  if (!match(directive.calls.front()->getArgOperand(1), m_AllOnes()))
    return;
  IRBuilder<> builder(directive.calls.front());
  Value *device = add_variable(builder, builder.getInt64Ty());
  builder.CreateStore(
      builder.CreateSExt(device_of(builder, *directive.calls.front()), builder.getInt64Ty()),
      device);
  builder.SetInsertPoint(directive.calls.back());
  directive.calls.back()->setArgOperand(1, builder.CreateLoad(builder.getInt64Ty(), device));
}

/// Flang takes the device address of a descriptor, or of a c_ptr, and reads it on the host.
void repair_device_addresses(const Directive &directive, Variable &variable) {
  const MapNote &note = variable.note;
  if (note.clause != Clause::UseDevicePointer &&
      !(note.clause == Clause::UseDeviceAddress && note.is_descriptor()))
    return;
  CallInst *start = directive.calls.front();
  IRBuilder<> builder(start->getNextNode());
  Type *pointer = builder.getPtrTy();
  Value *original = variable.items.front().base;
  Value *address = builder.CreateLoad(pointer, original);
  const Item &data = variable.items.back();
  Value *inside = data.has(map::kPointerAndObject) ? data.begin : address;

  Value *mapped =
      call_by_name(builder, "omp_get_mapped_ptr", pointer, {inside, device_of(builder, *start)});
  Value *result = builder.CreateSelect(
      builder.CreateIsNull(mapped), address,
      builder.CreatePtrAdd(mapped, builder.CreatePtrDiff(builder.getInt8Ty(), address, inside)));
  Value *copy = result;
  if (note.is_descriptor()) {
    copy = add_variable(builder, note.descriptor_bytes(), Align(sizeof(uint64_t)));
    builder.CreateMemCpy(copy, {}, original, {}, note.descriptor_bytes());
    builder.CreateStore(result, copy);
  }
  for (Item &item : variable.items) {
    item.type &= ~map::kReturnAddress;
    for (LoadInst *read : std::exchange(item.results, {}))
      replace(read, item.has(map::kPointerAndObject) ? result : copy);
  }
  // What is left of an item that only asked for the address must not make anything present.
  if (none_of(variable.items, [](const Item &item) { return item.has(map::kTo | map::kFrom); }) &&
      match(data.size, m_Zero()))
    variable.items.clear();
}

/// Flang would map an array of `use_device_addr` once more, from its address on the device.
void pass_device_address(const Directive &directive, Variable &variable) {
  MapNote &note = variable.note;
  if (!directive.is_region() || !note.is_on_device || !note.is_implicit || note.is_partial ||
      variable.items.front().has(map::kLiteral))
    return;
  variable.items.resize(1);
  Item &item = variable.items.front();
  item.begin = item.base;
  item.mapper = nullptr;
  item.size = ConstantInt::get(item.size->getType(),
                               note.is_descriptor() ? note.descriptor_bytes() : sizeof(uint64_t));
  item.type =
      map::kKernelArgument | (note.is_descriptor() ? map::kTo | map::kAlways : map::kLiteral);
  note.clause = Clause::HasDeviceAddress;
  note.members.clear();
  note.bounds.clear();
}

StructType *derived_type_of(const MapNote &note, LLVMContext &context) {
  return StructType::getTypeByName(context,
                                   StringRef(note.type).split('"').second.split('"').first);
}

bool holds_descriptor(Type *type) {
  return is_descriptor(type) || any_of(type->subtypes(), holds_descriptor);
}

/// Null if the module lacks Flang's description of the type, `_QMmEXdtXt` for `_QMmTt`.
Function *mapper_for(Module &module, StructType &type) {
  const auto [scope, name] = type.getName().rsplit('T');
  GlobalVariable *description = module.getNamedGlobal((scope + "EXdtX" + name).str());
  const std::string symbol = (".davit_mapper." + type.getName()).str();
  if (Function *known = module.getFunction(symbol); known || !description)
    return known;
  IRBuilder<> builder(module.getContext());
  Type *pointer = builder.getPtrTy();
  Type *word = builder.getInt64Ty();
  Function *mapper =
      Function::Create(FunctionType::get(builder.getVoidTy(),
                                         {pointer, pointer, pointer, word, word, pointer}, false),
                       GlobalValue::InternalLinkage, symbol, module);
  builder.SetInsertPoint(add_block(*mapper));
  auto arguments = to_vector_of<Value *>(make_pointer_range(mapper->args()));
  arguments.push_back(description);
  call_by_name(builder, "__tgt_push_fortran_objects", builder.getVoidTy(), arguments);
  builder.CreateRetVoid();
  return mapper;
}

/// A region needs the allocatable components of what it maps. Flang leaves them out for `do
/// concurrent`, for `firstprivate`, and beyond the first level of a type that no clause names.
void map_components(const Directive &directive, Variable &variable) {
  for (const auto &[index, note] : described_items(variable)) {
    Item &item = variable.items[index];
    StructType *type = derived_type_of(*note, directive.place()->getContext());
    if (!directive.is_region() || item.mapper || item.has(map::kLiteral) || !type ||
        !holds_descriptor(type) || variable.note.clause != Clause::Map)
      continue;
    item.mapper = mapper_for(*directive.place()->getModule(), *type);
    if (variable.note.is_firstprivate)
      item.type &= ~map::kFrom;
  }
}

/// Lets the runtime leave room for the rest of a derived type of which only members are mapped.
void describe_partial_type(const Directive &directive, Variable &variable) {
  StructType *type = derived_type_of(variable.note, directive.place()->getContext());
  if (!variable.note.is_partial || !type || variable.items.empty())
    return;
  IRBuilder<> builder(directive.place());
  uint64_t bytes = directive.place()->getDataLayout().getTypeAllocSize(type);
  // It may be an element of an array, of which a region may need all in one piece.
  StringRef shape = StringRef(variable.note.type).drop_front(StringRef("!llvm.").size());
  for (uint64_t extent = 0; shape.consume_front("array<") && !shape.consumeInteger(10, extent) &&
                            shape.consume_front(" x ");)
    bytes *= std::max<uint64_t>(extent, 1);
  const Item &whole = variable.items.front();
  Value *offset = builder.CreatePtrDiff(builder.getInt8Ty(), whole.begin, whole.base);
  offset = builder.CreateSub(offset, builder.CreateURem(offset, builder.getInt64(bytes)));
  Value *hint = builder.CreatePtrAdd(
      whole.base, builder.CreateAdd(offset, builder.getInt64(hint_address(MapHint::Struct))));
  if (bytes <= UINT32_MAX)
    variable.hint = Item{hint, hint, builder.getInt64(bytes)};
}

} // namespace

Status repair_maps(Directive &directive) {
  if (directive.calls.size() > 1)
    fix_device(directive);
  for (Variable &variable : directive.variables) {
    name_items(variable);
    if (!directive.has_notes)
      continue;
    pass_device_address(directive, variable);
    map_components(directive, variable);
    for (const auto &[index, note] : described_items(variable))
      DAVIT_TRY(repair_section(directive, variable.items[index], *note));
    mark_descriptors(variable);
    copy_firstprivate(variable);
    describe_partial_type(directive, variable);
    repair_device_addresses(directive, variable);
  }
  return {};
}

} // namespace davit::flang
