// A host image shares libomp with the program, yet each region must start as a device's does: in
// no team or task of the host's, and with control variables of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace davit::host_plugin {

/// The libomp that one image calls.
class Libomp {
public:
  /// The control variables of a task that a region can read and set.
  struct Controls {
    int threads = 0;
    int dynamic = 0;
    int active_levels = 0;
    int default_device = 0;
    int schedule = 0;
    int chunk = 0;
    uintptr_t allocator = 0;
    bool operator==(const Controls &) const = default;
  };

  /// Nothing if the image never calls libomp.
  static std::optional<Libomp> of(void *library, std::string_view image);

  /// Whether the image's code could not tell the calling thread from a device's first.
  bool can_stand_for_initial_thread() const;
  /// What OMP_STACKSIZE gives the threads that libomp starts.
  size_t stack_bytes() const { return stack_size_(); }

  /// For a thread of the plugin's own, which libomp would keep on one core under OMP_PROC_BIND.
  void unbind_this_thread() const;

  bool may_set_controls() const { return sets_controls_; }
  /// Of the calling thread's task.
  Controls controls() const;
  void set_controls(const Controls &wanted) const;

private:
  template <class T> struct Variable {
    T (*get)() = nullptr;
    void (*set)(T) = nullptr;
    /// libomp reshapes the thread's team for some, even if the value is the same.
    void change_to(T value) const {
      if (get() != value)
        set(value);
    }
  };

  bool uses_tasks_ = false;
  bool sets_controls_ = false;
  int (*level_)() = nullptr;
  int (*team_count_)() = nullptr;
  size_t (*stack_size_)() = nullptr;
  int (*unbind_)() = nullptr;
  void (*get_schedule_)(int *, int *) = nullptr;
  void (*set_schedule_)(int, int) = nullptr;
  Variable<int> threads_, dynamic_, active_levels_, default_device_;
  Variable<uintptr_t> allocator_;
};

} // namespace davit::host_plugin
