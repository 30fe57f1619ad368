// OMPT's target callbacks. The tool registers them with libomp, which hands them on.
#include "libomptarget/device/device.h"
#include "libomptarget/mapping/map_list.h"
#include "libomptarget/observers/observers.h"
#include "libomptarget/observers/ompt_trace.h"
#include "libomptarget/process/ompt_tool.h"

namespace davit {
namespace {

#define DAVIT_OMPT_CALLBACKS(CALLBACK)                                                             \
  CALLBACK(device_initialize)                                                                      \
  CALLBACK(device_finalize)                                                                        \
  CALLBACK(device_load)                                                                            \
  CALLBACK(target)                                                                                 \
  CALLBACK(target_emi)                                                                             \
  CALLBACK(target_data_op)                                                                         \
  CALLBACK(target_data_op_emi)                                                                     \
  CALLBACK(target_map)                                                                             \
  CALLBACK(target_map_emi)                                                                         \
  CALLBACK(target_submit)                                                                          \
  CALLBACK(target_submit_emi)

ompt_target_t kind_of(const Construct &construct) {
  constexpr std::array kKinds = {ompt_target, ompt_target_enter_data, ompt_target_exit_data,
                                 ompt_target_update};
  const int nowait = construct.deferred ? ompt_target_nowait - ompt_target : 0;
  return static_cast<ompt_target_t>(kKinds[static_cast<size_t>(construct.kind)] + nowait);
}

unsigned flags_of(const MapItem &item, const Construct &construct) {
  unsigned flags = (item.has(map::kTo) ? ompt_target_map_flag_to : 0) |
                   (item.has(map::kFrom) ? ompt_target_map_flag_from : 0) |
                   (item.has(map::kDelete) ? ompt_target_map_flag_delete : 0);
  if (flags == 0)
    flags = construct.kind == Construct::Kind::ExitData ? ompt_target_map_flag_release
                                                        : ompt_target_map_flag_alloc;
  return flags | (item.has(map::kImplicit) ? ompt_target_map_flag_implicit : 0);
}

ompt_record_target_data_op_t describe(const Operation &operation, int host_number) {
  constexpr std::array kTypes = {ompt_target_data_alloc,
                                 ompt_target_data_delete,
                                 ompt_target_data_associate,
                                 ompt_target_data_disassociate,
                                 ompt_target_data_transfer_to_device,
                                 ompt_target_data_transfer_from_device,
                                 ompt_target_data_transfer_from_device};
  ompt_record_target_data_op_t data{operation.tool_id,
                                    kTypes[static_cast<size_t>(operation.kind)],
                                    const_cast<void *>(operation.host),
                                    host_number,
                                    const_cast<void *>(operation.device_address),
                                    operation.construct->device->number,
                                    operation.bytes,
                                    operation.end_ns,
                                    operation.construct->return_address};
  if (operation.kind == Operation::Kind::OnDevice) {
    data.src_device_num = data.dest_device_num;
    data.dest_device_num = operation.peer ? operation.peer->number : data.src_device_num;
  } else if (operation.kind == Operation::Kind::ToHost || operation.kind == Operation::Kind::Free) {
    std::swap(data.src_addr, data.dest_addr);
    std::swap(data.src_device_num, data.dest_device_num);
  }
  return data;
}

class OmptObserver final : public Observer {
public:
  OmptObserver(ompt_function_lookup_t lookup, int host_number) : host_number_(host_number) {
#define DAVIT_LOOK_UP(name)                                                                        \
  name##_ = reinterpret_cast<decltype(name##_)>(lookup("ompt_callback_" #name));
    DAVIT_OMPT_CALLBACKS(DAVIT_LOOK_UP)
#undef DAVIT_LOOK_UP
    task_data_ = reinterpret_cast<TaskData>(lookup("ompt_get_task_data"));
    target_task_data_ = reinterpret_cast<TaskData>(lookup("ompt_get_target_task_data"));
    // Only through this callback can a tool start a trace, which has times.
    events::require({.timing = device_initialize_ != nullptr});
  }

  void device_opens(Device &device) override {
    // Never freed, since the tool may keep the handle.
    auto *trace = new DeviceTrace(device.number, static_cast<int>(device.info.compute_units));
    traces_[device.number] = trace;
    if (attached_ && device_initialize_)
      device_initialize_(device.number, device.info.name, trace, DeviceTrace::entry_point, nullptr);
  }

  void device_closes(Device &device) override { finalize_device(device.number); }

  void image_loads(Device &device, std::string_view image) override {
    if (attached_ && device_load_)
      device_load_(device.number, nullptr, -1, reinterpret_cast<void *>(~uintptr_t{0}),
                   image.size(), const_cast<char *>(image.data()), nullptr, ++last_id_);
  }

  void construct_begins(Construct &construct) override {
    if (construct.kind != Construct::Kind::Routine)
      construct.tool_id = ++last_id_;
    announce(construct, ompt_scope_begin);
  }
  void construct_ends(Construct &construct) override { announce(construct, ompt_scope_end); }

  void items_mapped(Construct &construct, std::span<const MapItem> items) override {
    if (!attached_ || !(target_map_ || target_map_emi_))
      return;
    std::vector<void *> hosts;
    std::vector<void *> devices;
    std::vector<size_t> sizes;
    std::vector<unsigned> flags;
    for (const MapItem &item : items)
      if (item.role == MapItem::Role::Storage && item.mapping) {
        hosts.push_back(reinterpret_cast<void *>(item.begin));
        devices.push_back(reinterpret_cast<void *>(item.mapping->translate(item.begin)));
        sizes.push_back(item.size);
        flags.push_back(flags_of(item, construct));
      }
    const auto call = [&](auto callback, auto target) {
      callback(target, static_cast<unsigned>(hosts.size()), hosts.data(), devices.data(),
               sizes.data(), flags.data(), construct.return_address);
    };
    if (!hosts.empty())
      target_map_emi_ ? call(target_map_emi_, target_data(construct))
                      : call(target_map_, construct.tool_id);
  }

  void operation_begins(Operation &operation) override {
    operation.tool_id = ++last_id_;
    announce(operation, ompt_scope_begin);
  }
  void operation_ends(Operation &operation) override {
    announce(operation, ompt_scope_end);
    if (operation.kind < Operation::Kind::ToDevice) {
      operation.start_ns = operation.end_ns = lifecycle::monotonic_ns();
      operation_completes(operation);
    }
  }

  void operation_completes(const Operation &operation) override {
    ompt_record_ompt_t record{.time = operation.start_ns, .target_id = id_of(*operation.construct)};
    const bool is_kernel = operation.kind == Operation::Kind::Kernel;
    const ompt_id_t id = operation.tool_data != 0 ? operation.tool_data : operation.tool_id;
    if (is_kernel) {
      record.type = ompt_callback_target_submit;
      record.record.target_kernel = {id, requested_teams(operation),
                                     static_cast<unsigned>(volume(operation.geometry.groups)),
                                     operation.end_ns};
    } else {
      record.type = ompt_callback_target_data_op;
      record.record.target_data_op = describe(operation, host_number_);
      record.record.target_data_op.host_op_id = id;
    }
    trace(*operation.construct, record,
          is_kernel ? ompt_callback_target_submit_emi : ompt_callback_target_data_op_emi);
  }

  void finish() override {
    for (size_t number = 0; number < traces_.size(); ++number)
      finalize_device(static_cast<int>(number));
    attached_ = false;
  }

private:
  using TaskData = ompt_data_t *(*)();

  static ompt_data_t *target_data(Construct &construct) {
    return construct.kind == Construct::Kind::Routine
               ? nullptr
               : reinterpret_cast<ompt_data_t *>(&construct.tool_data);
  }
  /// With the _emi callbacks, the tool chooses the numbers by which records refer to them.
  static ompt_id_t id_of(const Construct &construct) {
    return construct.tool_data != 0 ? construct.tool_data : construct.tool_id;
  }
  static unsigned requested_teams(const Operation &operation) {
    return static_cast<int32_t>(operation.requested_teams) < 0 ? 1 : operation.requested_teams;
  }

  void trace(const Construct &construct, const ompt_record_ompt_t &record,
             ompt_callbacks_t emi_type) {
    if (DeviceTrace *trace = traces_[construct.device->number])
      trace->add(record, emi_type);
  }

  void finalize_device(int number) {
    DeviceTrace *trace = traces_[static_cast<size_t>(number)].exchange(nullptr);
    if (!trace || !attached_)
      return;
    trace->stop();
    if (device_finalize_)
      device_finalize_(number);
  }

  void announce(Construct &construct, ompt_scope_endpoint_t endpoint) {
    if (!attached_ || construct.kind == Construct::Kind::Routine)
      return;
    const int device = construct.device->number;
    ompt_data_t *task = task_data_();
    if (target_emi_)
      target_emi_(kind_of(construct), endpoint, device, task, target_task_data_(),
                  target_data(construct), construct.return_address);
    else if (target_)
      target_(kind_of(construct), endpoint, device, task, construct.tool_id,
              construct.return_address);
    ompt_record_ompt_t record{ompt_callback_target, lifecycle::monotonic_ns(), 0, id_of(construct)};
    record.record.target = {kind_of(construct),     endpoint,         device,
                            task ? task->value : 0, id_of(construct), construct.return_address};
    trace(construct, record, ompt_callback_target_emi);
  }

  void announce(Operation &operation, ompt_scope_endpoint_t endpoint) {
    if (!attached_)
      return;
    Construct &construct = *operation.construct;
    if (operation.kind == Operation::Kind::Kernel) {
      if (target_submit_emi_)
        target_submit_emi_(endpoint, target_data(construct), &operation.tool_data,
                           requested_teams(operation));
      else if (target_submit_ && endpoint == ompt_scope_begin)
        target_submit_(construct.tool_id, operation.tool_id, requested_teams(operation));
      return;
    }
    const ompt_record_target_data_op_t data = describe(operation, host_number_);
    // The plain callback comes once, and an allocation has its address only at the end.
    const bool is_plain_moment =
        (endpoint == ompt_scope_end) == (operation.kind == Operation::Kind::Allocate);
    if (target_data_op_emi_)
      target_data_op_emi_(endpoint, target_task_data_(), target_data(construct),
                          &operation.tool_data, data.optype, data.src_addr, data.src_device_num,
                          data.dest_addr, data.dest_device_num, data.bytes, data.codeptr_ra);
    else if (target_data_op_ && is_plain_moment)
      target_data_op_(construct.tool_id, operation.tool_id, data.optype, data.src_addr,
                      data.src_device_num, data.dest_addr, data.dest_device_num, data.bytes,
                      data.codeptr_ra);
  }

#define DAVIT_DECLARE(name) ompt_callback_##name##_t name##_;
  DAVIT_OMPT_CALLBACKS(DAVIT_DECLARE)
#undef DAVIT_DECLARE
  TaskData task_data_;
  TaskData target_task_data_;
  const int host_number_;
  std::atomic<bool> attached_ = true;
  std::atomic<ompt_id_t> last_id_ = 0;
  std::array<std::atomic<DeviceTrace *>, Device::kMostDevices> traces_{};
};

constinit OmptObserver *observer = nullptr;

} // namespace

void connect_ompt_tool(int device_count) {
  if (const ompt_function_lookup_t lookup = ompt_tool::lookup()) {
    DAVIT_DEBUG("init: an OMPT tool is attached");
    observer = new OmptObserver(lookup, device_count);
    events::subscribe(*observer);
    ompt_tool::at_end([] { observer->finish(); });
  }
  lifecycle::note_tool(observer != nullptr);
}

} // namespace davit
