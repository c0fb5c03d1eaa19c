# shellcheck shell=bash
# Sourced by the scripts beside it, which then run from the repository's root with the pinned tools.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/.tools/bin:$PATH

# shellcheck disable=SC2034
KUBERNETES_VERSION=1.34.3

say() { echo "==> $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# need PROGRAM ADVICE
need() { have "$1" || die "$1 is missing: $2"; }

need_docker() {
  need docker "install Docker, or use 'make demo' and 'make test', which run without it"
  docker info >/dev/null 2>&1 || die "Docker does not answer: start it, and check that this user may use it"
}

# Whether IMAGE is here already or can be pulled.
obtainable() { docker image inspect "$1" >/dev/null 2>&1 || docker pull --quiet "$1" >/dev/null 2>&1; }
