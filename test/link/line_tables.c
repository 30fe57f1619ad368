// With -g, device code has line tables on every target, and is otherwise the same.
//
// REQUIRES: has-spirv-val
// RUN: build() { davit-cc -O2 -fopenmp --offload-arch=spirv64,sm_90,gfx90a -shared -fPIC $2 %s -o $1 && \
// RUN:   davit-link --extract=$1 $1 > /dev/null; }
// RUN: build with -g && build without ""
//
// RUN: for module in with.spirv64.*.spv; do spirv-val $module && spirv-dis $module; done > spirv
// RUN: grep -q 'OpString ".*line_tables.c"' spirv && grep -q 'OpLine %%[0-9]* 32 ' spirv
// RUN: opcodes() { for module; do spirv-dis $module; done | grep -oP '\bOp(?!Line|String)\w+' | sort; }
// RUN: diff <(opcodes with.spirv64.*.spv) <(opcodes without.spirv64.*.spv)
//
// RUN: cat with.sm_90.*.ptx | tr -d '\0' > ptx
// RUN: grep -q '\.file.*line_tables.c' ptx && grep -qP '\.loc\s+\d+ 32 ' ptx && not grep 'target.*debug' ptx
// RUN: instructions() { cat "$@" | grep -aoP '^\t@?[!%%\w]* ?[a-z][\w.]+(?=[ \t;])'; }
// RUN: diff <(instructions with.sm_90.*.ptx) <(instructions without.sm_90.*.ptx)
//
// RUN: llvm-objdump -dl with.gfx90a.0.hsaco | grep 'line_tables.c:32' > /dev/null
// RUN: machine_code() { llvm-objdump -d $1 | grep -oP '^\t\w+'; }
// RUN: diff <(machine_code with.gfx90a.0.hsaco) <(machine_code without.gfx90a.0.hsaco)
// RUN: not grep -a '\.loc' without.sm_90.0.ptx

static double weight(double x) { return x < 0 ? 0 : x * x; }

double total(double *y, const double *x, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) {
    const double value = weight(x[i]);
    sum += value;

    y[i] += value;
  }
  return sum;
}
