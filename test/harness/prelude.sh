# shellcheck shell=bash
# What the BUILD and RUN lines of every test can use.
set -eo pipefail

# passes COMMAND…: it exits with 0 and its last line is PASS. A race at exit fails only the first.
passes() {
  local output status=0
  output=$("$@") || status=$?
  echo "$output"
  ((status == 0)) || return "$status"
  [[ ${output##*$'\n'} == PASS ]]
}

# repeat COUNT COMMAND…: stops at the first failure.
repeat() {
  local round
  for ((round = 0; round < $1; ++round)); do
    "${@:2}" || return
  done
}

# exits STATUS COMMAND…
exits() {
  local status=0
  "${@:2}" || status=$?
  ((status == $1)) || {
    echo "the exit status is $status, not $1" >&2
    return 1
  }
}
