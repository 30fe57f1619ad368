// Traces each access of a kernel to the captures that its address comes from. In the variant whose
// written arrays overlap no other, accesses to different ones are then independent, and what is
// only read stays the same throughout. That holds across barriers, unlike what `restrict` says.
#include "tools/link/ir/polls.h"
#include "tools/link/variants/variants.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// Where a pointer may come from. Variables and the runtime's memory are no array of the program's.
struct Origins {
  SmallVector<unsigned, 2> parameters;
  bool has_other = false;
  bool has_unknown = false;
};

bool is_launch_memory(const Value *address) {
  const auto *sum = dyn_cast<BinaryOperator>(address);
  return callee_name(address) == kLaunchValueFunction ||
         (sum && sum->getOpcode() == Instruction::Add &&
          any_of(sum->operand_values(),
                 [](const Value *term) { return callee_name(term) == kLaunchValueFunction; }));
}

Origins origins_of(const Value *pointer) {
  Origins origins;
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  for (const Value *object : objects)
    if (const auto *parameter = dyn_cast<Argument>(object))
      origins.parameters.push_back(parameter->getArgNo());
    else if (isa<AllocaInst, GlobalVariable, ConstantPointerNull, UndefValue>(object) ||
             object->getType()->getPointerAddressSpace() > kGlobalSpace ||
             (isa<IntToPtrInst>(object) &&
              is_launch_memory(cast<IntToPtrInst>(object)->getOperand(0))))
      origins.has_other = true;
    else
      origins.has_unknown = true;
  return origins;
}

/// What a function, with all that it calls, does to memory.
struct Summary {
  std::map<unsigned, ModRefInfo> through_parameters;
  bool writes_unknown = false;

  void add(const Value *pointer, ModRefInfo effect) {
    if (isNoModRef(effect))
      return;
    const Origins origins = origins_of(pointer);
    for (const unsigned parameter : origins.parameters)
      through_parameters[parameter] |= effect;
    writes_unknown |= origins.has_unknown && isModSet(effect);
  }
};

bool is_plain_access(const Instruction &instruction) {
  return isa<LoadInst, StoreInst>(instruction) && !instruction.isAtomic() &&
         !instruction.isVolatile();
}

} // namespace

struct ArrayUses::Summaries {
  explicit Summaries(Module &module) : graph(module), polls(graph, /*counts_all=*/false) {
    // No function is recursive by now.
    for (const Functions &component : graph.components())
      for (Function *function : component) {
        Summary summary;
        for (const Instruction &instruction : instructions(*function))
          add(instruction, summary);
        of_function[function] = std::move(summary);
      }
  }

  void add_call(const CallInst &call, Summary &summary) const {
    Function *callee = callee_of(&call);
    if (callee && !callee->isDeclaration()) {
      const Summary &inner = of_function.at(callee);
      summary.writes_unknown |= inner.writes_unknown;
      for (const auto &[parameter, effect] : inner.through_parameters)
        summary.add(call.getArgOperand(parameter), effect);
      return;
    }
    // An intrinsic or a driver's function reaches the program's memory only by its arguments.
    summary.writes_unknown |= !callee && !call.onlyReadsMemory();
    for (const Use &argument : call.args())
      if (argument->getType()->isPointerTy())
        summary.add(argument, call.onlyReadsMemory(argument.getOperandNo()) ? ModRefInfo::Ref
                                                                            : ModRefInfo::ModRef);
      else
        summary.writes_unknown |= argument->getType()->isPtrOrPtrVectorTy();
  }

  void add(const Instruction &instruction, Summary &summary) const {
    if (!instruction.mayReadOrWriteMemory() || isa<FenceInst>(instruction))
      return;
    if (const auto *call = dyn_cast<CallInst>(&instruction))
      add_call(*call, summary);
    else if (const Value *pointer = getLoadStorePointerOperand(&instruction))
      summary.add(pointer, instruction.mayWriteToMemory() ? ModRefInfo::ModRef : ModRefInfo::Ref);
    else
      summary.add(instruction.getOperand(0), ModRefInfo::ModRef);
  }

  CallGraph graph;
  Polls polls;
  DenseMap<Function *, Summary> of_function;
};

ArrayUses::ArrayUses(Module &module) : summaries_(std::make_unique<Summaries>(module)) {}
ArrayUses::~ArrayUses() = default;

std::vector<ArrayUse> ArrayUses::of(Function &kernel) const {
  std::vector<ArrayUse> uses;
  // The first parameter is Clang's launch environment.
  for (const auto &[parameter, effect] : summaries_->of_function.at(&kernel).through_parameters)
    if (parameter > 0)
      uses.push_back({.argument = parameter - 1, .is_written = isModSet(effect)});
  const size_t written = count_if(uses, std::mem_fn(&ArrayUse::is_written));
  const bool gains =
      (written > 0 && uses.size() > 1) || (written < uses.size() && !obstacle_to_read_only(kernel));
  return gains ? uses : std::vector<ArrayUse>();
}

const char *ArrayUses::obstacle_to_read_only(Function &kernel) const {
  if (summaries_->of_function.at(&kernel).writes_unknown)
    return "it writes through a pointer that it reads from memory; copy that to a local variable "
           "before the region";
  // So it may learn that the host or another kernel has written an array.
  return summaries_->polls.are_made_by(&kernel) ? "it synchronises by atomic or volatile accesses"
                                                : nullptr;
}

void ArrayUses::assume_disjoint(Function &kernel, Function &copy, bool marks_read_only) const {
  constexpr unsigned kOther = UINT_MAX;
  const auto &effects = summaries_->of_function.at(&kernel).through_parameters;
  LLVMContext &context = copy.getContext();
  MDBuilder builder(context);
  MDNode *domain = builder.createAnonymousAliasScopeDomain();
  std::map<unsigned, Metadata *> scopes{{kOther, builder.createAnonymousAliasScope(domain)}};
  for (const unsigned parameter : make_first_range(effects))
    scopes[parameter] = builder.createAnonymousAliasScope(domain);

  for (Instruction &access : make_filter_range(instructions(copy), is_plain_access)) {
    const Origins origins = origins_of(getLoadStorePointerOperand(&access));
    if (origins.has_unknown)
      continue;
    SmallVector<Metadata *> within;
    SmallVector<Metadata *> outside;
    for (const auto &[origin, scope] : scopes)
      ((origin == kOther ? origins.has_other : is_contained(origins.parameters, origin)) ? within
                                                                                         : outside)
          .push_back(scope);
    for (const auto &[kind, list] : {std::pair(LLVMContext::MD_alias_scope, &within),
                                     std::pair(LLVMContext::MD_noalias, &outside)})
      access.setMetadata(
          kind, MDNode::concatenate(access.getMetadata(kind), MDNode::get(context, *list)));
    if (marks_read_only && !origins.has_other && isa<LoadInst>(access) &&
        none_of(origins.parameters,
                [&](unsigned parameter) { return isModSet(effects.at(parameter)); }))
      access.setMetadata(LLVMContext::MD_invariant_load, MDNode::get(context, {}));
  }
}

} // namespace davit
