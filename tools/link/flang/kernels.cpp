// Makes a kernel of the function that runs a region on the host, and chooses its parameters.
//
// Flang maps an array's descriptor as well as its data, at every launch. A kernel that only reads
// the descriptor gets the words that it uses instead, and is then like one from C:
//
//   kernel(descriptor *a)    =>    kernel(data *p, lower, extent) { descriptor a = {p, …}; … }
#include "tools/link/flang/forks.h"
#include "tools/link/flang/host_values.h"
#include "tools/link/flang/memory.h"
#include "tools/link/flang/steps.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/DebugInfoMetadata.h>

using namespace llvm;

namespace davit::flang {
namespace {

constexpr int64_t kWord = sizeof(uint64_t);

class KernelBuilder {
public:
  KernelBuilder(Directive &region, Function &copy)
      : region_(region), layout_(copy.getDataLayout()), function_(copy), host_(region.place()),
        kernel_(&*after_variables(copy)) {
    DISubprogram *scope = copy.getSubprogram();
    kernel_.SetCurrentDebugLocation(
        scope ? DILocation::get(copy.getContext(), scope->getLine(), 0, scope) : nullptr);
  }

  Status build(ValueToValueMapTy &copies, const Notes &notes) {
    const auto is_argument = [](const Variable &variable) {
      return !variable.items.empty() && variable.items.front().has(map::kKernelArgument);
    };
    std::vector<Variable> variables = std::exchange(region_.variables, {});
    const size_t arguments = count_if(variables, is_argument);
    if (arguments > function_.arg_size())
      return region_.refuse("the region has fewer parameters than list items; please report it");
    // The values that the host has evaluated come first.
    const size_t evaluated = function_.arg_size() - arguments;

    HostValues values(kernel_, region_, [&](Value *value) {
      return from_word(kernel_, pass_word(to_word(host_, value), ""), value->getType());
    });
    Argument *parameter = function_.arg_begin() + evaluated;
    for (const Variable &variable : variables)
      if (is_argument(variable)) {
        values.add(variable,
                   region_.origin_of(region_.fallback->getArgOperand(parameter->getArgNo())),
                   parameter);
        ++parameter;
      } else if (!variable.items.empty()) {
        add_device_variable(variable, values, copies, notes);
      }
    for (Argument &value : make_range(function_.arg_begin(), function_.arg_begin() + evaluated)) {
      Value *origin = region_.origin_of(region_.fallback->getArgOperand(value.getArgNo()));
      if (!origin || !fits_word(origin->getType()))
        return region_.refuse("a bound or a clause has a type that cannot be passed to a kernel; "
                              "use an integer of up to 64 bits");
      if (!value.use_empty())
        value.replaceAllUsesWith(values.in_kernel(origin));
    }

    // Parameters are made in the order of the list, and must come before any of their uses.
    kernel_.SetInsertPoint(&*after_variables(function_));
    parameter = function_.arg_begin() + evaluated;
    for (Variable &variable : variables)
      if (is_argument(variable))
        pass(variable, *parameter++);
      else
        region_.variables.push_back(std::move(variable));
    return {};
  }

  Function *finish() {
    SmallVector<Type *> types{kernel_.getPtrTy()};
    for (const auto &capture : captures_)
      types.push_back(capture->getType());
    Function *kernel = move_body(function_, FunctionType::get(kernel_.getVoidTy(), types, false));
    kernel->setAttributes(AttributeList().addFnAttributes(
        kernel->getContext(),
        AttrBuilder(kernel->getContext(), function_.getAttributes().getFnAttrs())));
    for (auto [capture, parameter] : zip(captures_, drop_begin(kernel->args())))
      capture->replaceAllUsesWith(&parameter);
    function_.eraseFromParent();
    return kernel;
  }

private:
  static void add_device_variable(const Variable &variable, HostValues &values,
                                  ValueToValueMapTy &copies, const Notes &notes) {
    const Item &item = variable.items.front();
    Value *global = item.has(map::kPointerAndObject) ? item.begin : item.base;
    if (isa<GlobalVariable>(global) && notes.declare_target.contains(global->getName()))
      values.add(variable, global, copies[global]);
  }

  /// Adds the variable to the list, and gives what stands for its parameter.
  Value *add_parameter(Variable variable) {
    Item &item = variable.items.front();
    item.type |= map::kKernelArgument;
    Type *type =
        item.has(map::kLiteral) ? static_cast<Type *>(kernel_.getInt64Ty()) : kernel_.getPtrTy();
    region_.variables.push_back(std::move(variable));
    return captures_.emplace_back(new Argument(type)).get();
  }

  Value *pass_word(Value *word, const std::string &name) {
    return add_parameter(
        {{Item{word, word, host_.getInt64(kWord), map::kLiteral | map::kImplicit, name}}});
  }

  void pass(Variable &variable, Argument &parameter) {
    const Usage usage(&parameter, layout_);
    Item &item = variable.items.front();
    if (item.has(map::kLiteral) && variable.note.clause == Clause::HasDeviceAddress) {
      parameter.replaceAllUsesWith(
          from_word(kernel_, add_parameter(std::move(variable)), parameter.getType()));
      return;
    }
    if (item.has(map::kLiteral)) {
      // `do concurrent` takes its scalars for private, even those that it reduces or assigns.
      if (usage.writes.empty() || !variable.note.is_of_do_concurrent())
        return pass_scalar(variable, parameter, usage);
      item.base = item.begin =
          region_.origin_of(region_.fallback->getArgOperand(parameter.getArgNo()));
      item.type = map::kTo | map::kFrom | map::kImplicit;
    } else if (usage.is_only_read() && pass_descriptors(variable, parameter, usage)) {
      return;
    } else if (variable.note.is_partial) {
      complete_type(variable, usage);
    }
    parameter.replaceAllUsesWith(add_parameter(std::move(variable)));
  }

  void pass_scalar(Variable &variable, Argument &parameter, const Usage &usage) {
    Value *copy = add_variable(kernel_, kernel_.getInt64Ty());
    const auto is_in_construct = [](Instruction *write) {
      return isa<StoreInst>(write) && fork_of(*write->getFunction());
    };
    if (usage.escapes || usage.words_read.any())
      kernel_.CreateStore(add_parameter(std::move(variable)), copy);
    else // `simd` leaves its last value here, for which all teams would have to share the copy.
      for (Instruction *write : make_filter_range(usage.writes, is_in_construct))
        write->eraseFromParent();
    parameter.replaceAllUsesWith(copy);
  }

  /// Where the item starts in its variable, if it is within that.
  std::optional<int64_t> offset_in(const Variable &variable, Value *address) const {
    const auto [base, offset] = split_address(address, layout_);
    const auto [whole, start] = split_address(variable.items.front().base, layout_);
    return base == whole ? std::optional(offset - start) : std::nullopt;
  }

  /// The words of the variable's descriptors. None if it has other members.
  std::optional<SmallBitVector> descriptor_words(const Variable &variable) const {
    SmallBitVector words;
    const auto add = [&](int64_t offset, const MapNote &note) {
      const auto end = static_cast<unsigned>((offset + note.descriptor_bytes()) / kWord);
      words.resize(std::max<size_t>(words.size(), end));
      words.set(offset / kWord, end);
    };
    if (variable.note.is_descriptor())
      add(0, variable.note);
    for (const auto &[index, note] : described_items(variable)) {
      const Item &item = variable.items[index];
      const std::optional<int64_t> offset =
          offset_in(variable, note->is_pointee ? item.base : item.begin);
      if (!offset || *offset < 0 || *offset > UINT16_MAX ||
          !(note->is_pointee || note->is_descriptor()))
        return std::nullopt;
      if (!note->is_pointee)
        add(*offset, *note);
    }
    return words;
  }

  bool pass_descriptors(const Variable &variable, Argument &parameter, const Usage &usage) {
    const std::optional<SmallBitVector> words =
        region_.has_notes ? descriptor_words(variable) : std::nullopt;
    if (!words || words->none() || usage.words_read.test(*words))
      return false;
    SmallBitVector numbers = usage.words_read;
    numbers.resize(words->size());
    SmallVector<const Item *> pointees;
    for (const Item &item : variable.items)
      if (item.has(map::kPointerAndObject))
        pointees.push_back(&item);
    if (pointees.empty() && variable.note.clause != Clause::HasDeviceAddress)
      return false;

    Value *copy = add_variable(kernel_, words->size() * kWord, Align(kWord));
    const auto store = [&](Value *value, uint64_t word) {
      kernel_.CreateStore(value, kernel_.CreateConstGEP1_64(kernel_.getInt64Ty(), copy, word));
    };
    for (const Item *pointee : pointees) {
      const int64_t word = offset_in(variable, pointee->base).value_or(0) / kWord;
      Item data = *pointee;
      data.base = host_.CreateLoad(host_.getPtrTy(), pointee->base);
      data.type &= ~(map::kMemberOf | map::kPointerAndObject);
      if (variable.note.is_firstprivate && !data.mapper) {
        data.type = map::kPrivate | map::kTo;
        // That is a copy already. All teams would have to wait for a second one.
        if (variable.note.is_copy_of_constant_shape())
          use_array_in_place(parameter, nullptr);
      }
      store(add_parameter({{data}}), word);
      numbers.reset(word);
    }
    const Item &whole = variable.items.front();
    for (const unsigned word : numbers.set_bits())
      store(pass_word(load_word(host_, whole.base, word), whole.name), word);
    parameter.replaceAllUsesWith(copy);
    return true;
  }

  /// Of a derived type that no clause names, Flang maps only the allocatable members that the
  /// region uses, and leaves out all other members.
  void complete_type(Variable &variable, const Usage &usage) {
    const std::optional<SmallBitVector> words = descriptor_words(variable);
    if (usage.is_only_read() && words && !usage.words_read.test(*words)) {
      variable.hint.reset();
    } else if (Item &whole = variable.items.front(); variable.note.is_implicit && variable.hint) {
      whole.begin = whole.base;
      whole.size = variable.hint->size;
      whole.type |= map::kTo | map::kFrom | map::kImplicit;
      variable.hint.reset();
    }
  }

  Directive &region_;
  const DataLayout &layout_;
  Function &function_;
  IRBuilder<> host_;
  IRBuilder<> kernel_;
  std::vector<std::unique_ptr<Argument>> captures_;
};

/// The later stages could not tell the underscore of an external procedure from a C name's own.
std::string kernel_name_for(const Directive &region) {
  const StringRef name = callee_name(region.fallback);
  const auto [start, line] = name.rsplit("_l");
  const StringRef procedure = region.procedure();
  if (procedure.starts_with("_Q") || !procedure.ends_with("_") || !start.ends_with(procedure))
    return name.str();
  return (start.drop_back(procedure.size()) + "_QP" + procedure.drop_back() + "_l" + line).str();
}

void rename_entry(Module &host, StringRef old_name, StringRef name) {
  constexpr unsigned kNameMember = 5;
  auto *old = cast<GlobalVariable>(host.getNamedGlobal((".offloading.entry." + old_name).str())
                                       ->getInitializer()
                                       ->getAggregateElement(kNameMember));
  old->replaceInitializer(ConstantDataArray::getString(host.getContext(), name));
}

/// Gives the functions of its constructs the names by which the later stages know them.
void name_regions_of(Function &function, StringRef kernel) {
  for (CallInst *fork : forks_in(function)) {
    Fork{fork}.body()->setName(kernel + "_omp_outlined");
    name_regions_of(*Fork{fork}.body(), kernel);
  }
}

} // namespace

Status add_kernel(Directive &region, ValueToValueMapTy &copies, const Notes &notes) {
  auto *on_host = cast<Function>(copies[callee_of(region.fallback)]);
  Function *copy = copy_function(*on_host);
  KernelBuilder builder(region, *copy);
  DAVIT_TRY(builder.build(copies, notes));
  Function *kernel = builder.finish();
  const std::string name = kernel_name_for(region);
  rename_entry(*region.fallback->getModule(), callee_name(region.fallback), name);
  on_host->setName("");
  kernel->setName(name);
  kernel->setLinkage(GlobalValue::WeakODRLinkage);
  kernel->setVisibility(GlobalValue::ProtectedVisibility);
  kernel->addFnAttr(kIsKernel);
  constexpr unsigned kThreadLimit = 3;
  if (const auto *limit = dyn_cast<ConstantInt>(region.calls.front()->getArgOperand(kThreadLimit));
      limit && limit->getSExtValue() > 0)
    kernel->addFnAttr("omp_target_thread_limit", std::to_string(limit->getSExtValue()));
  name_regions_of(*kernel, kernel->getName());
  return {};
}

} // namespace davit::flang
