// `print`, `write` and `flush`. Each part of a statement becomes a record in the Output buffer, and
// the host gives them to Flang's runtime once the kernel has ended.
#include "deviceRTL/libc/output.h"
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

/// An array takes several records, since the size of one is limited.
constexpr int64_t kItemBytesInRecord = 32 << 10;

/// In place of the pointer that Flang's code passes from call to call.
using Statement = uint64_t;
constexpr Statement kNewStatement = 0;

/// The part's data is the next `count` elements. Gives its statement.
[[gnu::noinline]] Statement record(OutputPart part, Cursor &data, int64_t count) {
  auto &header = *launch_pointer<OutputHeader>(LaunchValue::Output);
  const int64_t each = data.element_bytes;
  const uint64_t bytes =
      __builtin_align_up(sizeof(PrintRecord) + sizeof part + count * each, sizeof(uint64_t));
  const Claim place = claim(header, bytes);
  if (!place.record) {
    if (part.step == OutputStep::End || bytes > OverflowRing::kLargest)
      __atomic_fetch_add(&header.dropped, 1, __ATOMIC_RELAXED);
    return kNoOffset;
  }
  if (part.statement == kNewStatement)
    part.statement = place.offset + 1;
  part.data_bytes = count * each;
  auto *body = reinterpret_cast<OutputPart *>(place.record + 1);
  *body = part;
  for (char *to = reinterpret_cast<char *>(body + 1); count > 0; --count, to += each)
    move_bytes(to, data.next(), each);
  place.record->stream = OutputStream::Fortran;
  complete(place, bytes);
  return part.statement;
}

[[gnu::noinline]] Statement record(Statement statement, OutputStep step, const void *data = nullptr,
                                   int64_t bytes = 0, int64_t number = 0, uint32_t count = 0,
                                   TypeCode type = {}) {
  Cursor whole(static_cast<char *>(const_cast<void *>(data)), bytes);
  return record({statement, number, count, 0, step, type}, whole, 1);
}

[[gnu::noinline]] Statement begin(OutputStep step, int unit, const char *file, int line) {
  int64_t length = 0;
  while (file && file[length])
    ++length;
  return record(kNewStatement, step, file, length, unit, line);
}

bool write_scalar(Statement statement, TypeCode type, const void *value, int64_t bytes) {
  record(statement, OutputStep::Items, value, bytes, bytes, 1, type);
  return true;
}

void write_values(Statement statement, TypeCode type, Cursor values, int64_t count) {
  const int64_t most = kItemBytesInRecord / max<int64_t>(values.element_bytes, 1) + 1;
  for (; count > 0; count -= most) {
    const auto now = static_cast<uint32_t>(min(count, most));
    record({statement, values.element_bytes, now, 0, OutputStep::Items, type}, values, now);
  }
}

void write_components(Statement statement, Objects object) {
  ComponentWalk walk(object);
  while (const Component *component = walk.next())
    if (component->derived.base)
      walk.enter({walk.address(), component->derived.base, component->count()});
    else
      write_values(statement, type_code(component->category, component->kind),
                   {walk.address(), element_bytes_of(*component)}, component->count());
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_BEGIN(name, step)                                                                    \
  Statement DAVIT_FLANG(ioBegin##name)(int unit, const char *file, int line) {                     \
    return begin(OutputStep::step, unit, file, line);                                              \
  }
#define DAVIT_TEXT_SPECIFIER(name)                                                                 \
  bool DAVIT_FLANG(ioSet##name)(Statement statement, const char *text, int64_t length) {           \
    record(statement, OutputStep::name, text, length);                                             \
    return true;                                                                                   \
  }
#define DAVIT_NUMBER_SPECIFIER(name)                                                               \
  bool DAVIT_FLANG(ioSet##name)(Statement statement, int64_t number) {                             \
    record(statement, OutputStep::name, nullptr, 0, number);                                       \
    return true;                                                                                   \
  }
#define DAVIT_SCALAR(name, T, category)                                                            \
  bool DAVIT_FLANG(ioOutput##name)(Statement statement, T value) {                                 \
    return write_scalar(statement, type_code(Category::category, sizeof value), &value,            \
                        sizeof value);                                                             \
  }
#define DAVIT_COMPLEX(name, T)                                                                     \
  bool DAVIT_FLANG(ioOutput##name)(Statement statement, T re, T im) {                              \
    const T parts[] = {re, im};                                                                    \
    return write_scalar(statement, type_code(Category::Complex, sizeof re), parts, sizeof parts);  \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

DAVIT_BEGIN(ExternalListOutput, BeginList)
DAVIT_BEGIN(UnformattedOutput, BeginUnformatted)
DAVIT_BEGIN(Flush, BeginFlush)
DAVIT_TEXT_SPECIFIER(Advance)
DAVIT_TEXT_SPECIFIER(Decimal)
DAVIT_TEXT_SPECIFIER(Delim)
DAVIT_TEXT_SPECIFIER(Round)
DAVIT_TEXT_SPECIFIER(Sign)
DAVIT_NUMBER_SPECIFIER(Pos)
DAVIT_NUMBER_SPECIFIER(Rec)
DAVIT_SCALAR(Integer8, int8_t, Integer)
DAVIT_SCALAR(Integer16, int16_t, Integer)
DAVIT_SCALAR(Integer32, int32_t, Integer)
DAVIT_SCALAR(Integer64, int64_t, Integer)
DAVIT_SCALAR(Real32, float, Real)
DAVIT_SCALAR(Real64, double, Real)
DAVIT_SCALAR(Logical, bool, Logical)
DAVIT_COMPLEX(Complex32, float)
DAVIT_COMPLEX(Complex64, double)

Statement DAVIT_FLANG(ioBeginExternalFormattedOutput)(const char *format, int64_t length,
                                                      const Descriptor *format_array, int unit,
                                                      const char *file, int line) {
  const Statement statement = begin(OutputStep::BeginFormatted, unit, file, line);
  if (!format_array)
    return record(statement, OutputStep::Format, format, length);
  Cursor pieces(*format_array);
  return record({.statement = statement, .step = OutputStep::Format}, pieces,
                format_array->count());
}

bool DAVIT_FLANG(ioOutputAscii)(Statement statement, const char *text, int64_t length) {
  return write_scalar(statement, TypeCode::Character1, text, length);
}

bool DAVIT_FLANG(ioOutputDescriptor)(Statement statement, const Descriptor &items) {
  write_values(statement, items.type, items, items.count());
  return true;
}

/// `interfaces` starts with the number of the generic interfaces for I/O that are in scope.
bool DAVIT_FLANG(ioOutputDerivedType)(Statement statement, const Descriptor &items,
                                      const int64_t *interfaces) {
  const DerivedType *type = type_of(items);
  if (!type || (interfaces && *interfaces != 0) ||
      has_special_binding(*type, DerivedType::kWriters))
    crash("a GPU cannot call procedures for defined output; write each component", {});
  for (int64_t i = 0; i < items.count(); ++i)
    write_components(statement, {items.at(i), type});
  return true;
}

int DAVIT_FLANG(ioEndIoStatement)(Statement statement) {
  record(statement, OutputStep::End);
  return 0;
}

int DAVIT_FLANG(ioCheckUnitNumberInRange64)(int64_t unit, bool, char *, int64_t, const char *file,
                                            int line) {
  if (unit != static_cast<int>(unit))
    crash("the number of a unit is too large", {file, line});
  return 0;
}

/// The subroutine. Without an argument it gets -1, for all units, of which this knows only one.
void DAVIT_FLANG(Flush)(int unit) {
  record(begin(OutputStep::BeginFlush, unit == -1 ? kOutputUnit : unit, nullptr, 0),
         OutputStep::End);
}
}

} // namespace davit::fortran
