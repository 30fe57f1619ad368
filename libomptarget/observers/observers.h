// The observers that Davit has, and what turns each of them on.
#pragma once

#include "libomptarget/device/device.h"

#include <cstdint>

namespace davit {

/// Subscribes those that the settings or an OMPT tool ask for. Called before any device opens.
void start_observers(int device_count);

/// LIBOMPTARGET_DEBUG and LIBOMPTARGET_INFO
void start_text_trace();
void set_info_flags(uint32_t flags);
/// The caller shares `device.in_use`.
void dump_mapping_table(Device &device);

/// LIBOMPTARGET_PROFILE
void start_timeline();
/// DAVIT_REPORT
void start_profile_table();
void start_checker();

void connect_ompt_tool(int device_count);

} // namespace davit
