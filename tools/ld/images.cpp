#include "tools/ld/images.h"

#include "common/abi/link_marker.h"
#include "common/llvm/installation.h"
#include "common/support/text.h"

#include <llvm/Demangle/Demangle.h>

#include <filesystem>

namespace davit::ld {
namespace {

namespace fs = std::filesystem;

/// deviceRTL/targets/host*.c answer these for the host device.
constexpr const char *kWrapped[] = {
    "omp_get_device_num",    "omp_init_allocator",         "omp_set_num_teams",
    "omp_get_max_teams",     "omp_set_teams_thread_limit", "omp_get_teams_thread_limit",
    "__kmpc_push_num_teams", "_FortranAStopStatement",     "_FortranAStopStatementText",
    "_FortranAExit",         "_FortranAClassIs",           "_FortranASameTypeAs",
    "_FortranAExtendsTypeOf"};

/// What other compilers' users name to get the device's C library and runtime. Davit's are built
/// in.
bool is_built_in(std::string_view option) {
  return matches(option, {"-lc", "-lm", "-lcgpu*", "-lmgpu*", "-lc++*", "-lstdc++", "-lomp*",
                          "-lclang_rt.builtins", "-lgcc"});
}

/// A process must have just one of these, so the image uses the program's.
bool is_sanitizer_runtime(const std::string &name) {
  return name.starts_with("libclang_rt.") && name.ends_with(".a") &&
         (name.find("san") != std::string::npos || name.find("memprof") != std::string::npos) &&
         name.find("asan_static") == std::string::npos;
}

void add_for_linker(Arguments &step, const Arguments &options) {
  for (const std::string &option : options)
    append(step, {"-Xlinker", option});
}

Arguments library_options(const std::vector<InputFile> &libraries, const LinkCommand &command) {
  Arguments options = {"--as-needed", "--start-group"};

  bool is_sanitized = false;
  for (const InputFile &library : libraries) {
    const fs::path path = library.path;
    const std::string name = path.filename();
    if (is_sanitizer_runtime(name)) {
      is_sanitized = true;
    } else if (library.kind == InputFile::Kind::Archive) {
      options.push_back(path);
    } else if (contains(command.arguments, library.path)) {
      options.push_back(path);
    } else {
      // A library without a soname must have the name here by which the program loads it.
      append(options, {"-L" + fs::absolute(path).parent_path().string(), "-l:" + name});
    }
  }
  append(options, {"--end-group"});

  if (!is_sanitized)
    options.emplace_back("--no-undefined");
  for (size_t i = 0; i + 1 < command.arguments.size(); ++i)
    if (command.arguments[i] == "-rpath")
      append(options, {"-rpath", command.arguments[i + 1]});
  return options;
}

Arguments host_device_link(const ImagePlan &plan, const Arguments &files, Arguments options,
                           const std::vector<InputFile> &libraries, const LinkCommand &command) {
  Arguments step = {llvm_installation::kClang, "--no-default-config", "-shared",
                    "--ld-path=" + command.default_linker};
  if (std::ranges::any_of(plan.inputs, [](const ImagePlan::Input &input) {
        return Object{.bytes = input.part->code}.is_bitcode();
      }))
    append(step, {"-flto", "-O2"});
  append(step, files);
  std::erase_if(options, [](const std::string &option) {
    return matches(option, {"--remarks*", "--disable=*", "--dump=*"});
  });
  append(options, {"-Bsymbolic", formatted("--defsym=%s=0", kLinkMarker)});
  for (const std::string name : kWrapped)
    options.push_back("--wrap=" + name);
  append(options, options_to_share_flang_runtime(libraries));
  options.push_back(command.home + "/devicertl-host.a");
  add_for_linker(step, options);
  add_for_linker(step, library_options(libraries, command));
  return step;
}

/// The dynamic loader would bind these to the library's host code, which has the host's variables.
Status refuse_calls_into_other_images(std::string_view image,
                                      const std::vector<InputFile> &libraries) {
  const std::set<std::string> wanted = symbols_of(image).undefined;
  std::string list;
  for (const InputFile &library : libraries) {
    if (library.kind != InputFile::Kind::SharedLibrary)
      continue;
    Result<std::vector<DevicePart>> parts = device_parts(library.objects[0].bytes);
    if (!parts.ok())
      continue;
    const auto image_there = std::ranges::find(*parts, "host", &DevicePart::arch);
    if (image_there == parts->end())
      continue;
    const std::set<std::string> on_device = all_definitions_in(image_there->code);
    for (const std::string &name : symbols_of(library.objects[0].bytes).defined)
      if (wanted.contains(name) && on_device.contains(name))
        list += "  '" + llvm::demangle(name) + "', which is in " + library.path + "\n";
  }
  if (list.empty())
    return {};
  return failure("host: undefined in device code:\n%sDevice code cannot reach into a shared "
                 "library. Link the object file or a static library instead, or define it inline "
                 "in a header.",
                 list.c_str());
}

} // namespace

Arguments options_to_share_flang_runtime(const std::vector<InputFile> &libraries) {
  if (std::ranges::none_of(libraries, [](const InputFile &library) {
        return fs::path(library.path).filename() == "libflang_rt.runtime.a";
      }))
    return {};
  return {"--export-dynamic-symbol=_FortranA*"};
}

Result<DevicePart> link_image(const ImagePlan &plan, const std::vector<InputFile> &libraries,
                              const LinkCommand &command, Scratch &scratch) {
  const bool is_host = plan.arch == "host";
  Arguments files;
  for (const ImagePlan::Input &input : plan.inputs)
    files.push_back(DAVIT_UNWRAP(
        scratch.add(input.unit->name + "." + plan.arch, is_host ? "o" : "bc", input.part->code)));
  const std::string output = DAVIT_UNWRAP(scratch.add(plan.arch, "image"));
  Arguments options = command.device_options(plan.arch);
  std::erase_if(options, is_built_in);

  Arguments step;
  if (is_host) {
    step = host_device_link(plan, files, options, libraries, command);
    append(step, {"-o", output});
  } else {
    step = {command.home + "/davit-link", "--arch=" + plan.arch, "-o", output};
    append(step, files);
    append(step, {"--"});
    append(step, options);
  }
  if (DAVIT_UNWRAP(command.run(step)) != 0) {
    const std::string hint =
        plan.left_out.empty() ? ""
                              : "; these were not compiled for it: " + joined(plan.left_out, ", ");
    return failure("cannot link the device code for %s%s", plan.arch.c_str(), hint.c_str());
  }
  DevicePart image{plan.arch, plan.inputs[0].part->triple, DAVIT_UNWRAP(contents_of(output)), true};
  if (is_host)
    DAVIT_TRY(refuse_calls_into_other_images(image.code, libraries));
  return image;
}

} // namespace davit::ld
