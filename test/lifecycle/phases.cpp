// Offloading works in each phase of an executable, of a linked library and of one that is opened.
// Any phase can make the first use, and so start the driver, and each module's first is a build.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// BUILD: %cxx -O1 -fPIC -shared -DMODULE=linked -DENTRY=run_linked %S/phases.lib.cpp -o liblinked.so
// BUILD: %cxx -O1 -fPIC -shared -DMODULE=opened -DENTRY=run_opened %S/phases.lib.cpp -o libopened.so
// BUILD: %cxx -O1 %s -o %exe -L. -llinked -Wl,-rpath,'$ORIGIN'
// RUN: source %S/Inputs/common.sh
// RUN: export OPENED=%out/libopened.so
// RUN: every() { ends 0 %exe && cp out all && (($(sort -u all | wc -l) == 21)); }
// RUN: from() { FIRST_PHASE=$1 ends 0 %exe && diff <(sed -n "/^$1\$/,\$p" all | sort) <(sort out); }
// RUN: scenario "every phase" every
// RUN: cold() { rm -rf cold && DAVIT_CACHE_DIR=$PWD/cold POCL_CACHE_DIR=$PWD/cold/pocl from "$1"; }
// RUN: scenario "first use and builds during exit" cold "program thread-local destructor"
// RUN: scenario "first use in an ELF destructor" from "program ELF destructor"
// RUN: scenario "hostile driver" releases_all from "program body"
// RUN: last() { FIRST_PHASE="linked destructor" ends 0 %exe && grep -q "linked destructor" out; }
// RUN: scenario "hostile driver, started last" releases_all last
//
// Without the holding back, the same driver is dead when the program's handlers run.
// RUN: export FIRST_PHASE="program body" DAVIT_HOLD_EXIT_HANDLERS=off
// RUN: unheld() { ends 134 %exe && said 'was called after the static'; }
// RUN: %if host %{ scenario "handlers not held back" hostile unheld %}
#define MODULE program
#define ENTRY run_program
#include "Inputs/phases.h"

#include <dlfcn.h>

extern "C" void run_linked();

int main() {
  run_program();
  run_linked();
  void *library = dlopen(getenv("OPENED"), RTLD_NOW);
  REQUIRE(library);
  reinterpret_cast<void (*)()>(dlsym(library, "run_opened"))();
}
