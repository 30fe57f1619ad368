// Passes what a kernel reads of a firstprivate struct or a lambda as parameters. That saves a copy
// at each launch, and the members become captures, about which a variant can make assumptions.
//
//   kernel(ptr %s)                 kernel(ptr %unused, i64 %word0, ptr %word16)
//     %n = load i32, %s       =>     %n = trunc %word0
//     %x = load ptr, %s + 16         %x = %word16
#include "common/abi/private_marks.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/openmp/teams.h"
#include "tools/link/variants/variants.h"

#include <llvm/IR/IntrinsicInst.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
/// Leaves room for the launch's own values in the 1024 bytes that every driver takes.
constexpr uint64_t kMostCaptures = 96;

/// By offset. A word has the type of the pointer that is loaded from it, if any is.
using Words = std::map<uint32_t, Type *>;

bool add_words(uint64_t offset, uint64_t size, Type *type, Words &words) {
  if (offset > INT32_MAX || size > kMostCaptures * kWord)
    return false;
  for (uint64_t word = alignDown(offset, kWord); word < offset + size; word += kWord)
    words.try_emplace(word, Type::getInt64Ty(type->getContext()));
  if (type->isPointerTy() && size == kWord && offset % kWord == 0)
    words[offset] = type;
  return true;
}

/// False unless the pointer serves only to read at constant offsets.
bool find_words(Value &pointer, uint64_t offset, const DataLayout &layout, Words &words) {
  return all_of(pointer.uses(), [&](Use &use) {
    User *user = use.getUser();
    if (auto *load = dyn_cast<LoadInst>(user))
      return load->isSimple() &&
             add_words(offset, layout.getTypeStoreSize(load->getType()), load->getType(), words);
    if (auto *copy = dyn_cast<MemTransferInst>(user)) {
      auto *length = dyn_cast<ConstantInt>(copy->getLength());
      return &use == &copy->getRawSourceUse() && length && !copy->isVolatile() &&
             add_words(offset, length->getZExtValue(), length->getType(), words);
    }
    APInt more(64, 0);
    auto *step = dyn_cast<GetElementPtrInst>(user);
    return (isa<AddrSpaceCastInst>(user) ||
            (step && step->accumulateConstantOffset(layout, more))) &&
           find_words(*user, offset + more.getZExtValue(), layout, words);
  });
}

/// Gives the capture a local copy of those words, which LLVM then takes apart.
void pass_words(Kernel &kernel, uint32_t capture, const Words &words) {
  unsigned next = kernel.function->arg_size();
  kernel.function = add_parameters(*kernel.function, to_vector(make_second_range(words)));
  Argument &pointer = *kernel.function->getArg(capture + 1);
  IRBuilder<> builder(&kernel.function->front().front());
  const uint64_t size = words.empty() ? 0 : words.rbegin()->first + kWord;
  AllocaInst *copy = builder.CreateAlloca(ArrayType::get(builder.getInt8Ty(), size));
  copy->setAlignment(std::max(pointer.getParamAlign().valueOrOne(), Align(kWord)));
  builder.SetInsertPoint(after_variables(*kernel.function));
  pointer.replaceAllUsesWith(builder.CreateAddrSpaceCast(copy, pointer.getType()));
  InlinedCapture &inlined = kernel.facts.inlined.emplace_back(capture);
  for (const uint32_t offset : make_first_range(words)) {
    builder.CreateStore(kernel.function->getArg(next++),
                        builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), copy, offset));
    inlined.offsets.push_back(offset);
  }
}

} // namespace

void inline_private_captures(const Program &program, Kernel &kernel) {
  const StringRef marks =
      kernel.function->getFnAttribute(kPrivateCapturesAttribute).getValueAsString();
  for (const auto [capture, mark] : enumerate(marks)) {
    if (mark != kPrivateCapture)
      continue;
    Function &function = *kernel.function;
    Words words;
    const char *obstacle = nullptr;
    if (!find_words(*function.getArg(capture + 1), 0, function.getDataLayout(), words))
      obstacle = "it indexes a firstprivate object, or needs its address";
    else if (function.arg_size() + words.size() > kMostCaptures)
      obstacle = "its firstprivate objects are large";
    if (program.apply(Optimisation::ObjectsAsArguments, function, obstacle))
      pass_words(kernel, capture, words);
  }
  if (kernel.facts.inlined.empty())
    return;
  kernel.facts.capture_count = marks.size();
  run_passes(*kernel.function, program.target, "sroa,instcombine<no-verify-fixpoint>,early-cse");
  // One may have stood between the loads and a region.
  remove_needless_barriers(program, *kernel.function);
}

} // namespace davit
