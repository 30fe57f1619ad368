// The threads that do for deferred work what the program's own must not wait for.
#pragma once

#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <vector>

namespace davit {

/// Each call is made with the mutex that it was given, unless it says otherwise.
///
/// Waking a thread costs more than a launch. So work that the program is likely to wait for at
/// once, and can then do itself, is only watched: one idle worker looks at it now and then.
class Workers {
public:
  using Lock = std::unique_lock<std::mutex>;

  class Client {
  public:
    /// Does one piece of work, for which it may unlock. False if there is none.
    virtual bool work(Lock &lock) = 0;
    /// Looks at what is watched. False if there is nothing.
    virtual bool tick() = 0;

  protected:
    ~Client() = default;
  };

  Workers(std::mutex &mutex, Client &client) : mutex_(mutex), client_(client) {}

  /// False if there is no worker and none can be started.
  bool start();
  /// Has one more worker look for work.
  void rouse();
  /// Sees to it that there are ticks for a while.
  void watch();

  void stop();
  /// Without the mutex, after `stop`. True once all have ended.
  bool join_ended();

private:
  void add();
  void serve();

  std::mutex &mutex_;
  Client &client_;
  std::condition_variable roused_;
  std::vector<pthread_t> threads_;
  size_t idle_ = 0;
  size_t ticks_left_ = 0;
  bool is_ticking_ = false;
  bool is_rousing_ = false;
  bool is_stopping_ = false;
};

} // namespace davit
