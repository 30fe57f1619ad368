#include "libomptarget/device/fortran_statements.h"

#include "libomptarget/lifecycle/lifecycle.h"

#include <atomic>

namespace davit::fortran {
namespace {

using Part = OutputStatement::Part;

struct StopRequest {
  HostRuntime runtime;
  StopStatement statement;
};

/// The first, which is never freed.
constinit std::atomic<const StopRequest *> requested_stop = nullptr;

void *begin(const HostRuntime &runtime, const std::vector<Part> &parts) {
  const auto unit = static_cast<int>(parts[0].number), line = static_cast<int>(parts[0].count);
  const char *file = parts[0].data.empty() ? nullptr : parts[0].data.c_str();
  switch (parts[0].step) {
  case OutputStep::BeginList:
    return runtime.begin_list(unit, file, line);
  case OutputStep::BeginFormatted:
    // Its format follows; at the least there is the part that ends it.
    return runtime.begin_formatted(parts[1].data.data(), parts[1].data.size(), nullptr, unit, file,
                                   line);
  case OutputStep::BeginUnformatted:
    return runtime.begin_unformatted(unit, file, line);
  default:
    return runtime.begin_flush(unit, file, line);
  }
}

void write_items(const HostRuntime &runtime, void *statement, const Part &part) {
  const struct {
    DescriptorHead head;
    Dimension dimension;
  } items{{const_cast<char *>(part.data.data()), part.number, DescriptorHead::kVersion, 1,
           part.type, Attribute::Other, 0},
          {1, part.count, part.number}};
  runtime.write_items(statement, &items.head);
}

void carry_out(const HostRuntime &runtime, void *statement, const Part &part) {
  const auto set = [&](HostRuntime::SetText specifier) {
    specifier(statement, part.data.data(), part.data.size());
  };
  switch (part.step) {
  case OutputStep::Advance:
    return set(runtime.set_advance);
  case OutputStep::Decimal:
    return set(runtime.set_decimal);
  case OutputStep::Delim:
    return set(runtime.set_delim);
  case OutputStep::Round:
    return set(runtime.set_round);
  case OutputStep::Sign:
    return set(runtime.set_sign);
  case OutputStep::Pos:
    runtime.set_pos(statement, part.number);
    return;
  case OutputStep::Rec:
    runtime.set_rec(statement, part.number);
    return;
  case OutputStep::Items:
    return write_items(runtime, statement, part);
  default:
    return;
  }
}

} // namespace

void carry_out(const HostRuntime &runtime, const OutputStatement &statement) {
  void *under_way = begin(runtime, statement.parts);
  for (const Part &part : statement.parts)
    carry_out(runtime, under_way, part);
  runtime.end(under_way);
}

void flush_standard_output(const HostRuntime &runtime) {
  runtime.end(runtime.begin_flush(kOutputUnit, nullptr, 0));
}

void request_stop(const HostRuntime &runtime, const StopStatement &stop) {
  const auto *request = new StopRequest{runtime, stop};
  if (const StopRequest *none = nullptr; !requested_stop.compare_exchange_strong(none, request))
    delete request;
}

void stop_if_requested() {
  const StopRequest *request = requested_stop;
  if (!request)
    return;
  const auto &[runtime, stop] = *request;
  lifecycle::prepare_to_exit(stop.is_error || stop.code != 0);
  if (stop.text)
    runtime.stop_with_text(stop.text->data(), stop.text->size(), stop.is_error, stop.is_quiet);
  runtime.stop(stop.code, stop.is_error, stop.is_quiet);
}

} // namespace davit::fortran
