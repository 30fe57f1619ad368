#include "tools/cc/architectures.h"

#include "common/support/text.h"

#include <array>

namespace davit::cc {
namespace {

struct Family {
  std::string_view arch;       ///< A pattern.
  std::string_view config;     ///< Without `.cfg`. With several architectures, also for -Xarch_.
  std::string_view triple;     ///< The one in its config file.
  std::string_view processors; ///< A pattern for the first part of all its triples.
  std::string_view anywhere;   ///< An architecture that runs on all its devices, if there is one.

  bool has_several() const { return arch.ends_with("*"); }
};

constexpr std::array kFamilies = {
    Family{"spirv64", "spirv64", "spirv64", "spir*", "spirv64"},
    Family{"host", "host", "x86_64-pc-linux-gnu", "x86_64", "host"},
    Family{"sm_*", "nvptx64", "nvptx64-nvidia-cuda", "nvptx64", "sm_70"},
    Family{"gfx*", "amdgcn", "amdgcn-amd-amdhsa", "amdgcn", ""}};

constexpr const char *kChoices = "use spirv64, sm_NN, gfxNNN, host or native";

const Family *family_of_arch(std::string_view arch) {
  const auto *found = std::ranges::find_if(
      kFamilies, [&](const Family &family) { return matches(arch, {family.arch}); });
  return found == kFamilies.end() ? nullptr : found;
}

const Family *family_of_triple(std::string_view triple) {
  const std::string processor = lower_case(trimmed(triple.substr(0, triple.find('-'))));
  const auto *found = std::ranges::find_if(
      kFamilies, [&](const Family &family) { return matches(processor, {family.processors}); });
  return found == kFamilies.end() ? nullptr : found;
}

/// Davit::offload names the config files itself.
const Family *family_of_config(const Option &option) {
  const auto *found = std::ranges::find_if(kFamilies, [&](const Family &family) {
    return option.is({"--config=*"}) &&
           option.text.ends_with("/lib/davit/" + std::string(family.config) + ".cfg");
  });
  return found == kFamilies.end() ? nullptr : found;
}

/// Makes an option that is for one triple name it as the config file does.
void respell_triple(Option &option) {
  for (const std::string_view start : {"-Xopenmp-target=", "-Xoffload-linker-"})
    if (option.text.starts_with(start))
      if (const Family *family = family_of_triple(option.text.substr(start.size())))
        option.text = std::string(start) + std::string(family->triple);
}

class Request {
public:
  Request(std::string bin, bool has_openmp) : bin_(std::move(bin)), has_openmp_(has_openmp) {}

  /// Whether it was an option that names architectures or triples.
  Result<bool> read(const Option &option) {
    const bool is_for_device =
        option.next && option.is({"-Xopenmp-target", "-Xopenmp-target=*", "-Xoffload-compiler*",
                                  "-Xarch_nvptx64", "-Xarch_amdgcn", "-Xarch_device"});
    const Option inner{is_for_device ? *option.next : option.text};
    const Family *family = family_of_triple(option.after_equals());
    // For the host device, -march= is the processor's and not a choice of device.
    const bool names_gpu =
        is_for_device && inner.is({"-march=*", "-mcpu=*"}) &&
        (family ? family->has_several() : matches(inner.after_equals(), {"sm_*", "gfx*"}));
    if (names_gpu || inner.is({"--offload-arch=*"}) ||
        (has_openmp_ && inner.is({"--cuda-gpu-arch=*", "--amdgpu-target=*"}))) {
      for (std::string &name : DAVIT_UNWRAP(architectures_in(inner.after_equals())))
        add_once(architectures_, std::move(name));
    } else if (inner.is({"--no-offload-arch=*"})) {
      if (inner.after_equals() == "all")
        architectures_.clear();
      else
        for (const std::string &name : DAVIT_UNWRAP(architectures_in(inner.after_equals())))
          std::erase(architectures_, name);
    } else if (option.is({"-fopenmp-targets=*", "--offload-targets=*"})) {
      DAVIT_TRY(read_triples(option.after_equals()));
    } else if (const Family *configured = family_of_config(option)) {
      triples_.push_back(configured);
    } else {
      return false;
    }
    return true;
  }

  /// Those that were named, and some for each triple that has none of them. A link leaves the
  /// choice of processors to its objects.
  Result<Arguments> architectures(bool compiles) const {
    Arguments all = architectures_;
    for (const Family *family : triples_) {
      if (family->has_several() && !compiles)
        continue;
      const auto belongs = [&](const std::string &arch) { return family_of_arch(arch) == family; };
      if (family->has_several() && std::ranges::none_of(all, belongs))
        std::ranges::copy_if(present(), std::back_inserter(all), belongs);
      if (std::ranges::any_of(all, belongs))
        continue;
      if (family->anywhere.empty())
        return failure("-fopenmp-targets=%s names no processor, and this machine has no such GPU; "
                       "add --offload-arch=gfxNNN",
                       std::string(family->triple).c_str());
      all.emplace_back(family->anywhere);
    }
    return all;
  }

private:
  Status read_triples(std::string_view list) {
    // Intel's compiler takes options for the device after a further `=`.
    for (const std::string_view triple : split(list.substr(0, list.find('=')), ',')) {
      const Family *family = family_of_triple(triple);
      if (family)
        triples_.push_back(family);
      else if (!trimmed(triple).empty())
        return failure("Davit has no device for -fopenmp-targets=%s; with --offload-arch=, %s",
                       std::string(triple).c_str(), kChoices);
    }
    return {};
  }

  Arguments present() const {
    Arguments names;
    if (Result<Outcome> listed = run_quietly({bin_ + "/davit-info", "--archs"});
        listed.ok() && listed->exit_status == 0)
      for (const std::string_view line : split(listed->output, '\n'))
        if (!line.empty())
          names.emplace_back(line);
    return names;
  }

  /// With `native` spelled out.
  Result<Arguments> architectures_in(std::string_view list) const {
    Arguments names;
    for (const std::string_view piece : split(list, ',')) {
      const std::string name = lower_case(trimmed(piece));
      const Arguments meant = name == "native" ? present() : Arguments{name};
      if (meant.empty())
        return failure("--offload-arch=native found no device; run davit-info to see why, or name "
                       "the architecture");
      append(names, meant);
    }
    for (const std::string &name : names)
      if (!family_of_arch(name))
        return failure("unknown architecture '%s' in --offload-arch=; %s", name.c_str(), kChoices);
    return names;
  }

  std::string bin_;
  bool has_openmp_; ///< Otherwise CUDA's and HIP's options are their own.
  Arguments architectures_;
  std::vector<const Family *> triples_;
};

} // namespace

Result<Arguments> take_architectures(Options &options, const std::string &bin) {
  Request request(bin, has(options, {"-fopenmp*"}));
  Options others;
  for (Option &option : options)
    if (!DAVIT_UNWRAP(request.read(option))) {
      respell_triple(option);
      others.push_back(std::move(option));
    }
  options = std::move(others);
  return request.architectures(compiles(options));
}

std::string triple_of(std::string_view arch) { return std::string(family_of_arch(arch)->triple); }

Arguments options_for(const Arguments &architectures, const std::string &home) {
  Arguments options;
  for (const std::string &arch : architectures) {
    const Family &family = *family_of_arch(arch);
    add_once(options, "--config=" + home + "/" + std::string(family.config) + ".cfg");
    if (family.has_several())
      append(options, only_for(family.config, "--offload-arch=" + arch));
  }
  return options;
}

} // namespace davit::cc
