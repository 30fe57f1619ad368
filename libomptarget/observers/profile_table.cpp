// `davit-run --profile`: where the time went, as three short tables at exit.
#include "common/support/text.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/observers/per_thread.h"

#include <algorithm>
#include <cinttypes>
#include <map>

namespace davit {
namespace {

constexpr size_t kMostRows = 20;

struct Row {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  uint64_t device_ns = 0;
  uint64_t host_ns = 0;
  /// Of a kernel's last launch.
  Geometry geometry;
  KernelUsage usage;
};

/// Interned texts: a name, a place, and a copy's direction or a kernel's obstacle.
using Key = std::array<const char *, 3>;
using Rows = std::map<Key, Row>;

struct Totals {
  NameCache names{[](std::string_view text) { return std::string(text); }};
  Rows regions;
  Rows kernels;
  Rows copies;
};

void add(Rows &sums, const Rows &rows) {
  for (const auto &[key, row] : rows) {
    Row &sum = sums[key];
    sum = {sum.calls + row.calls,     sum.bytes + row.bytes, sum.device_ns + row.device_ns,
           sum.host_ns + row.host_ns, row.geometry,          row.usage};
  }
}

/// The costliest rows, one a line, under a heading.
template <class Format>
std::string table(const std::string &heading, const Rows &rows, uint64_t Row::*cost,
                  Format format) {
  std::vector<std::pair<Key, Row>> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted, std::greater(), [&](const auto &entry) { return entry.second.*cost; });
  std::string text = sorted.empty() ? "" : "\n\n" + heading;
  for (size_t i = 0; i < std::min(sorted.size(), kMostRows); ++i)
    text += '\n' + format(sorted[i].first, sorted[i].second);
  if (sorted.size() > kMostRows)
    text += formatted("\n  and %zu cheaper ones", sorted.size() - kMostRows);
  return text;
}

std::string kernel_line(const Key &key, const Row &row) {
  const KernelUsage &usage = row.usage;
  const auto bytes = [](uint64_t count) { return count ? readable_bytes(count) : "-"; };
  const std::string form = !usage.obstacle   ? ""
                           : *usage.obstacle ? std::string(", general because ") + usage.obstacle
                                             : ", specialised";
  return formatted(
      "%10s %9" PRIu64 " %7" PRIu64 " %9s %10s %11s  %s%s", readable_time(row.device_ns).c_str(),
      volume(row.geometry.groups), volume(row.geometry.group_size),
      usage.registers ? std::to_string(usage.registers).c_str() : "-",
      bytes(usage.private_bytes).c_str(), bytes(usage.group_bytes).c_str(), key[0], form.c_str());
}

class ProfileTable final : public Observer {
public:
  void image_loads(Device &, std::string_view) override {
    totals_.with_each([](Totals &totals) { totals.names.forget(); });
  }

  void operation_completes(const Operation &operation) override {
    totals_.with_own([&](Totals &totals) {
      const Construct &construct = *operation.construct;
      const char *place = totals.names.place(construct);
      const uint64_t duration = operation.end_ns - operation.start_ns;
      if (operation.kind == Operation::Kind::Kernel) {
        Row &row = totals.regions[{construct.region->label, place}];
        row.device_ns += duration;
        row.host_ns += construct.is_queued ? duration : 0;
        Row &kernel = totals.kernels[{construct.region->label, place, operation.usage.obstacle}];
        kernel = {.device_ns = kernel.device_ns + duration,
                  .geometry = operation.geometry,
                  .usage = operation.usage};
        return;
      }
      Row &row = totals.copies[{totals.names.variable(operation), place, operation.title()}];
      ++row.calls;
      row.bytes += operation.bytes;
      row.device_ns += duration;
    });
  }

  void construct_ends(Construct &construct) override {
    if (!construct.region)
      return;
    const uint64_t duration = lifecycle::monotonic_ns() - construct.begin_ns;
    totals_.with_own([&](Totals &totals) {
      Row &row = totals.regions[{construct.region->label, totals.names.place(construct)}];
      ++row.calls;
      row.host_ns += duration;
    });
  }

  void finish() override {
    Totals all;
    totals_.with_each([&](const Totals &totals) {
      add(all.regions, totals.regions);
      add(all.kernels, totals.kernels);
      add(all.copies, totals.copies);
    });
    const std::string regions = table(
        formatted("%10s %10s %9s  %s", "total", "in kernel", "calls", "target region"), all.regions,
        &Row::host_ns, [](const Key &key, const Row &row) {
          return formatted("%10s %10s %9" PRIu64 "  %s at %s", readable_time(row.host_ns).c_str(),
                           readable_time(row.device_ns).c_str(), row.calls, key[0], key[1]);
        });
    const std::string copies = table(
        formatted("%10s %10s %9s %7s  %s", "time", "bytes", "copies", "GB/s", "variable"),
        all.copies, &Row::device_ns, [](const Key &key, const Row &row) {
          const double rate = static_cast<double>(row.bytes) /
                              static_cast<double>(std::max<uint64_t>(row.device_ns, 1));
          return formatted("%10s %10s %9" PRIu64 " %7.2f  %s %s at %s",
                           readable_time(row.device_ns).c_str(), readable_bytes(row.bytes).c_str(),
                           row.calls, rate, key[0], key[2], key[1]);
        });
    const std::string kernels =
        table(formatted("%10s %9s %7s %9s %10s %11s  %s", "time", "teams", "threads", "registers",
                        "spills", "team memory", "kernel"),
              all.kernels, &Row::device_ns, kernel_line);
    log_line("profile:", "%s%s%s", regions.c_str(), copies.c_str(), kernels.c_str());
  }

private:
  PerThread<Totals> totals_;
};

} // namespace

void start_profile_table() {
  events::require({.timing = true});
  events::subscribe(*new ProfileTable);
}

} // namespace davit
