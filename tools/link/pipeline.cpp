#include "tools/link/pipeline.h"

#include "tools/link/ir.h"
#include "tools/link/libraries.h"
#include "tools/link/lowering.h"
#include "tools/link/spirv/legalise.h"

#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>
#include <set>

using namespace llvm;

namespace davit {
namespace {

/// The program, specialised for one KernelShape.
struct Shape {
  const char *name;
  std::unique_ptr<Module> module;
  std::vector<KernelVariant> variants;
};

void keep_only_kernels(Module &module, ArrayRef<KernelVariant> variants, const Target &target) {
  for (Function *function : defined_functions(module))
    if (is_kernel(*function) && none_of(variants, [&](const KernelVariant &variant) {
          return variant.function == function->getName();
        }))
      function->setLinkage(GlobalValue::InternalLinkage);
  run_passes(module, target, "globaldce");
}

const Instruction *first_instruction_using(const Value &value) {
  for (const User *user : value.users()) {
    const auto *instruction = dyn_cast<Instruction>(user);
    if (instruction || (instruction = first_instruction_using(*user)))
      return instruction;
  }
  return nullptr;
}

bool back_end_defines(const GlobalValue &value, const Target &target) {
  if (const auto *function = dyn_cast<Function>(&value))
    return function->isIntrinsic() || (target.is_spirv() && is_spirv_builtin(*function));
  return value.getAddressSpace() == kGroupSpace && !target.is_spirv();
}

Status check_everything_is_defined(const Module &module, const Target &target) {
  std::string missing;
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> remedies;
  for (const GlobalValue &value : module.global_values()) {
    if (!value.isDeclaration() || value.getName() == kLaunchValueFunction ||
        back_end_defines(value, target))
      continue;
    if (const Instruction *user = first_instruction_using(value)) {
      missing += "  " + describe(value) + ", used by " + describe_origin(*user) + "\n";
      const std::string remedy = missing_library_remedy(value.getName());
      remedies.insert(!remedy.empty() ? remedy
                                      : "Put each definition under `#pragma omp declare target`, "
                                        "and link its object file or static library; device code "
                                        "cannot reach into a shared library.");
    }
  }
  if (missing.empty())
    return {};
  return failure("undefined in device code:\n%s%s", missing.c_str(), join(remedies, "\n").c_str());
}

Result<Shape> specialise(const Module &program, const Target &target, KernelShape kind,
                         FunctionIds &ids) {
  Shape shape{kind == KernelShape::Gpu ? "gpu" : "cpu", CloneModule(program)};
  Module &module = *shape.module;
  shape.variants = DAVIT_UNWRAP(lower_openmp(module, target, kind));
  DAVIT_TRY(checkpoint(module, target, Twine(shape.name) + ".openmp"));
  erase_used_lists(module);
  internalise(module);
  const bool had_indirect_calls = DAVIT_UNWRAP(lower_function_pointers(module, target, ids));
  keep_only_kernels(module, shape.variants, target);
  if (had_indirect_calls)
    optimise(module, target);
  if (target.is_spirv())
    DAVIT_TRY(refuse_recursion(module));
  end_failed_threads(module, target);
  DAVIT_TRY(check_everything_is_defined(module, target));
  return shape;
}

/// The kernels of one module of the image.
struct Group {
  uint32_t needs = 0;
  uint64_t instructions = 0;
  Functions functions;
  std::vector<KernelVariant> variants;
};

/// A SPIR-V driver refuses a whole module for one type that it lacks, so such kernels go apart. It
/// may also compile a whole module before the first launch, so a module's size is limited.
std::vector<Group> group_kernels(const Shape &shape, const Target &target) {
  constexpr uint64_t kFullModule = 10000;
  std::vector<Group> groups;
  std::map<uint32_t, size_t> open;
  for (const KernelVariant &variant : shape.variants) {
    Function &kernel = *shape.module->getFunction(variant.function);
    const uint32_t needs = target.is_spirv() ? spirv_needs(kernel) : 0;
    size_t &index =
        open.try_emplace(needs & (DAVIT_DEVICE_FP64 | DAVIT_DEVICE_FP16), SIZE_MAX).first->second;
    if (index == SIZE_MAX || (target.is_spirv() && groups[index].instructions >= kFullModule)) {
      index = groups.size();
      groups.emplace_back();
    }
    Group &group = groups[index];
    group.needs |= needs;
    group.variants.push_back(variant);
    for (Function *function : reachable_from(kernel))
      if (group.functions.insert(function))
        group.instructions += function->getInstructionCount();
  }
  return groups;
}

class ImageBuilder {
public:
  explicit ImageBuilder(const Target &target) : target_(target) { image_.arch = target.arch; }

  Result<std::string> build(std::vector<Shape> &shapes) {
    const auto modules = map_to_vector(shapes, [](Shape &shape) { return shape.module.get(); });
    image_.data = DAVIT_UNWRAP(lower_variables(modules, target_, strings_));
    for (Shape &shape : shapes)
      DAVIT_TRY(add_shape(shape));
    if (image_.modules.empty()) {
      // Drivers refuse a module that has no kernel.
      Module &module = *shapes.front().module;
      add_empty_kernel(module, "__davit_nothing");
      DAVIT_TRY(lower(module, "empty").status());
      DAVIT_TRY(add_module(module, 0));
    }
    return encode_image(image_);
  }

private:
  Result<KernelParameters> lower(Module &module, const Twine &name) {
    KernelParameters parameters = DAVIT_UNWRAP(lower_parameters(module));
    clean_up(module, target_);
    fail_without_delay(module);
    DAVIT_TRY(checkpoint(module, target_, name + ".lowered"));
    if (target_.is_spirv()) {
      DAVIT_TRY(legalise_for_spirv(module, target_));
      guard_against_added_barriers(module, target_);
      DAVIT_TRY(checkpoint(module, target_, name + ".legal"));
    }
    return parameters;
  }

  Status add_shape(Shape &shape) {
    KernelParameters parameters = DAVIT_UNWRAP(lower(*shape.module, shape.name));

    for (const Group &group : group_kernels(shape, target_)) {
      for (const KernelVariant &variant : group.variants)
        kernel_named(variant.kernel)
            .variants.push_back({static_cast<uint32_t>(image_.modules.size()),
                                 strings_.emplace_back(variant.function), variant.traits,
                                 parameters[variant.function]});
      ValueToValueMapTy unused;
      const std::unique_ptr<Module> part =
          CloneModule(*shape.module, unused, [&](const GlobalValue *value) {
            return !isa<Function>(value) || is_contained(group.functions, value);
          });
      run_passes(*part, target_, "globaldce");
      DAVIT_TRY(add_module(*part, group.needs));
    }
    return {};
  }

  Image::Kernel &kernel_named(StringRef name) {
    const auto [entry, is_new] = kernel_index_.try_emplace(name, image_.kernels.size());
    if (is_new)
      image_.kernels.push_back({entry->first()});
    return image_.kernels[entry->second];
  }

  Status add_module(Module &module, uint32_t needs) {
    const uint32_t format = target_.is_spirv()                              ? DAVIT_CODE_SPIRV
                            : target_.architecture == Architecture::Nvptx64 ? DAVIT_CODE_PTX
                                                                            : DAVIT_CODE_AMDGPU_ELF;
    image_.modules.push_back(
        {format, needs, strings_.emplace_back(DAVIT_UNWRAP(emit_code(module, target_)))});
    return {};
  }

  const Target &target_;
  Image image_;
  Strings strings_;
  StringMap<size_t> kernel_index_;
};

} // namespace

Status checkpoint(const Module &module, const Target &target, const Twine &step) {
  if (!target.dump_prefix.empty()) {
    const std::string path = (target.dump_prefix + "." + step + ".ll").str();
    std::error_code error;
    raw_fd_ostream file(path, error);
    if (error)
      return failure("cannot write %s: %s", path.c_str(), error.message().c_str());
    file << module;
  }
  if (verifyModule(module, &errs()))
    return failure("the IR is invalid after the step '%s', which is a bug in Davit",
                   step.str().c_str());
  return {};
}

Result<std::string> build_image(Module &program, const Target &target) {
  discard_inline_new(program);
  prepare_program(program, target);
  DAVIT_TRY(link_library(program, target.library_folder + "/devicertl-" + target.family + ".bc",
                         target, Take::Everything));
  DAVIT_TRY(link_libraries(program, target));
  prepare_for_shapes(program);
  DAVIT_TRY(checkpoint(program, target, "linked"));

  FunctionIds ids;
  std::vector<Shape> shapes;
  shapes.push_back(DAVIT_UNWRAP(specialise(program, target, KernelShape::Gpu, ids)));
  if (target.is_spirv())
    shapes.push_back(DAVIT_UNWRAP(specialise(program, target, KernelShape::Cpu, ids)));
  return ImageBuilder(target).build(shapes);
}

} // namespace davit
