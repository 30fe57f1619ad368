// The hostile layer wraps a real plugin, and that plugin's calls to its real driver. It behaves as
// badly as drivers do, and aborts when the runtime or the plugin breaks a rule.
//
//   HOSTILE_PLUGIN=PATH           the plugin to wrap
//   HOSTILE_FAULT=ACTION:CALL:N   what happens to the Nth call whose name starts with CALL:
//                                 `fail` once, `lose` the device from there on, or `hang`
//   HOSTILE_DEVICES=N             shows the plugin's first device N times
//   HOSTILE_TRACE=1               prints each opening and closing of a device
//   HOSTILE_PINS=FILE             the device claims to reach only pinned memory of the process,
//                                 and each launch writes to FILE what that is
//
// An empty CALL counts the driver's calls, or those of the table if there is no driver. At exit
// the layer prints how many there were and what was not released.
#pragma once

#include <cstdint>
#include <string_view>

namespace hostile {

enum class Fault : uint8_t { None, Fail, Lose, Hang };
enum class Level : uint8_t { Table, Driver };

[[noreturn, gnu::format(printf, 1, 2)]] void violation(const char *format, ...);

/// Checks that the driver is alive and in its own process, and decides this call's fate.
Fault arrive(Level level, std::string_view name);
/// The part of that which fails if the driver's exit handlers have run.
void require_life(std::string_view name);
[[noreturn]] void hang();
/// Says which level an empty CALL counts.
void count_calls_of(Level level);

/// As drivers do, each of these makes a static whose destructor kills the driver.
void make_static_at_init();
void make_static_at_build();
void make_static_at_launch();

/// Counts the driver's objects of one kind.
void account(std::string_view kind, int change);

/// The plugin's objects, each of which must be released once, and before its parent.
void created(const void *object, const void *parent, const char *kind);
void released(const void *object);
/// Aborts if the object is not alive.
const void *parent_of(const void *object);

/// Makes the plugin find the layer's stand-ins when it looks up its driver's functions.
void intercept_driver_calls(void *plugin_library);
/// False if this thread's driver call is one that may rightly take for ever.
inline constinit thread_local bool call_should_be_prompt = true;

} // namespace hostile
