#include "tools/link/driver/image_builder.h"

#include "tools/link/driver/verifier.h"
#include "tools/link/front_end/source_lines.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ThreadPool.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <map>

using namespace llvm;

namespace davit {
namespace {

/// As a feature: the module may have generic pointers.
constexpr uint32_t kGeneric = DAVIT_DEVICE_NO_GENERIC_POINTERS;

using Variants = std::vector<const Shape::Variant *>;

/// A copy of the module with only these functions.
std::unique_ptr<Module> part_of(const Module &module, const Functions &functions,
                                const Target &target) {
  ValueToValueMapTy unused;
  std::unique_ptr<Module> part = CloneModule(module, unused, [&](const GlobalValue *value) {
    return !isa<Function>(value) ||
           functions.contains(const_cast<Function *>(cast<Function>(value)));
  });
  run_passes(*part, target, "globaldce");
  return part;
}

/// The kernels of one module of the image.
struct Group {
  uint32_t needs = 0;
  uint64_t instructions = 0;
  Functions functions;
  Variants variants;
};

/// A kernel that calls much of what a large group has still joins it, rather than copy all that.
bool is_full(const Group &group, const Functions &functions, uint64_t limit) {
  uint64_t shared = 0;
  for (Function *function : functions)
    shared += group.functions.contains(function) ? function->getInstructionCount() : 0;
  return group.instructions >= limit && shared < limit;
}

/// A driver refuses a whole portable module for one thing that it lacks, so such kernels go apart.
/// It may also compile a whole module before the first launch, so a module's size is limited,
/// and the specialised variants are not with the general ones.
std::vector<Group> group_kernels(Module &module, const Variants &variants,
                                 const BackEnd &back_end) {
  const uint64_t limit = back_end.module_size(module.getInstructionCount());
  // CPU drivers have all the rest, and are slow to build each module.
  constexpr uint32_t kLackedByCpus =
      DAVIT_DEVICE_FP64 | DAVIT_DEVICE_SUB_GROUPS | DAVIT_DEVICE_CLOCK;
  const CallGraph graph(module);
  const auto all_needs = graph.accumulate<uint32_t>([&](Function &f) { return back_end.needs(f); });
  std::vector<Group> groups;
  std::map<std::pair<uint32_t, bool>, size_t> open;
  for (const Shape::Variant *variant : variants) {
    Function *kernel = module.getFunction(variant->name);
    const uint32_t needs = all_needs.at(kernel);
    const bool is_apart = limit != UINT64_MAX && variant->facts.has_assumptions();
    const uint32_t kind = variant->traits.shape == KernelShape::Cpu ? needs & kLackedByCpus : needs;
    size_t &index = open.try_emplace({kind, is_apart}, SIZE_MAX).first->second;
    const Functions functions = graph.reachable_from(kernel);
    if (index == SIZE_MAX || is_full(groups[index], functions, limit)) {
      index = groups.size();
      groups.emplace_back();
    }
    Group &group = groups[index];
    group.needs |= needs;
    group.variants.push_back(variant);
    for (Function *function : functions)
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
      DAVIT_TRY(lower_parameters(module, target_).status());
      DAVIT_TRY(legalise(module, 0, "empty"));
      DAVIT_TRY(add_module(module, 0));
    }
    for (auto [module, cubin] : zip(image_.modules, precompiled_))
      module.cubin = cubin.get();
    return encode_image(image_);
  }

private:
  using ModuleIndices = DenseMap<const Shape::Variant *, std::vector<uint32_t>>;

  Status legalise(Module &module, uint32_t features, const std::string &name) {
    back_end_.use_features(module, features);
    DAVIT_TRY(back_end_.legalise(module));
    return checkpoint(module, target_, name, Stage::Lowered);
  }

  Status add_modules(Module &module, const Variants &variants, uint32_t features,
                     const std::string &name, ModuleIndices &indices) {
    DAVIT_TRY(legalise(module, features, name));
    // A driver that takes a better form of one kernel should not build this one with the others.
    std::map<size_t, Variants> by_better_forms;
    for (const Shape::Variant *variant : variants)
      by_better_forms[indices[variant].size()].push_back(variant);
    for (const Variants &alike : make_second_range(by_better_forms))
      for (const Group &group : group_kernels(module, alike, back_end_)) {
        for (const Shape::Variant *variant : group.variants)
          indices[variant].push_back(image_.modules.size());
        DAVIT_TRY(add_module(*part_of(module, group.functions, target_),
                             group.needs | (features & ~kGeneric)));
      }
    return {};
  }

  /// Builds each kernel once more for each set of features by which it gains something else.
  Status add_better_modules(const Shape &shape, ModuleIndices &indices) {
    const CallGraph graph(*shape.module);
    const auto gains = graph.accumulate<uint32_t>([&](Function &f) { return back_end_.gains(f); });
    DenseSet<std::pair<const Shape::Variant *, uint32_t>> built;
    for (const uint32_t set : back_end_.feature_sets()) {
      std::map<uint32_t, std::pair<Variants, SmallVector<Function *>>> by_features;
      for (const Shape::Variant &variant : shape.variants) {
        Function *kernel = shape.module->getFunction(variant.name);
        if (const uint32_t features = gains.at(kernel) & set;
            features && variant.traits.shape == KernelShape::Gpu &&
            built.insert({&variant, features}).second) {
          by_features[features].first.push_back(&variant);
          by_features[features].second.push_back(kernel);
        }
      }
      for (const auto &[features, kernels] : by_features)
        DAVIT_TRY(add_modules(
            *part_of(*shape.module, graph.reachable_from(kernels.second), target_), kernels.first,
            features | kGeneric, shape.name + ("-" + utohexstr(features)), indices));
    }
    return {};
  }

  /// The last resort, since Intel's GPU compiler does better with generic pointers than with tags.
  /// The drivers that need it take any barrier, and llvmpipe miscompiles some merged ones.
  Status add_modules_without_generic(Module &module, const Shape &shape, ModuleIndices &indices) {
    Variants variants;
    SmallVector<Function *> kernels;
    for (const Shape::Variant &variant : shape.variants)
      if (image_.modules[indices[&variant].back()].needs & kGeneric) {
        variants.push_back(&variant);
        kernels.push_back(module.getFunction(variant.name));
      }
    return variants.empty()
               ? Status()
               : add_modules(*part_of(module, CallGraph(module).reachable_from(kernels), target_),
                             variants, DAVIT_DEVICE_ANY_BARRIERS, "gpu-tagged", indices);
  }

  Status add_shape(Shape &shape) {
    KernelParameters parameters = DAVIT_UNWRAP(lower_parameters(*shape.module, target_));
    run_passes(*shape.module, target_,
               "function(instcombine<no-verify-fixpoint>,early-cse,simplifycfg),globaldce");
    const auto all = make_pointer_range(shape.variants);
    ModuleIndices indices;
    DAVIT_TRY(add_better_modules(shape, indices));
    const bool is_for_any_device = target_.is_portable && !shape.variants.empty() &&
                                   shape.variants[0].traits.shape == KernelShape::Gpu;
    const std::unique_ptr<Module> copy = is_for_any_device ? CloneModule(*shape.module) : nullptr;
    DAVIT_TRY(add_modules(*shape.module, Variants(all.begin(), all.end()), kGeneric, shape.name,
                          indices));
    if (copy)
      DAVIT_TRY(add_modules_without_generic(*copy, shape, indices));
    for (const Shape::Variant &variant : shape.variants) {
      std::vector<uint32_t> &modules = indices[&variant];
      const uint32_t general = modules.back();
      modules.pop_back();
      kernel_named(variant.region)
          .variants.push_back({general, strings_.emplace_back(variant.name), variant.traits,
                               parameters[variant.name], variant.workspace, variant.facts,
                               modules});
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
    finish_line_tables(module);
    const std::string &code = strings_.emplace_back(DAVIT_UNWRAP(back_end_.emit(module)));
    image_.modules.push_back({back_end_.format(), needs, code});
    precompiled_.push_back(threads_.async([this, &code] { return back_end_.precompile(code); }));
    return {};
  }

  const BackEnd &back_end_;
  const Target &target_;
  Image image_;
  Strings strings_;
  StringMap<size_t> kernel_index_;
  std::vector<std::shared_future<std::string>> precompiled_; ///< One for each module.
  DefaultThreadPool threads_;
};

} // namespace

Result<std::string> encode_shapes(MutableArrayRef<Shape> shapes, const BackEnd &back_end) {
  return ImageBuilder(back_end).build(shapes);
}

} // namespace davit
