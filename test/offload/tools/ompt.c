// An OMPT tool sees the target callbacks, plain or _emi, and gets a device trace in its own
// buffers, all before it is finalised, and also for a region in a destructor.
// RUN: %exe | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: EMI=1 %exe | FileCheck %s --check-prefixes=CHECK,EMI
// CHECK: device 0 starts
// CHECK-NEXT: image loaded
// CHECK-NEXT: target 1 begins
// PLAIN-NEXT: data 1, 4 bytes
// PLAIN-NEXT: map of 1 items, 4 bytes, flags 3
// PLAIN-NEXT: data 2, 4 bytes
// PLAIN-NEXT: kernel
// PLAIN-NEXT: data 3, 4 bytes
// PLAIN-NEXT: data 4, 4 bytes
// EMI-NEXT: data 1, 4 bytes, endpoint 1
// EMI-NEXT: data 1, 4 bytes, endpoint 2
// EMI-NEXT: map of 1 items, 4 bytes, flags 3
// EMI: kernel, endpoint 1
// EMI-NEXT: kernel, endpoint 2
// EMI: data 4, 4 bytes, endpoint 2
// CHECK-NEXT: target 1 ends
// CHECK: target 1 begins
// CHECK: target 1 ends
// CHECK-NEXT: device 0 stops after 4 target, 8 data and 2 kernel records
// CHECK-NEXT: PASS
#include "davit_test.h"

#include <omp-tools.h>
#include <stdlib.h>

static int on_device, records[64];
static ompt_id_t last_id = 1000;
static ompt_device_t *traced;
static ompt_device_time_t trace_start;
static ompt_function_lookup_t device_lookup;
#define ENTRY(name) ((name##_t)device_lookup(#name))

static void request_buffer(int device, ompt_buffer_t **buffer, size_t *bytes) {
  *bytes = 3 * sizeof(ompt_record_ompt_t) + 1;
  *buffer = malloc(*bytes);
}

static void read_buffer(int device, ompt_buffer_t *buffer, size_t bytes,
                        ompt_buffer_cursor_t cursor, int owned) {
  const ompt_device_time_t now = ENTRY(ompt_get_device_time)(traced);
  do {
    CHECK_EQ(ENTRY(ompt_get_record_type)(buffer, cursor), ompt_record_ompt);
    const ompt_record_ompt_t *record = ENTRY(ompt_get_record_ompt)(buffer, cursor);
    ++records[record->type];
    CHECK(trace_start <= record->time && record->time <= now);
    CHECK(getenv("EMI") ? record->target_id > 1000 : record->target_id > 0);
    if (record->type == ompt_callback_target_submit)
      CHECK(record->record.target_kernel.granted_num_teams == 1 &&
            record->record.target_kernel.end_time >= record->time);
  } while (ENTRY(ompt_advance_buffer_cursor)(traced, buffer, bytes, cursor, &cursor));
  if (owned)
    free(buffer);
}

static void on_start(int number, const char *type, ompt_device_t *device,
                     ompt_function_lookup_t lookup, const char *documentation) {
  printf("device %d starts\n", number);
  traced = device;
  device_lookup = lookup;
  trace_start = ENTRY(ompt_get_device_time)(device);
  CHECK_NEAR(ENTRY(ompt_translate_time)(device, trace_start) - omp_get_wtime(), 0, 60);
  CHECK_EQ(ENTRY(ompt_set_trace_ompt)(device, 1, 0), ompt_set_always);
  CHECK(ENTRY(ompt_start_trace)(device, request_buffer, read_buffer));
}

static void on_stop(int number) {
  printf("device %d stops after %d target, %d data and %d kernel records\n", number,
         records[ompt_callback_target], records[ompt_callback_target_data_op],
         records[ompt_callback_target_submit]);
}

static void on_load(int number, const char *file, int64_t offset, void *in_file, size_t bytes,
                    void *on_host, void *on_the_device, uint64_t id) {
  puts(bytes > 0 && on_host ? "image loaded" : "no image");
}

static void on_target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                      ompt_data_t *task, ompt_id_t id, const void *code) {
  printf("target %d %s\n", kind, endpoint == ompt_scope_begin ? "begins" : "ends");
  CHECK(id > 0 && code);
}

static void on_target_emi(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                          ompt_data_t *task, ompt_data_t *target_task, ompt_data_t *target,
                          const void *code) {
  if (endpoint == ompt_scope_begin)
    target->value = ++last_id;
  CHECK_EQ(target->value, last_id);
  on_target(kind, endpoint, device, task, target->value, code);
}

static void on_data(ompt_id_t target, ompt_id_t id, ompt_target_data_op_t type, void *from,
                    int from_device, void *to, int to_device, size_t bytes, const void *code) {
  printf("data %d, %zu bytes\n", type, bytes);
  if (type <= ompt_target_data_transfer_to_device)
    CHECK(from == &on_device && to && to_device == 0 && from_device == omp_get_initial_device());
  if (type == ompt_target_data_transfer_from_device)
    CHECK(to == &on_device && from_device == 0);
}

static void on_data_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target_task,
                        ompt_data_t *target, ompt_id_t *id, ompt_target_data_op_t type, void *from,
                        int from_device, void *to, int to_device, size_t bytes, const void *code) {
  printf("data %d, %zu bytes, endpoint %d\n", type, bytes, endpoint);
  if (endpoint == ompt_scope_begin)
    *id = 77;
  CHECK(*id == 77 && target->value == last_id);
}

static void on_map(ompt_id_t target, unsigned count, void **hosts, void **devices, size_t *bytes,
                   unsigned *flags, const void *code) {
  printf("map of %u items, %zu bytes, flags %u\n", count, bytes[0], flags[0]);
}

static void on_map_emi(ompt_data_t *target, unsigned count, void **hosts, void **devices,
                       size_t *bytes, unsigned *flags, const void *code) {
  on_map(target->value, count, hosts, devices, bytes, flags, code);
}

static void on_submit(ompt_id_t target, ompt_id_t id, unsigned teams) { puts("kernel"); }

static void on_submit_emi(ompt_scope_endpoint_t endpoint, ompt_data_t *target, ompt_id_t *id,
                          unsigned teams) {
  printf("kernel, endpoint %d\n", endpoint);
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define SET(event, function)                                                                       \
  set(ompt_callback_##event, (ompt_callback_t)(ompt_callback_##event##_t){function})
  SET(device_initialize, on_start);
  SET(device_finalize, on_stop);
  SET(device_load, on_load);
  if (getenv("EMI")) {
    SET(target_emi, on_target_emi);
    SET(target_data_op_emi, on_data_emi);
    SET(target_map_emi, on_map_emi);
    SET(target_submit_emi, on_submit_emi);
  } else {
    SET(target, on_target);
    SET(target_data_op, on_data);
    SET(target_map, on_map);
    SET(target_submit, on_submit);
  }
  return 1;
}

static void finalize(ompt_data_t *data) { test_result(on_device); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}

__attribute__((destructor)) static void offload(void) {
#pragma omp target map(tofrom : on_device)
  on_device = ON_DEVICE;
}

int main(void) { offload(); }
