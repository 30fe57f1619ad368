// davit-run preloads this into the program and its children. It ends one that would offload through
// a runtime other than Davit's, which the library path alone cannot prevent.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kCannotRun = 126 };

static const char *const kRebuild = "rebuild it with davit-cc";

_Noreturn static void refuse(const char *runtime, const char *remedy) {
  fprintf(stderr, "davit-run: error: %s offloads through %s, which Davit cannot replace; %s\n",
          program_invocation_name, runtime, remedy);
  fflush(NULL);
  _exit(kCannotRun);
}

static int is_named(const char *path, const char *start) {
  return strncmp(basename(path), start, strlen(start)) == 0;
}

/// What the binary at `caller` would have found without this library.
static void *find_for(const void *caller, const char *name) {
  void *found = dlsym(RTLD_NEXT, name);
  Dl_info binary;
  void *opened = NULL;
  if (!found && dladdr(caller, &binary))
    opened = dlopen(binary.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (opened) {
    found = dlsym(opened, name);
    dlclose(opened);
  }
  dlerror(); // The program is not to see the searches that failed.
  return found;
}

static void check_runtime(const void *binary, const void *entry) {
  Dl_info runtime, davit;
  if (!dladdr(entry, &runtime))
    refuse("a runtime that it is not linked to", kRebuild);
  if (dladdr(find_for(binary, "davit_probe_process_edit"), &davit) &&
      davit.dli_fbase == runtime.dli_fbase)
    return;
  if (!is_named(runtime.dli_fname, "libomptarget.so.16"))
    refuse(runtime.dli_fname, "rebuild it with davit-cc. If Clang 19 to 23 built it, DT_RPATH or a "
                              "changed LD_LIBRARY_PATH hides Davit: see docs/integration.md");
  if (getenv("DAVIT_REPORT"))
    refuse(runtime.dli_fname, "for --profile and --check, rebuild it with davit-cc");
  fprintf(stderr,
          "davit-run: note: %s keeps LLVM 16's runtime, with Davit's AMD and host plugins\n",
          program_invocation_name);
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

/// Each binary that Clang has linked with device code calls this as it is loaded.
void __tgt_register_lib(void *binary) {
  void *entry = find_for(binary, "__tgt_register_lib");
  check_runtime(binary, entry);
  ((void (*)(void *))entry)(binary);
}

/// GCC's code calls this for each target region.
void GOMP_target_ext(void) { refuse("GCC's libgomp", kRebuild); }

/// A shared AddressSanitizer would refuse to come after this library. A program's own options win.
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,misc-use-internal-linkage)

static int refuse_vendors_runtime(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  // Cray's and NVIDIA's compilers link these only when they offload.
  if (is_named(library->dlpi_name, "libcrayacc") || is_named(library->dlpi_name, "libaccdevice."))
    refuse(library->dlpi_name, kRebuild);
  return 0;
}

__attribute__((constructor)) static void check_libraries(void) {
  dl_iterate_phdr(refuse_vendors_runtime, NULL);
}
