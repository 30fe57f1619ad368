#include "libomptarget/device/device.h"

#include "common/discovery/device_candidate.h"
#include "common/support/text.h"

namespace davit {

Device::Device(int device_number, const davit_plugin &table, uint32_t plugin_index,
               const davit_device_info &device_info)
    : number(device_number), plugin(table), index(plugin_index), info(device_info),
      name(formatted("device %d (%s, %s)", number, info.name, plugin.name)),
      uid(DeviceCandidate{plugin.name, index, info}.uid()) {}

DriverLoadScope::Kind Device::load_scope() const {
  // What the host plugin loads is the user's code, whose destructors must run as usual.
  return has_driver() ? DriverLoadScope::Kind::Build : DriverLoadScope::Kind::None;
}

Result<OpenDevice *> Device::open_first() {
  bool first = false;
  OpenDevice *device = DAVIT_UNWRAP(open_.get(
      [&]() -> Result<std::unique_ptr<OpenDevice>> {
        if (const Status *refusal = refusal_.peek())
          return refusal->clone();
        DAVIT_DEBUG("init: opening %s", name.c_str());
        if (has_driver() && !(plugin.flags & DAVIT_PLUGIN_THREADS_AVOID_LOADER))
          lifecycle::always_lend_loader_lock();
        const DriverLoadScope scope(has_driver() ? DriverLoadScope::Kind::Start
                                                 : DriverLoadScope::Kind::None);
        davit_device *handle = nullptr;
        if (Status status = plugin.device_open(index, &handle); !status.ok()) {
          const auto remember = [&] { return Result(std::make_unique<Status>(status.clone())); };
          if (!was_open_)
            refusal_.get(remember).status().ignore();
          return status;
        }
        was_open_ = true;
        return std::make_unique<OpenDevice>(DriverHandle{&plugin, handle}, info, name.c_str());
      },
      [&](OpenDevice &) { first = true; }));
  if (first)
    events::raise(&Observer::device_opens, *this);
  return device;
}

void Device::refuse_in_child() {
  const auto refusal = [] {
    return Result(std::make_unique<Status>(
        failure("this process was forked after its parent had started the driver, which does not "
                "work in such a child; fork before the first use, or exec a new program")));
  };
  refusal_.get(refusal).status().ignore();
}

void Device::close() {
  if (!opened())
    return;
  DAVIT_DEBUG("deinit: closing %s", name.c_str());
  open_.take();
}

Status Device::accepts(const davit_code &code) const {
  return check_code(plugin, index, info, code);
}

Status check_code(const davit_plugin &plugin, uint32_t index, const davit_device_info &info,
                  const davit_code &code) {
  if (!(info.formats & code.format))
    return failure(DAVIT_ERROR_UNSUPPORTED, "it needs code built with --offload-arch=%s",
                   info.arch);
  return plugin.device_accepts(index, &code);
}

} // namespace davit
