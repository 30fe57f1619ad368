# shellcheck shell=bash
# What the scripts that test under sanitizers share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath "${BUILD_DIR:-$root/build}")
# shellcheck source=tools/environment
source "$root/tools/environment"

# sanitizer_runtime asan|tsan
sanitizer_runtime() { "$build/bin/davit-cc" -print-file-name="libclang_rt.$1-$(uname -m).so"; }

# The tool that tells ThreadSanitizer about libomp's synchronisation.
archer() { realpath "$("$build/bin/davit-cc" -print-resource-dir)/../../libarcher.so"; }

# build_sanitized SANITIZERS TARGET…: builds them in a tree of their own, and sets `sanitized` to it.
build_sanitized() {
  sanitized=$build/sanitize-${1%%,*}
  cmake -S "$root" -B "$sanitized" -G Ninja --log-level=WARNING -DDAVIT_SANITIZE="$1" \
    -DDAVIT_TESTS=ON -DCMAKE_BUILD_TYPE=None >/dev/null
  ninja -C "$sanitized" -j "$(nproc)" --quiet "${@:2}"
}
