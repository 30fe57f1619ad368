// Mappers, members, references, lambdas, and objects that live on the device.
// BUILD: %cxx -O2 %if !host %{ -DFEW_ROWS %} %s -o %exe
// RUN: passes %exe
#include "davit_test.h"

#include <vector>

struct Span {
  int size;
  int *data;
};
#pragma omp declare mapper(Span span) map(span, span.data[0 : span.size])
#pragma omp declare mapper(results : Span span) map(to : span) map(from : span.data[0 : span.size])

struct Rows {
  int count;
  Span *rows;
};
#pragma omp declare mapper(Rows table) map(table, table.rows[0 : table.count])

static bool present(const void *address) {
  return omp_target_is_present(address, omp_get_default_device());
}

static void add_first_to_last(Rows &table, int step) {
#pragma omp target map(tofrom : table)
  for (int i = table.count - 1; i >= 0; i -= step)
    table.rows[i].data[1] += table.rows[i].data[0];
}

// The larger count makes more parts than Clang's 16-bit member numbers can tell apart.
static void nested_mappers(int count, int step) {
  std::vector<int> values(2 * count, 1);
  std::vector<Span> rows;
  rows.reserve(count);
  for (int i = 0; i < count; ++i)
    rows.push_back({2, &values[2 * i]});
  Rows table{count, rows.data()};
  add_first_to_last(table, step);
  CHECK(values.back() == 2 && rows.back().data == &values[2 * count - 2] &&
        table.rows == rows.data());
  CHECK(!present(&table) && !present(rows.data()) && !present(&values.back()));
}

static void modifiers_reach_a_mappers_parts() {
  int values[2] = {1, 2};
  Span row{2, values};
  Rows table{1, &row};
#pragma omp target enter data map(to : table)
#pragma omp target enter data map(to : table)
  values[0] = 10;
#pragma omp target data map(always, tofrom : table)
  add_first_to_last(table, 1);
  CHECK_EQ(values[1], 12);
  values[0] = 20;
#pragma omp target update to(table)
  add_first_to_last(table, 1);
#pragma omp target update from(table)
  CHECK(values[1] == 32 && row.data == values);
#pragma omp target exit data map(delete : table)
  CHECK(!present(&table) && !present(&row) && !present(values));

#pragma omp target map(mapper(results), tofrom : row)
  row.data[0] = row.data[1] = row.size;
  CHECK(values[0] == 2 && values[1] == 2);
}

class Accumulator {
public:
  Accumulator(int *values, int &scale) : values_(values), scale_(scale) {}
  int run() {
#pragma omp target map(values_[1 : 2], total_)
    total_ = scale_ * (values_[1] + values_[2]++);
    return total_;
  }

private:
  int total_ = 0;
  int *values_;
  int &scale_;
};

template <class Body> static void for_each_on_device(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i)
    body(i);
}

static void lambda_that_captures_mapped_data() {
  int values[4] = {1, 2, 3, 4};
  int *data = values;
  int offset = 10;
#pragma omp target data map(tofrom : data[0 : 4]) map(to : offset)
  for_each_on_device(4, [data, &offset](int i) { data[i] += offset; });
  CHECK(values[0] == 11 && values[3] == 14);
}

static void lambda_that_captures_a_private() {
  int offset = 10;
  const auto scaled = [&offset](int x) { return x * offset; };
  int result = 0;
#pragma omp target map(from : result)
  result = scaled(3);
  CHECK_EQ(result, 30);
}

#pragma omp begin declare target
struct Resident {
  explicit Resident(int seed) : value(seed * 2), on_device(ON_DEVICE) {}
  int value;
  int on_device;
};
static volatile int seed = 21;
Resident resident(seed);
#pragma omp end declare target

int main() {
  nested_mappers(3, 1);
#ifndef FEW_ROWS
  nested_mappers(25000, 5000);
#endif
  modifiers_reach_a_mappers_parts();
  int values[3] = {0, 2, 3};
  int scale = 4;
  CHECK(Accumulator(values, scale).run() == 20 && values[2] == 4);
  lambda_that_captures_mapped_data();
  lambda_that_captures_a_private();

  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = resident.value == 42 ? resident.on_device : -1;
  return test_result(on_device);
}
