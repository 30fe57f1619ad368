// Intel's GPU compiler divides and takes roots exactly only if it is asked to. It is, through both
// drivers, unless the program allows fast math.
// DEVICES: level-zero-sim
// BUILD: %cc -O2 %s -lm -o %exe && %cc -O2 -ffast-math %s -lm -o %out/fast
// RUN: instructions() { rm -rf dump "$DAVIT_CACHE_DIR"; mkdir dump; \
// RUN:   %root/test/level_zero/no-hardware pvc env DAVIT_DEVICES=$1 IGC_ShaderDumpEnable=1 \
// RUN:     IGC_DumpToCustomDir="$PWD/dump" cl_cache_dir=/nonexistent "$2" && \
// RUN:   grep -hoE 'math\.(inv|invm|sqt|rsqtm)\b' dump/*.asm | sort -u | xargs; }
// RUN: for devices in level_zero opencl:gpu; do \
// RUN:   [[ $(instructions $devices %exe) == 'math.invm math.rsqtm' ]] || exit; \
// RUN:   [[ $(instructions $devices %out/fast) == 'math.inv math.sqt' ]] || exit; done
#include <math.h>

int main(void) {
  float values[2] = {2, 3};
#pragma omp target map(values)
  values[0] = values[0] / values[1];
#pragma omp target map(values)
  values[1] = sqrtf(values[1] + values[0]);
}
