#include "tools/link/driver/image_builder.h"

#include "tools/link/driver/verifier.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// The kernels of one module of the image.
struct Group {
  uint32_t needs = 0;
  uint64_t instructions = 0;
  Functions functions;
  std::vector<const Shape::Variant *> variants;
};

/// A driver refuses a whole portable module for one type that it lacks, so such kernels go apart.
/// It may also compile a whole module before the first launch, so a module's size is limited,
/// and the specialised variants are not with the general ones.
std::vector<Group> group_kernels(const Shape &shape, const BackEnd &back_end) {
  constexpr uint64_t kFullModule = 10000;
  const CallGraph graph(*shape.module);
  const auto all_needs = graph.accumulate<uint32_t>([&](Function &f) { return back_end.needs(f); });
  std::vector<Group> groups;
  std::map<std::pair<uint32_t, bool>, size_t> open;
  for (const Shape::Variant &variant : shape.variants) {
    Function *kernel = shape.module->getFunction(variant.name);
    const uint32_t needs = all_needs.at(kernel);
    const bool is_apart = back_end.target.is_portable && variant.facts.has_assumptions();
    size_t &index = open.try_emplace({needs & DAVIT_DEVICE_FP64, is_apart}, SIZE_MAX).first->second;
    if (index == SIZE_MAX ||
        (back_end.target.is_portable && groups[index].instructions >= kFullModule)) {
      index = groups.size();
      groups.emplace_back();
    }
    Group &group = groups[index];
    group.needs |= needs;
    group.variants.push_back(&variant);
    for (Function *function : graph.reachable_from(kernel))
      if (group.functions.insert(function))
        group.instructions += function->getInstructionCount();
  }
  return groups;
}

class ImageBuilder {
public:
  explicit ImageBuilder(const BackEnd &back_end) : back_end_(back_end), target_(back_end.target) {
    image_.arch = target_.arch;
  }

  Result<std::string> build(MutableArrayRef<Shape> shapes) {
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
  Result<KernelParameters> lower(Module &module, StringRef name) {
    KernelParameters parameters = DAVIT_UNWRAP(lower_parameters(module, target_));
    run_passes(module, target_,
               "function(instcombine<no-verify-fixpoint>,early-cse,simplifycfg),globaldce");
    DAVIT_TRY(back_end_.legalise(module));
    DAVIT_TRY(checkpoint(module, target_, name, Stage::Lowered));
    return parameters;
  }

  Status add_shape(Shape &shape) {
    KernelParameters parameters = DAVIT_UNWRAP(lower(*shape.module, shape.name));
    DenseMap<const Shape::Variant *, uint32_t> module_of;
    for (const Group &group : group_kernels(shape, back_end_)) {
      for (const Shape::Variant *variant : group.variants)
        module_of[variant] = image_.modules.size();
      ValueToValueMapTy unused;
      const std::unique_ptr<Module> part =
          CloneModule(*shape.module, unused, [&](const GlobalValue *value) {
            return !isa<Function>(value) ||
                   group.functions.contains(const_cast<Function *>(cast<Function>(value)));
          });
      run_passes(*part, target_, "globaldce");
      DAVIT_TRY(add_module(*part, group.needs));
    }
    for (const Shape::Variant &variant : shape.variants)
      kernel_named(variant.region)
          .variants.push_back({module_of[&variant], strings_.emplace_back(variant.name),
                               variant.traits, parameters[variant.name], variant.workspace,
                               variant.facts});
    return {};
  }

  Image::Kernel &kernel_named(StringRef name) {
    const auto [entry, is_new] = kernel_index_.try_emplace(name, image_.kernels.size());
    if (is_new)
      image_.kernels.push_back({entry->first()});
    return image_.kernels[entry->second];
  }

  Status add_module(Module &module, uint32_t needs) {
    const std::string &code = strings_.emplace_back(DAVIT_UNWRAP(back_end_.emit(module)));
    image_.modules.push_back(
        {back_end_.format(), needs, code, strings_.emplace_back(back_end_.precompile(code))});
    return {};
  }

  const BackEnd &back_end_;
  const Target &target_;
  Image image_;
  Strings strings_;
  StringMap<size_t> kernel_index_;
};

} // namespace

Result<std::string> encode_shapes(MutableArrayRef<Shape> shapes, const BackEnd &back_end) {
  return ImageBuilder(back_end).build(shapes);
}

} // namespace davit
