#include "tools/link/driver/extract.h"

#include "common/formats/image.h"
#include "common/support/text.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

using namespace llvm;

namespace davit {
namespace {

void print_needs(const Image::Variant &variant) {
  const KernelTraits &traits = variant.traits;
  const WorkspaceNeeds &workspace = variant.workspace;
  constexpr const char *kUnits[] = {"none", "team", "thread", "thread-as-team"};
  outs() << "    max_threads=" << traits.max_threads << " wanted_threads=" << traits.wanted_threads
         << " work_unit=" << kUnits[static_cast<size_t>(traits.work_unit) % std::size(kUnits)]
         << " scratch=" << traits.scratch_bytes_per_team
         << " workspace=" << workspace.bytes_per_team << '+' << workspace.bytes_per_thread
         << (workspace.has_stack ? " stack" : "")
         << (traits.threads_visible ? " threads_visible" : "")
         << (traits.reduces_across_teams ? " reduces_across_teams" : "")
         << (traits.costly_start ? " costly_start" : "") << (traits.bare ? " bare" : "")
         << (traits.may_have_fewer_teams ? " may_have_fewer_teams" : "")
         << (variant.facts.inlined.empty() ? "" : " objects_as_arguments")
         << (variant.facts.is_single_pass ? " single_pass" : "")
         << (variant.facts.arrays.empty() ? "" : " disjoint_arrays") << '\n';
}

Status extract_image(const Image &image, const std::string &prefix, unsigned &count) {
  std::vector<std::string> paths;
  for (const Image::Module &module : image.modules) {
    const bool is_ptx = module.format == DAVIT_CODE_PTX;
    const char *suffix = is_ptx ? "ptx" : module.format == DAVIT_CODE_SPIRV ? "spv" : "hsaco";
    paths.push_back(
        formatted("%s.%s.%u.%s", prefix.c_str(), std::string(image.arch).c_str(), count++, suffix));
    DAVIT_TRY(write_output(paths.back(), StringRef(module.code).drop_back(is_ptx)));
    if (!module.cubin.empty())
      DAVIT_TRY(write_output(StringRef(paths.back()).drop_back(strlen(suffix)).str() + "cubin",
                             module.cubin));
  }
  outs() << image.arch << ": " << image.data.size << " bytes of variables\n";
  for (const Image::Kernel &kernel : image.kernels)
    for (const Image::Variant &variant : kernel.variants) {
      outs() << "  " << variant.entry << ": "
             << (variant.traits.shape == KernelShape::Gpu ? "gpu" : "cpu") << " shape, "
             << variant.parameters.size() << " parameters, "
             << (image.modules[variant.module].needs & DAVIT_DEVICE_FP64 ? "needs fp64, " : "")
             << "in " << paths[variant.module];
      for (const uint32_t better : variant.better_modules)
        outs() << " or " << paths[better];
      outs() << "\n";
      print_needs(variant);
    }
  return {};
}

} // namespace

Status write_output(const std::string &path, StringRef bytes) {
  Error error = writeToOutput(path, [&](raw_ostream &file) {
    file << bytes;
    return Error::success();
  });
  return error ? failure("cannot write %s", toString(std::move(error)).c_str()) : Status();
}

Status extract(const std::string &path, const std::string &prefix) {
  const auto file = MemoryBuffer::getFile(path);
  if (!file)
    return failure("cannot read %s: %s", path.c_str(), file.getError().message().c_str());
  unsigned count = 0;
  Status problem;
  for (StringRef rest = (*file)->getBuffer(); !rest.empty(); rest = rest.drop_front()) {
    if (!has_image_magic(rest))
      continue;
    Result<Image> image = decode_image(rest);
    if (image.ok())
      DAVIT_TRY(extract_image(*image, prefix, count));
    else
      problem.also(std::move(image).status());
  }
  if (count == 0)
    problem.also(failure("%s holds no image that davit-link built", path.c_str()));
  return count == 0 ? std::move(problem) : Status();
}

} // namespace davit
