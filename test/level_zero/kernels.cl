// Addresses arrive as integers, as they do in the kernels that davit-link makes.
global int counters[4] = {1, 2, 3, 4};

kernel void increment(ulong address) { ((global int *)address)[get_global_id(0)] += 1; }

kernel void reverse(ulong address, local int *scratch) {
  global int *values = (global int *)address;
  scratch[get_local_id(0)] = values[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void count(ulong which) { counters[which] += 1; }
