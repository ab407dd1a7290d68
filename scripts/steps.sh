# shellcheck shell=bash
# Runs named steps, going on after a failure, and sums them up. Sourced. The step NAME is the function step_NAME.

outcomes=$(mktemp)
trap 'rm -f "$outcomes"' EXIT

require_steps() {
  local name
  for name; do
    declare -F "step_$name" >/dev/null || die "there is no step '$name': see --help"
  done
}

# Never call this in a condition or before `||`: bash would then carry on past a failure inside the step.
run_step() {
  local start=$SECONDS outcome=ok
  "step_$1" &
  wait $! || outcome=FAILED
  printf '%-7s %-10s %4d s\n' $outcome "$1" $((SECONDS - start)) >>"$outcomes"
}

failed() { grep --quiet "^FAILED *$1" "$outcomes"; }

sum_up() {
  echo
  cat "$outcomes"
  ! failed ""
}
