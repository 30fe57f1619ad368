// Events and their pools.
#pragma once

#include "test/drivers/level_zero_sim/timeline.h"

struct _ze_event_pool_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "event pool";
  _ze_event_pool_handle_t(const Object &context, const ze_event_pool_desc_t &description)
      : Object(kKind, &context), flags(description.flags), taken(description.count) {}

  ze_event_pool_flags_t flags;
  std::vector<bool> taken;
  std::vector<ze_device_handle_t> devices; ///< Empty for all.
};

struct _ze_event_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "event";
  _ze_event_handle_t(_ze_event_pool_handle_t &pool, const ze_event_desc_t &description)
      : Object(kKind, &pool), pool(pool), description(description) {}

  _ze_event_pool_handle_t &pool;
  ze_event_desc_t description;
  /// The command that signals it; null while it is reset.
  std::shared_ptr<const ze_sim::Command> command;
};
