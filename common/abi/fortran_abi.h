// Flang's descriptors, and how a kernel has the host carry out its Fortran output and `stop`.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace davit::fortran {

/// The codes of ISO_Fortran_binding.h, by the meaning that Flang gives them.
enum class TypeCode : int8_t {
  Unknown = -1, ///< Of a `class(*)` that holds nothing.
  Integer1 = 7,
  Integer4 = 9,
  Integer8 = 10,
  Logical2 = 13,
  Logical8 = 15,
  Real2 = 25,
  Real4 = 27,
  Real8 = 28,
  Complex2 = 32,
  Complex4 = 34,
  Complex8 = 35,
  Logical1 = 39,
  Character1 = 40,
  Derived = 42,
  Character2 = 43,
  Character4 = 44,
  Unsigned1 = 45,
  Unsigned8 = 48,
};

enum class Attribute : uint8_t { Other, Pointer, Allocatable };

struct Dimension {
  int64_t lower;
  int64_t extent;
  int64_t stride; ///< In bytes.
};

/// It is followed by `rank` dimensions, and then perhaps by an addendum that starts with the
/// address of a derived type's description.
struct DescriptorHead {
  static constexpr int32_t kVersion = 20240719;
  static constexpr uint8_t kHasAddendum = 1;

  char *base;
  int64_t element_bytes;
  int32_t version;
  uint8_t rank;
  TypeCode type;
  Attribute attribute;
  uint8_t flags;
};

/// The parts of an output statement, and what each has in its OutputPart.
enum class OutputStep : uint8_t {
  // `number` is the unit and `count` the line; the data is the file's name.
  BeginList,
  BeginFormatted,
  BeginUnformatted,
  BeginFlush,
  // The data is text.
  Format,
  Advance,
  Decimal,
  Delim,
  Round,
  Sign,
  // `number` is the value.
  Pos,
  Rec,
  /// The data is `count` values of `type`, each of `number` bytes.
  Items,
  End,
};

/// The body of a PrintRecord for OutputStream::Fortran. Its data follows.
struct OutputPart {
  uint64_t statement; ///< The same for all parts of one, between which others' may come.
  int64_t number;
  uint32_t count;
  uint32_t data_bytes;
  OutputStep step;
  TypeCode type;
};

/// The unit of `print`.
inline constexpr int kOutputUnit = 6;

/// FailureReport::stop_flags.
inline constexpr uint32_t kIsErrorStop = 1, kIsQuietStop = 2, kStopHasText = 4;

/// The functions of a program's own copy of Flang's runtime, which holds its units and buffers.
struct HostRuntime {
  /// The name of the offload entry whose address is this table.
  static constexpr const char *kEntry = "__davit_fortran_runtime";
  /// Those of the members, in order.
  static constexpr const char *kSymbols[] = {"_FortranAioBeginExternalListOutput",
                                             "_FortranAioBeginExternalFormattedOutput",
                                             "_FortranAioBeginUnformattedOutput",
                                             "_FortranAioBeginFlush",
                                             "_FortranAioSetAdvance",
                                             "_FortranAioSetDecimal",
                                             "_FortranAioSetDelim",
                                             "_FortranAioSetRound",
                                             "_FortranAioSetSign",
                                             "_FortranAioSetPos",
                                             "_FortranAioSetRec",
                                             "_FortranAioOutputDescriptor",
                                             "_FortranAioEndIoStatement",
                                             "_FortranAStopStatement",
                                             "_FortranAStopStatementText"};

  using Begin = void *(*)(int unit, const char *file, int line);
  using SetText = bool (*)(void *statement, const char *text, size_t length);
  using SetNumber = bool (*)(void *statement, int64_t number);

  Begin begin_list;
  void *(*begin_formatted)(const char *format, size_t length, const DescriptorHead *format_array,
                           int unit, const char *file, int line);
  Begin begin_unformatted, begin_flush;
  SetText set_advance, set_decimal, set_delim, set_round, set_sign;
  SetNumber set_pos, set_rec;
  bool (*write_items)(void *statement, const DescriptorHead *items);
  int (*end)(void *statement);
  void (*stop)(int code, bool is_error, bool is_quiet);
  void (*stop_with_text)(const char *text, size_t length, bool is_error, bool is_quiet);
};
static_assert(sizeof(HostRuntime) == sizeof HostRuntime::kSymbols);

} // namespace davit::fortran
