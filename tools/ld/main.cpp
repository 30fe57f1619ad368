// davit-ld runs the host's linker, and gives what it links the images of its device code.
#include "tools/ld/device_only.h"
#include "tools/ld/images.h"
#include "tools/ld/registration.h"
#include "tools/ld/runtime_libraries.h"

#include <cstdio>

namespace davit::ld {
namespace {

Arguments linker_with(const LinkCommand &command, const Arguments &arguments) {
  Arguments step = {command.linker};
  append(step, arguments);
  return step;
}

bool is_static_program(const LinkCommand &command) {
  // Later on, -static is only another name for -Bstatic.
  return command.has({"-static"}) && !command.has({"-dynamic-linker", "-shared"});
}

Status refuse_static_program() {
  return failure("a program that offloads cannot be linked with -static, because it loads its "
                 "devices' drivers as shared libraries; use -static-libstdc++, -static-libgcc or "
                 "-Wl,-Bstatic for the libraries that you want");
}

bool has_no_device_code(const Selection &selection) {
  return selection.units.empty() && selection.spare.empty() &&
         std::ranges::none_of(selection.libraries, [](const InputFile &library) {
           if (library.kind != InputFile::Kind::SharedLibrary)
             return false;
           Result<std::vector<DevicePart>> images = device_parts(library.objects[0].bytes);
           return images.ok() && !images->empty();
         });
}

Result<int> link(const LinkCommand &command) {
  // A partial link joins the objects' device code as it joins their other sections.
  if (command.has({"-r", "--relocatable", "-Ur", "-i", "--version", "--help"}))
    return command.run(linker_with(command, command.arguments));
  const bool is_static = is_static_program(command);
  if (is_static && names_offload_runtime(command))
    return refuse_static_program();

  start_host_target();
  Scratch scratch(command.save_temps);
  const LinkerKind kind = DAVIT_UNWRAP(kind_of_linker(command.linker));
  Arguments step = linker_with(command, with_runtime_libraries(command));
  const TrialLink trial(kind, step, DAVIT_UNWRAP(scratch.add("trial", "out")));
  const Selection selection = DAVIT_UNWRAP(select_inputs(trial));
  if (selection.units.empty() && !names_offload_runtime(command))
    return command.run(linker_with(command, command.arguments));
  if (is_static)
    return refuse_static_program();

  std::vector<DevicePart> images;
  for (ImagePlan &plan : DAVIT_UNWRAP(plan_images(selection.units, command.asked_for))) {
    add_device_only_members(plan, selection);
    images.push_back(DAVIT_UNWRAP(link_image(plan, selection.libraries, command, scratch)));
    if (plan.arch == "host")
      append(step, options_to_share_flang_runtime(selection.libraries));
  }
  if (!command.asked_for.empty() && has_no_device_code(selection))
    std::fputs("davit-ld: warning: no input has device code, so any target region will run on the "
               "host; give --offload-arch= when compiling\n",
               stderr);
  if (!images.empty()) {
    const std::string object = DAVIT_UNWRAP(registration_object(images));
    // Of the constructors with its priority, it must be the first.
    const auto output = std::ranges::find(step, "-o");
    step.insert(output == step.end() ? step.begin() + 1 : output,
                DAVIT_UNWRAP(scratch.add("images", "o", object)));
    // Or --gc-sections would discard the table of kernels.
    if (kind == LinkerKind::Lld)
      append(step, {"-z", "nostart-stop-gc"});
  }
  return command.run(step);
}

Result<int> run(std::span<char *> given) { return link(DAVIT_UNWRAP(read_link_command(given))); }

} // namespace
} // namespace davit::ld

int main(int argc, char **argv) {
  davit::Result<int> exit_status = davit::ld::run({argv, argv + argc});
  if (exit_status.ok())
    return *exit_status;
  std::fprintf(stderr, "davit-ld: error: %s\n", exit_status.status().text().c_str());
  return 1;
}
