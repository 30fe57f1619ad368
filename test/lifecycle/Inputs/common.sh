# shellcheck shell=bash
# What the lifecycle tests' RUN lines share. SOAK_RUNS says how often each scenario is run.

# The script `sanitize` sets these, to run the programs against another build.
runtime=${RUNTIME_BUILD:-$BUILD_DIR}
launch=(timeout -s KILL 120)
[[ -z ${SANITIZER_RUNTIME-} ]] || launch+=(env "LD_PRELOAD=$SANITIZER_RUNTIME ${LD_PRELOAD-}"
  "OMP_TOOL_LIBRARIES=${SANITIZER_TOOL-}"
  "LD_LIBRARY_PATH=$runtime/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")

export KMP_BLOCKTIME=0 # Idle threads would spin, and starve the others on a small machine.

layers=$runtime/test/drivers/hostile
plugin=${DAVIT_DEVICES%%:*}
plugin=${plugin/opencl/opencl_spirv}
# PoCL, and the linker that it runs, leak. The hostile layer counts the driver's objects instead.
[[ $plugin == host ]] || export ASAN_OPTIONS="${ASAN_OPTIONS-} detect_leaks=0"

# scenario NAME COMMAND…: runs it again and again, and shows the output of the first failure.
scenario() {
  local run runs=${SOAK_RUNS:-1}
  for ((run = 1; run <= runs; ++run)); do
    RUN=$run "${@:2}" >scenario.log 2>&1 && continue
    echo "'$1' failed in run $run of $runs:"
    cat scenario.log
    return 1
  done
}

# ends STATUS PROGRAM…: it ends in time, with that status. Its streams go to `out` and `err`.
ends() {
  local status=0
  "${launch[@]}" "${@:2}" >out 2>err || status=$?
  ((status == $1)) || complain "the exit status is $status, not $1"
}

# succeeds PROGRAM…: it exits with 0 after a last line of PASS, and Davit has nothing to say.
succeeds() {
  ends 0 "$@" && printed PASS && { ! grep -q '^davit: warning' err || complain "Davit warned"; }
}

printed() { [[ $(tail -n 1 out) == "$1" ]] || complain "the last line is not $1"; }
said() { grep -Eq -- "$1" err || complain "stderr lacks '$1'"; }

complain() {
  tail -n 5 out
  tail -n 80 err
  echo "$1"
  return 1
}

# hostile COMMAND…: with the hostile layer around this device's plugin and driver.
hostile() {
  HOSTILE_PLUGIN=$runtime/lib/davit/libdavit-plugin-$plugin.so DAVIT_PLUGIN_PATH=$layers \
    DAVIT_DEVICES=${DEVICES:-hostile} "$@"
}

# releases_all COMMAND…: under the hostile layer, which finds nothing left at exit.
releases_all() { hostile "$@" && said 'hostile: [0-9]+ calls, nothing leaked'; }

driver_library() {
  case $plugin in
  opencl_spirv) echo libOpenCL.so.1 ;;
  level_zero) echo libze_loader.so.1 ;;
  amdgpu) echo libhsa-runtime64.so.1 ;;
  cuda) echo libcuda.so.1 ;;
  esac
}

creates_queue() {
  case $plugin in
  opencl_spirv) echo clCreateCommandQueue ;;
  level_zero) echo zeCommandListCreate ;;
  amdgpu) echo hsa_queue_create ;;
  cuda) echo cuStreamCreate ;;
  *) echo queue_create ;;
  esac
}
