#!/bin/sh
# Stands first on a gate's PATH as node, bun, go and cargo. It starts the real tool, and asks it for a report if it is
# about to run tests. The folder comes from $0, since task runners such as Turborepo drop unknown variables.
folder=${0%/bin/*}
tool=${0##*/}
read -r real <"$folder/real/$tool"
[ -z "${DIVISI_IN_TESTS-}" ] || exec "$real" "$@"

# has PATTERN WORD...
has() {
  pattern=$1
  shift
  for word; do case $word in $pattern) return 0 ;; esac; done
  return 1
}

# False when a pipe or a file takes the output, which must then stay as it is.
prints_for_people() {
  { now=$(ls -iL /dev/fd/3 2>/dev/null); } 3>&1
  IFS= read -r gate <"$folder/stdout" && [ "$now" = "$gate" ]
}

# A runner that the tests themselves start is a fixture, and gives no report.
enter_tests() {
  export DIVISI_IN_TESTS=1
  case $PATH in *"$folder/bin:"*) PATH=${PATH%%"$folder/bin:"*}${PATH#*"$folder/bin:"} ;; esac
  report=$(mktemp "$folder/XXXXXXXX") && pwd -P >"$report"
}

# record FORMAT ARGUMENT... runs the tool, keeps a copy of what it prints, and exits as it did.
record() {
  format=$1
  shift
  enter_tests
  {
    # Cargo names each target on stderr.
    if [ "$tool" = cargo ]; then "$real" "$@" 2>&1; else "$real" "$@"; fi
    echo $? >"$report.status"
  } | tee "$report.$format"
  read -r status <"$report.status"
  exit "${status:-1}"
}

# Whether Node's own runner is about to start, with `--test` or from a file that imports it.
runs_node_tests() {
  case ${1-} in /* | *node_modules/*) return 1 ;; esac
  has --test "$@" && return
  for word; do
    case $word in *.[jt]s | *.[cm][jt]s) grep -qs "[\"']node:test[\"']" -- "$word" && return ;; esac
  done
  return 1
}

# Node wants a destination for each reporter once there are two, and drops its default reporter for any other.
add_node_reporter() {
  version=$("$real" -v)
  case $version in v1[0-7].* | v18.?.* | v18.1[0-8].* | v19.*) return ;; esac
  stdout=--test-reporter-destination=stdout
  own=$stdout
  if has '*--test-reporter-destination*' "$NODE_OPTIONS" "$@"; then
    own=
  elif ! has '*--test-reporter*' "$NODE_OPTIONS" "$@"; then
    own="--test-reporter=spec $stdout"
    case $version in v18.* | v2[0-2].*) prints_for_people || own="--test-reporter=tap $stdout" ;; esac
  fi
  NODE_OPTIONS="$NODE_OPTIONS --test-reporter=\"$folder/node-reporter.mjs\" $stdout $own"
}

case $tool in
node)
  # Node's permission model would refuse to read the preload.
  if has '*-permission*' "${NODE_OPTIONS-}" || has --permission "$@" || has --experimental-permission "$@"; then
    NODE_OPTIONS=$(printf %s "${NODE_OPTIONS-}" | sed 's/ --require="[^"]*runners\.cjs"//')
    exec "$real" "$@"
  fi
  # It is added for each process, since scripts often set NODE_OPTIONS anew.
  case ${NODE_OPTIONS-} in
  *"$folder/node_modules/"*) ;;
  *) export NODE_OPTIONS="${NODE_OPTIONS-} --require=\"$folder/node_modules/runners.cjs\"" ;;
  esac
  case $NODE_OPTIONS in *"$folder/node-reporter"*) ;; *) ! runs_node_tests "$@" || add_node_reporter "$@" ;; esac
  ;;
bun)
  if [ "${1-}" = test ] && ! has '--reporter*' "$@"; then
    shift
    enter_tests
    set -- test --reporter=junit --reporter-outfile="$report.junit" "$@"
  fi
  ;;
go)
  if [ "${1-}" = test ] && ! has '-[cnC]' "$@" && ! has '-list*' "$@"; then
    has '-json' "$@" && record go-json "$@"
    prints_for_people && shift && record go-json test -json "$@"
  fi
  ;;
cargo)
  toolchain=
  case ${1-} in +*) toolchain=$1 && shift ;; esac
  # Output that is not captured lands in the middle of the lines that name the tests.
  if [ "${1-}" = test ] && ! has '--no*capture' "$@" && prints_for_people; then
    shift
    has --no-fail-fast "$@" || set -- --no-fail-fast "$@"
    record cargo ${toolchain:+"$toolchain"} test "$@"
  fi
  set -- ${toolchain:+"$toolchain"} "$@"
  ;;
esac
exec "$real" "$@"
