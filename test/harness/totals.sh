# shellcheck shell=bash
# Sums several runs of tools/test into the last line that tools/check reads.

passed=0 failed=0 skipped=0

# add_to_totals NAME COMMAND…: shows the command's counts, and the rest of its output if it fails.
add_to_totals() {
  local output counts
  output=$("${@:2}" 2>&1) || echo "$output"
  counts=${output##*$'\n'}
  echo "$1: $counts"
  grep '^skipped ' <<<"$output" || true
  [[ $counts =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed,\ ([0-9]+)\ skipped$ ]] || exit 1
  passed=$((passed + BASH_REMATCH[1])) failed=$((failed + BASH_REMATCH[2]))
  skipped=$((skipped + BASH_REMATCH[3]))
}

report_totals() {
  echo "$passed passed, $failed failed, $skipped skipped"
  ((passed > 0 && failed == 0))
}
