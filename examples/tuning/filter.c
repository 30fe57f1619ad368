// Filters a signal many times and finds its power. Without -DCORRECTED it is slow and wrong on
// purpose; docs/diagnosing.md finds out why.
#include <stdio.h>
#include <stdlib.h>

enum { kSamples = 1 << 20, kPasses = 100 };

static void filter(float *signal, const float *weight) {
#pragma omp target teams distribute parallel for map(signal[0 : kSamples], weight[0 : kSamples])
  for (int i = 0; i < kSamples; ++i)
    signal[i] += weight[i] * (1 - signal[i]);
}

static void square(float *power, const float *signal) {
#pragma omp target teams distribute parallel for map(to : signal[0 : kSamples], power[0 : kSamples])
  for (int i = 0; i < kSamples; ++i)
    power[i] = signal[i] * signal[i];
}

int main(void) {
  float *signal = calloc(kSamples, sizeof(float)), *power = calloc(kSamples, sizeof(float));
  float *weight = malloc(kSamples * sizeof(float));
  for (int i = 0; i < kSamples; ++i)
    weight[i] = 0.01f;

#ifdef CORRECTED
#pragma omp target data map(to : signal[0 : kSamples], weight[0 : kSamples])                       \
    map(from : power[0 : kSamples])
#endif
  {
    for (int pass = 0; pass < kPasses; ++pass)
      filter(signal, weight);
    square(power, signal);
  }

  printf("power %.3f\n", power[0]);
  free(signal), free(power), free(weight);
}
