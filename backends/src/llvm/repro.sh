here=$(dirname -- "$0")
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
ulimit -f 262144
export LLVM_DISABLE_SYMBOLIZATION=1

trouble() { echo "repro.sh: $*" >&2; exit 2; }
# Runs a command, and leaves its exit status in $status.
bounded() {
  timeout "${LIMIT:-20}" "$@"
  status=$?
  [ $status != 124 ] || echo "$1 did not end in ${LIMIT:-20} seconds" >&2
}
# Compiles standard input to repro.o.
compile() {
  bounded "$LLC" $FLAGS "$@" >"$work/repro.o" 2>"$work/said"
  cat "$work/said" >&2
  case $status in 129 | 130 | 137 | 143) trouble "$LLC was killed" ;; esac
}
# Whether repro.o is a whole object. readelf may only complain of one that is cut short.
is_object() {
  command -v readelf >/dev/null || trouble "readelf is needed to read the object"
  complaints=$(readelf -Sr "$work/repro.o" 2>&1 >/dev/null) && [ -s "$work/repro.o" ] &&
    case $complaints in *[Ee]rror*) false ;; esac
}
said() { grep -qF -- "$1" "$work/said"; }
said_like() { grep -qE -- "$1" "$work/said"; }

[ -r "$here/repro.ll" ] || trouble "there is no repro.ll beside this script"
compile </dev/null
[ $status = 0 ] || trouble "$LLC fails even on an empty file; name another with LLC=PATH"
