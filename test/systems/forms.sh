# shellcheck shell=bash
# What is built and run in the root $root of the system $system.
# shellcheck disable=SC2154 # test/systems/check sets the variables.

short_sample=(test/offload/{async/other_libraries.c,mapping/basics.c,general/calls.c})
short_on_pocl=(test/offload/{device/reductions.cpp,general/calls.c})
sample=("${short_sample[@]}" test/offload/async/{at_exit.cpp,depend_pipelines.c}
  test/offload/mapping/{lambdas.cpp,null_if_absent.c,strided.c} test/offload/cxx/{classes,containers}.cpp
  test/offload/device/{loops.c,math.cpp,printf.c,reductions.cpp}
  test/offload/front_end/{allocate.cpp,non_rectangular.c} test/offload/tools/ompt.c)

has_debians_llvm() { [[ $system == debian-13 || $system == debian-unstable ]]; }

# as_test COMMAND…: gives it a last line of counts, as tools/test has.
as_test() {
  "$@" 2>&1 && echo "1 passed, 0 failed, 0 skipped" && return
  echo "0 passed, 1 failed, 0 skipped"
  return 1
}

# needed NAME COMMAND…: a test without which the rest cannot run.
needed() {
  add_to_totals "$1" as_test "${@:2}"
  ((failed == 0)) || report_totals
}

# inside COMMAND…: in the folder $tree, as $user, with $shared from this machine.
inside() {
  timeout 3000 test/systems/enter "$root" "$user" "${shared[@]}" -- env -i -C "$tree" \
    HOME="$home" PATH=/usr/local/bin:/usr/bin:/usr/sbin:/bin \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt "${settings[@]}" "$@"
}

# on_pocl COMMAND…: the demo's program runs there, and is right.
on_pocl() {
  local output status=0
  output=$("$@") || status=$?
  echo "$output"
  ((status == 0)) && grep -q '^Device 0 of 1: cpu-' <<<"$output" && grep -qx PASS <<<"$output"
}

# stock_clangs VERSION:DEVICE…
stock_clangs() {
  local each
  for each; do
    add_to_totals "stock Clang ${each/:/ on }" as_test inside test/systems/stock "${each%:*}" "${each#*:}"
  done
}

# full_tests DEVICES: through the command `run`.
full_tests() {
  add_to_totals lifecycle "${run[@]}" -j4 -d host,pocl test/lifecycle
  add_to_totals offload "${run[@]}" -d "$1" "${sample[@]}"
}

short_tests() {
  add_to_totals "tests on host" "${run[@]}" -j4 -d host test/lifecycle "${short_sample[@]}"
  add_to_totals "tests on pocl" "${run[@]}" -d pocl "${short_on_pocl[@]}"
}

check_system() {
  if [[ $form == short || $system == debian-13 ]]; then with_this_build; else with_own_build; fi
}

# Where Debian has no LLVM for it, the user is not root, and the root has no compiler at all.
with_own_build() {
  local user=1000 home=/home/user tree=/home/user/davit shared=() settings=() devices=host,pocl
  [[ ! -v CMAKE_BUILD_TYPE ]] || settings=(CMAKE_BUILD_TYPE="$CMAKE_BUILD_TYPE")
  if has_debians_llvm; then user=0 home=/root devices+=,hsa-sim; fi
  [[ $system != glibc-* ]] || shared=("$roots/utilities")
  mkdir -p "$root$tree/build/test/drivers"
  find "$root$tree" -mindepth 1 -maxdepth 1 ! -name build ! -name .deps -exec rm -r {} +
  git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -xC "$root$tree"
  cp -a "$build"/test/drivers/{hostile,hsa} "$root$tree/build/test/drivers"
  chown -R "$user:$user" "$root$tree"

  needed tools/demo on_pocl inside tools/demo
  has_debians_llvm || needed tools/setup inside tools/setup
  # shellcheck disable=SC2016 # For the inner shell.
  local run=(inside bash -c 'source tools/environment && tools/test "$@"' -)
  full_tests "$devices"
  if [[ $system == debian-unstable ]]; then
    stock_clangs {19,20,21,22,23}:host {19,21}:hsa-sim
  fi
}

with_this_build() {
  local user=0 home=/root tree=$checkout settings=()
  local shared=("$checkout" "$(realpath .deps)" "$build" "$roots")
  case $system in
  debian-13) install_package_inside ;;
  debian-unstable) build_compiler_inside ;;
  *) compile_outside ;;
  esac
  mkdir -p "$BUILD_DIR/test/drivers"
  cp -a "$build"/test/drivers/{hostile,hsa} "$BUILD_DIR/test/drivers"
  needed "the demo's program" "${compile[@]}" "$BUILD_DIR/bin/davit-cc" -O3 -fopenmp \
    --offload-arch=spirv64 examples/heat/heat.c -o "$BUILD_DIR/heat" -lm
  add_to_totals "the demo" as_test on_pocl inside OMP_TARGET_OFFLOAD=mandatory \
    tools/with-device pocl "$BUILD_DIR/bin/davit-run" "$BUILD_DIR/heat" 64 10
  "${form}_tests" host,pocl,hsa-sim
  [[ $system != debian-unstable ]] || stock_clangs 23:host
}

# The next three set BUILD_DIR, and the commands `compile` and `run`.

install_package_inside() {
  export BUILD_DIR=$root.build
  settings=(BUILD_DIR="$BUILD_DIR") compile=(inside) run=(inside tools/test)
  rm -rf "$BUILD_DIR" "$root.package"
  needed cpack cpack --config "$build/CPackConfig.cmake" -G DEB -B "$root.package"
  needed "the package" inside sh -c "apt-get update && apt-get install -y --reinstall \
    --no-install-recommends '$root.package'/davit_*.deb"
  # Tests write into the tree that they test.
  cp -a "$root/usr/lib/davit" "$BUILD_DIR"
}

# Only the tools that link LLVM differ from this machine's.
build_compiler_inside() {
  export BUILD_DIR=$root.build
  settings=(BUILD_DIR="$BUILD_DIR") compile=(inside) run=(inside tools/test)
  needed configuring inside cmake -S . -B "$BUILD_DIR" -G Ninja -DCMAKE_BUILD_TYPE=None \
    -DDAVIT_WERROR=ON
  needed building inside ninja -C "$BUILD_DIR" -j "$(nproc)" davit-cc davit-link devicertl-spirv64
  (cd "$build" && cp -a --parents bin/davit-{info,run} lib/lib* lib/davit/libdavit-* "$BUILD_DIR")
}

# The tarball's compiler cannot run on so old a system, so it builds programs for it from here.
compile_outside() {
  local prefix=$root.tarball tools=$roots/test-tools
  conda_prefix test-tools binutils llvmdev=22 llvm-openmp=22 ocl-icd opencl-headers python
  rm -rf "$prefix"
  needed cpack cpack --config "$build/CPackConfig.cmake" -G TGZ -B "$prefix"
  tar -xf "$prefix"/davit-*.tar.gz -C "$prefix" --strip-components=1
  export BUILD_DIR=$prefix/lib/davit

  local libraries
  libraries=$(dirname "$(find "$root" -name libc.so.6 -print -quit)")
  ln -sf "$tools"/lib/{libOpenCL.so.1,libatomic.so.1,libomp.so,libstdc++.so.6,libgcc_s.so.1} "$libraries"
  ln -sf "$tools/lib/libomp.so" "$libraries/libomp.so.5"
  mkdir -p "$root.tools"
  ln -sf "$tools"/{libexec/llvm/{FileCheck,not},bin/{ld,python3}} "$root.tools"

  local sysroot=("$checkout"/.deps/sysroot/{*-linux-gnu/sysroot,lib/gcc/*/*})
  export CCC_OVERRIDE_OPTIONS="# ^--sysroot=${sysroot[0]} ^--gcc-install-dir=${sysroot[1]} \
^-L$tools/lib ^-idirafter$tools/include +-Qunused-arguments \
+-Wl,--allow-shlib-undefined,-lpthread,-ldl,-lrt"
  PATH=$PATH:$root.tools settings=(PATH="/usr/bin:/bin:$root.tools")
  compile=()
  run=(tools/test --inside="$checkout/test/systems/enter $root $user ${shared[*]} --")
}
