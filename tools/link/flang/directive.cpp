#include "tools/link/flang/directive.h"

#include "common/abi/map_hints.h"
#include "common/support/fortran_names.h"
#include "common/support/text.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/source_directive.h"
#include "tools/link/ir/describe.h"
#include "tools/link/ir/variables.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr StringRef kLaunch = "__tgt_target_kernel";
constexpr uint64_t kWord = sizeof(uint64_t);

/// In the order of both a data call's arguments and a launch's record.
enum Argument : uint8_t { kCount, kBases, kBegins, kSizes, kTypes, kNames, kMappers };
constexpr unsigned kFirstOfDataCall = 2;
constexpr unsigned kRecordOfLaunch = 5;
/// Of the call that allocates a task.
constexpr unsigned kSharedBytes = 4;

CallInst *only_call_of(Function &function) {
  return function.hasOneUse() ? dyn_cast<CallInst>(function.user_back()) : nullptr;
}

/// What Flang puts in an array of the list, which is a constant or starts as a copy of one.
Value *element_of(Value *array, uint64_t index) {
  if (auto *constant = dyn_cast<GlobalVariable>(array))
    return constant->getInitializer()->getAggregateElement(index);
  if (!isa<AllocaInst>(array))
    return nullptr;
  if (const StoreInst *store = store_at(array, index * kWord))
    return store->getOperand(0);
  Value *source = source_of_copy(array);
  return source ? element_of(source, index) : nullptr;
}

/// Flang's reads ";file;name;line;column;;".
std::string name_in(Value *text) {
  StringRef whole;
  if (!text || !getConstantStringInfo(text, whole))
    return {};
  const std::vector<std::string_view> fields = davit::split(whole, ';');
  return fields.size() < 7 ? "" : std::string(fields[fields.size() - 5]);
}

Constant *add_constant(Module &module, Constant *value, const Twine &name) {
  auto *variable =
      new GlobalVariable(module, value->getType(), true, GlobalValue::PrivateLinkage, value, name);
  variable->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  return variable;
}

Constant *add_text(Module &module, const Twine &text) {
  return add_constant(module, ConstantDataArray::getString(module.getContext(), text.str()), "");
}

Constant *add_array(Module &module, Type *element, ArrayRef<Value *> values, const Twine &name) {
  return add_constant(module,
                      ConstantArray::get(ArrayType::get(element, values.size()),
                                         map_to_vector(values, CastTo<Constant>)),
                      name);
}

/// Flang's says that the file and the line are unknown.
Constant *location_for(Module &module, const DirectiveNote &note, StringRef procedure) {
  IRBuilder<> builder(module.getContext());
  const std::string text = ";" + note.file + ";" +
                           fortran_name(procedure).value_or(procedure.str()) + ";" +
                           std::to_string(note.line) + ";0;;";
  return add_constant(
      module,
      ConstantStruct::getAnon({builder.getInt32(0), builder.getInt32(2), builder.getInt32(0),
                               builder.getInt32(text.size()), add_text(module, text)}),
      "");
}

bool needs_repair(const MapNote &note) {
  return note.clause == Clause::UseDeviceAddress || note.clause == Clause::UseDevicePointer ||
         note.is_firstprivate || (note.is_partial && note.is_implicit) ||
         any_of(ArrayRef(note.bounds).drop_back(!note.bounds.empty()),
                [](const BoundsNote &bounds) { return bounds.is_subscript; }) ||
         any_of(note.members, needs_repair);
}

} // namespace

SmallVector<std::pair<size_t, const MapNote *>> described_items(const Variable &variable) {
  SmallVector<std::pair<size_t, const MapNote *>> described;
  size_t end = variable.items.size();
  // A single member stands in for its object.
  if (end == 1 && variable.note.members.size() == 1 && variable.note.is_partial)
    return {{0, variable.note.members.data()}};
  for (const MapNote &member : reverse(variable.note.members)) {
    const size_t count = member.is_pointee ? 2 : 1; // The pointer has one too.
    if (end <= count)
      return {};
    described.insert(described.begin(), {end - 1, &member});
    end -= count;
  }
  if (described.empty() && end == 1)
    described.emplace_back(0, &variable.note);
  return described;
}

Directive::Directive(CallInst &call) : calls{&call} {
  CallInst *caller = only_call_of(*call.getFunction());
  if (caller && caller->getFunction()->getName().starts_with(".omp_target_task_proxy_func")) {
    task_body_ = caller;
    for (User *user : caller->getFunction()->users())
      if (callee_name(user).ends_with("_task_alloc"))
        task_ = cast<CallInst>(user);
  }
  if (callee_name(&call) == kLaunch) {
    StringRef region = call.getArgOperand(kRecordOfLaunch - 1)->getName();
    region = region.drop_front().drop_back(StringRef(".region_id").size());
    auto *test = cast<Instruction>(call.user_back()->user_back());
    for (Instruction &instruction : *test->getSuccessor(0))
      if (callee_name(&instruction) == region)
        fallback = cast<CallInst>(&instruction);
  }
}

Status Directive::for_each_in(Module &module, const Notes &notes,
                              function_ref<Status(Directive &)> visit) {
  std::vector<Directive> all;
  DenseMap<Value *, size_t> by_bases;
  for (CallInst *call : all_of_kind<CallInst>(module)) {
    const StringRef name = callee_name(call);
    if (name != kLaunch && !name.starts_with("__tgt_target_data_"))
      continue;
    if (Value *bases = call->getArgOperand(kFirstOfDataCall + kBases)->stripPointerCasts();
        isa<AllocaInst>(bases))
      if (const auto [first, is_new] = by_bases.try_emplace(bases, all.size()); !is_new) {
        auto &calls = all[first->second].calls;
        calls.insert(name.contains("_begin") ? calls.begin() : calls.end(), call);
        continue;
      }
    all.push_back(Directive(*call));
  }
  SmallPtrSet<const DirectiveNote *, 16> taken;
  for (Directive &directive : all) {
    DAVIT_TRY(directive.read(notes, taken));
    DAVIT_TRY(visit(directive));
  }
  return {};
}

Use *Directive::argument(CallInst &call, unsigned which) const {
  if (!is_region())
    return &call.getArgOperandUse(kFirstOfDataCall + which);
  const uint64_t offset = which == kCount ? sizeof(uint32_t) : which * kWord;
  return &store_at(call.getArgOperand(kRecordOfLaunch), offset)->getOperandUse(0);
}

Value *Directive::origin_of(Value *value) const {
  if (!task_ || isa<Constant>(value))
    return value;
  const DataLayout &layout = task_->getDataLayout();
  // The creator copies the arrays into the task, and a record of all else into its shared part.
  auto *load = dyn_cast<LoadInst>(value);
  int64_t offset = 0;
  if (load)
    value = GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, layout);
  else if (auto *parameter = dyn_cast<llvm::Argument>(value))
    GetPointerBaseWithConstantOffset(task_body_->getArgOperand(parameter->getArgNo()), offset,
                                     layout);
  else
    return nullptr;
  for (Instruction &instruction : make_range(task_->getIterator(), task_->getParent()->end()))
    if (auto *copy = dyn_cast<MemCpyInst>(&instruction)) {
      int64_t start = 0;
      Value *target = GetPointerBaseWithConstantOffset(copy->getDest(), start, layout);
      const Value *read_from = getLoadStorePointerOperand(target);
      if (load && read_from && read_from->stripPointerCasts() == task_)
        if (const StoreInst *store = store_at(copy->getSource(), offset))
          return store->getOperand(0);
      if (!load && target == task_ && start == offset)
        return copy->getSource();
    }
  return nullptr;
}

// The values that the host has evaluated come first.
SmallVector<std::pair<Variable *, unsigned>> Directive::parameters() {
  SmallVector<std::pair<Variable *, unsigned>> found;
  unsigned index = is_region() ? fallback->arg_size() : 0;
  for (Variable &variable : reverse(variables))
    if (index > 0 && !variable.items.empty() && variable.items.front().has(map::kKernelArgument))
      found.emplace_back(&variable, --index);
  return found;
}

StringRef Directive::procedure() const {
  return place()->getFunction()->getName().split("..omp_par").first;
}

bool Directive::lists_as_firstprivate(StringRef name) const {
  const auto list = firstprivate_list(note_->path, note_->line);
  return !list || is_contained(list->names, name);
}

bool Directive::makes_scalars_firstprivate() const {
  const auto list = firstprivate_list(note_->path, note_->line);
  return !list || list->has_all_scalars;
}

bool Directive::names_only_components_of(StringRef name) const {
  return has_only_components_of(name.split('(').first, note_->path, note_->line);
}

bool Directive::has_renamed_firstprivate() const {
  const auto list = firstprivate_list(note_->path, note_->line);
  return list && any_of(list->names, [&](const std::string &name) {
           return none_of(note_->maps, [&](const MapNote &map) {
             return map.is_firstprivate && map.name == name;
           });
         });
}

Status Directive::refuse(const Twine &why) const {
  const std::string where =
      note_ ? note_->file + ":" + std::to_string(note_->line) : describe(*place()->getFunction());
  return failure("%s: %s", where.c_str(), why.str().c_str());
}

bool Directive::read_items() {
  if (callee_name(calls.front()) == kLaunch && !fallback)
    return false;
  SmallVector<Value *> arrays;
  for (unsigned which = kCount; which <= kMappers; ++which)
    if (Value *array = origin_of(argument(*calls.front(), which)->get()->stripPointerCasts()))
      arrays.push_back(array->stripPointerCasts());
    else
      return false;
  for (uint64_t i = 0; i < cast<ConstantInt>(arrays[kCount])->getZExtValue(); ++i) {
    Item item{element_of(arrays[kBases], i),
              element_of(arrays[kBegins], i),
              element_of(arrays[kSizes], i),
              cast<ConstantInt>(element_of(arrays[kTypes], i))->getZExtValue(),
              name_in(element_of(arrays[kNames], i)),
              element_of(arrays[kMappers], i)};
    if (!item.base || !item.begin || !item.size)
      return false;
    if (isa_and_present<ConstantPointerNull>(item.mapper))
      item.mapper = nullptr;
    if (item.has(map::kReturnAddress))
      item.results = loads_at(arrays[kBases], i * kWord);
    if (!item.has(map::kMemberOf) || variables.empty())
      variables.emplace_back();
    variables.back().items.push_back(std::move(item));
  }
  return true;
}

StringRef Directive::operation() const {
  const StringRef name = callee_name(calls.front());
  return is_region()               ? "omp.target"
         : calls.size() > 1        ? "omp.target_data"
         : name.contains("_begin") ? "omp.target_enter_data"
         : name.contains("_end")   ? "omp.target_exit_data"
                                   : "omp.target_update";
}

/// A call has the line of whatever Flang translated last, but a region has its line in its name.
/// Other directives are told apart by their lists. If those are the same, either note will do.
int Directive::likeness_to(const DirectiveNote &note) const {
  // One whose region never ends has only its first call.
  const bool is_endless = note.operation == "omp.target_data" && operation().contains("enter");
  if (note.operation != operation() && !is_endless)
    return -1;
  unsigned line = calls.front()->getDebugLoc() ? calls.front()->getDebugLoc().getLine() : 0;
  if (is_region() &&
      (callee_name(fallback).rsplit("_l").second.consumeInteger(10, line) || line != note.line))
    return -1;
  int likeness = note.maps.size() == variables.size() && !is_endless;
  for (const auto &[variable, map] : zip(variables, note.maps)) {
    const auto is_listed = [&](const MapNote &listed) {
      return any_of(variable.items, [&](const Item &item) { return item.name == listed.name; });
    };
    likeness += is_listed(map) + static_cast<int>(count_if(map.members, is_listed)) +
                (variable.items.back().has(map::kFrom) ==
                 (map.members.empty() ? map : map.members.back()).is_from);
  }
  return (2 * likeness) + (line == note.line);
}

Status Directive::read(const Notes &notes, SmallPtrSetImpl<const DirectiveNote *> &taken) {
  if (const auto all = notes.directives.find(procedure());
      read_items() && all != notes.directives.end()) {
    int best = -1;
    for (const DirectiveNote &note : all->second)
      if (const int likeness = (2 * likeness_to(note)) + !taken.contains(&note); likeness > best) {
        best = likeness;
        note_ = &note;
      }
    taken.insert(note_);
  }
  has_notes = note_ && note_->maps.size() == variables.size();
  if (has_notes)
    for (auto [variable, note] : zip(variables, note_->maps))
      variable.note = note;
  else if (!note_ || any_of(note_->maps, needs_repair))
    return refuse("Flang describes a directive's list in a way that Davit does not know; please "
                  "report it with the source");
  return {};
}

void Directive::write() {
  Module &module = *place()->getModule();
  IRBuilder<> builder(place());
  Type *pointer = builder.getPtrTy();
  std::array<SmallVector<Value *>, kMappers + 1> columns;
  SmallVector<std::pair<LoadInst *, size_t>> results;
  for (const Variable &variable : variables) {
    const uint64_t parent = (columns[kBases].size() + 1) << countr_zero(map::kMemberOf);
    std::vector<Item> items;
    for (const Item &item : variable.items) {
      items.push_back(item);
      append_range(items, item.dimensions);
    }
    if (variable.hint && !items.empty())
      items.push_back(*variable.hint);
    for (const Item &item : items) {
      for (LoadInst *result : item.results)
        results.emplace_back(result, columns[kBases].size());
      Value *type =
          builder.getInt64((item.type & ~map::kMemberOf) | (item.has(map::kMemberOf) ? parent : 0));
      if (item.has_gaps)
        type = builder.CreateSelect(item.has_gaps, builder.CreateOr(type, kMapHasGaps), type);
      columns[kBases].push_back(item.base);
      columns[kBegins].push_back(item.begin);
      columns[kSizes].push_back(item.size);
      columns[kTypes].push_back(type);
      columns[kNames].push_back(add_text(module, ";" + (item.name.empty() ? "unknown" : item.name) +
                                                     ";" + note_->file + ";" + Twine(note_->line) +
                                                     ";0;;"));
      columns[kMappers].push_back(item.mapper ? item.mapper : Constant::getNullValue(pointer));
    }
  }

  // The arrays that are not constant lie end to end: on the stack, or in the task's shared part.
  const uint64_t count = columns[kBases].size();
  const auto is_constant = [&](unsigned which) {
    return which != kBases && all_of(columns[which], IsaPred<Constant>);
  };
  const uint64_t bytes = ((is_constant(kMappers) ? kTypes : kMappers) - kBases + 1) * count * kWord;
  Value *written = nullptr;
  Value *read = nullptr;
  if (task_) {
    const uint64_t start =
        alignTo(cast<ConstantInt>(task_->getArgOperand(kSharedBytes))->getZExtValue(), kWord);
    task_->setArgOperand(kSharedBytes, builder.getInt64(start + bytes));
    const auto room_in = [&](IRBuilder<> &at, Value *task) {
      return at.CreateConstGEP1_64(at.getInt8Ty(), at.CreateLoad(pointer, task), start);
    };
    IRBuilder<> in_routine(task_body_);
    Value *room = room_in(in_routine, task_body_->getFunction()->getArg(1));
    Function *body = add_parameters(*callee_of(task_body_), pointer);
    task_body_ = only_call_of(*body);
    task_body_->setArgOperand(task_body_->arg_size() - 1, room);
    read = body->getArg(body->arg_size() - 1);
    builder.SetInsertPoint(task_->getNextNode());
    written = room_in(builder, task_);
  } else {
    written = read = add_variable(builder, bytes, Align(kWord));
  }
  const auto slot = [&](IRBuilder<> &at, Value *room, unsigned which, uint64_t index) {
    return at.CreateConstGEP1_64(pointer, room, ((which - kBases) * count) + index);
  };

  for (unsigned which = kBases; which <= kMappers; ++which) {
    Constant *array = nullptr;
    if (which == kMappers && all_of(columns[which], IsaPred<ConstantPointerNull>))
      array = Constant::getNullValue(pointer);
    else if (is_constant(which))
      array = add_array(module, which == kSizes || which == kTypes ? builder.getInt64Ty() : pointer,
                        columns[which], ".offload_list");
    else
      for (const auto [index, value] : enumerate(columns[which]))
        builder.CreateStore(value, slot(builder, written, which, index));
    for (CallInst *call : calls) {
      Use *use = argument(*call, which);
      IRBuilder<> at(cast<Instruction>(use->getUser()));
      use->set(array ? array : slot(at, read, which, 0));
    }
  }
  for (CallInst *call : calls) {
    argument(*call, kCount)->set(builder.getInt32(count));
    call->setArgOperand(0, location_for(module, *note_, procedure()));
  }
  for (const auto &[result, index] : results) {
    IRBuilder<> at(result);
    result->setOperand(0, slot(at, read, kBases, index));
  }
}

} // namespace davit::flang
