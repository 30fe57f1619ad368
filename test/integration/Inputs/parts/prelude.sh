# shellcheck shell=bash
# For tests that link main.c with the objects of `first` and `second`.
parts=$(dirname "${BASH_SOURCE[0]}")

# part NAME OBJECT OPTION…
part() { davit-cc -O1 -fPIC -fopenmp -DNAME="$1" -c "$parts/part.c" -o "$2" "${@:3}"; }

# links COMMAND…: it prints nothing, and the program passes.
links() {
  rm -f program
  "$@" -o program 2>&1 | not grep . && passes ./program
}

gcc -c "$parts/main.c"
