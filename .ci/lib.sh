# Shared by the scripts in install/. Each is safe to run again, and does nothing when its tools are there.
# They run side by side, so they take turns at apt and at micromamba.
set -euo pipefail

ci=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
tools=${DIVISI_TEST_TOOLS:-$HOME/.cache/divisi-tools}
mkdir -p "$tools"

# debian PACKAGE...
debian() {
  # A server that a package starts must not inherit the lock.
  local in_turn=(flock --close "$tools/.apt-lock")
  [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && return
  [[ $(id -u) == 0 ]] || in_turn+=(sudo)
  # One update serves all the scripts of a run.
  "${in_turn[@]}" sh -c '[ -n "$(find "$1" -mmin -30 2>/dev/null)" ] || { apt-get update -qq --error-on=any && touch "$1"; }' - "$tools/.apt-updated"
  "${in_turn[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends "$@" >/dev/null
}

# conda FOLDER SPEC... installs into $tools/FOLDER.
conda() {
  local prefix=$tools/$1
  shift
  [[ $(cat "$prefix/.specs" 2>/dev/null) == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install $*. Put it on PATH and run this again." >&2
    return 1
  fi
  rm -rf "$prefix"
  flock "$tools/.conda-lock" micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@"
  echo "$*" >"$prefix/.specs"
}

# packages FOLDER installs the lock file in .ci/FOLDER into $tools/FOLDER, and runs no install script.
packages() {
  local pinned=$ci/$1 prefix=$tools/$1
  cmp -s "$pinned/package-lock.json" "$prefix/.installed" && return
  mkdir -p "$prefix"
  cp "$pinned/package.json" "$pinned/package-lock.json" "$prefix"
  (cd "$prefix" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
  cp "$pinned/package-lock.json" "$prefix/.installed"
}
