# shellcheck shell=bash disable=SC2154 # common.sh sets `launch`.
# Makes each call of a whole run go wrong in turn. It needs common.sh.

# strike ACTION N PROGRAM: the run gives the right answer or an error, and keeps its output.
strike() {
  local status=0
  HOSTILE_FAULT=$1::$2 hostile "${launch[@]}" "$3" >out 2>err || status=$?
  # How many queues and events a run makes depends on which thread comes to a deferred region.
  if ! grep -Eq "hostile: (striking|spared)" err; then
    ((status == 0)) && printed PASS && said 'nothing leaked' &&
      (($(sed -En 's/^hostile: ([0-9]+) calls.*/\1/p' err) < $2))
    return
  fi
  case $status in
  0) printed PASS ;;
  1) printed started && said '^davit: ' ;;
  *) complain "the exit status is $status" ;;
  esac || return
  if grep -q 'hostile: spared' err || [[ $1 == fail ]]; then
    said 'nothing leaked'
  elif [[ $1 == hang ]]; then
    said "driver call $(sed -n 's/_v2$//; s/^hostile: striking //p' err) .*has not returned"
  fi
}

# sweep ACTION RUNS PROGRAM: in that many runs, evenly spread. A soak makes one for each call.
sweep() {
  local calls step n batch=() pid failed=0 width=1
  hostile succeeds "$3" # The next run is like all later ones, with kernels from the cache.
  releases_all succeeds "$3"
  calls=$(sed -En 's/^hostile: ([0-9]+) calls.*/\1/p' err)
  step=$(((calls + $2 - 1) / $2))
  [[ -z ${SOAK_RUNS-} ]] || step=1
  # A hung run only sleeps.
  [[ $1 != hang ]] || width=8
  for ((n = calls; n > 0; n -= step)); do
    mkdir -p "$1-$n"
    (cd "$1-$n" && strike "$1" "$n" "$3" || ! echo "in the run that makes call $n $1") &
    batch+=($!)
    ((${#batch[@]} < width && n > step)) && continue
    for pid in "${batch[@]}"; do
      wait "$pid" || failed=1
    done
    batch=()
    ((failed == 0)) || return 1
  done
  echo "$1: swept $calls calls in steps of $step"
}
