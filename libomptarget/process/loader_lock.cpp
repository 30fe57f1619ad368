#include "libomptarget/process/loader_lock.h"

#include "libomptarget/process/loader_list.h"
#include "libomptarget/support/process_threads.h"

#include <atomic>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <span>
#include <unistd.h>

namespace davit::loader_lock {
namespace {

constinit std::atomic<pthread_mutex_t *> lock = nullptr;

template <class T> T peek(T &field) { return std::atomic_ref(field).load(); }

bool is_mine(pthread_mutex_t &mutex) {
  const pid_t owner = peek(mutex.__data.__owner);
  return owner != 0 && peek(mutex.__data.__kind) == PTHREAD_MUTEX_RECURSIVE && owner == thread_id();
}

pthread_mutex_t &mutex_at(uint64_t &word) { return reinterpret_cast<pthread_mutex_t &>(word); }

} // namespace

// The lock has no symbol, but among the loader's variables it lies just before the one that
// dl_iterate_phdr holds during its callback, which can be told by its owner.
bool locate() {
  void *variables = dlsym(RTLD_DEFAULT, "_rtld_global");
  Dl_info info{};
  void *symbol = nullptr;
  if (!variables || !dladdr1(variables, &info, &symbol, RTLD_DL_SYMENT) || !symbol)
    return false;
  constexpr size_t kMutexWords = sizeof(pthread_mutex_t) / sizeof(uint64_t);
  std::span words(static_cast<uint64_t *>(variables),
                  static_cast<Elf64_Sym *>(symbol)->st_size / sizeof(uint64_t));
  loader_list::walk(
      [](dl_phdr_info *, size_t, void *pointer) {
        const auto words = *static_cast<std::span<uint64_t> *>(pointer);
        for (size_t at = 0; at + (2 * kMutexWords) <= words.size() && !lock; ++at)
          if (peek(mutex_at(words[at]).__data.__kind) == PTHREAD_MUTEX_RECURSIVE &&
              is_mine(mutex_at(words[at + kMutexWords])))
            lock = &mutex_at(words[at]);
        return 1;
      },
      &words);
  return lock;
}

bool is_located() { return lock; }

bool held_by_this_thread() {
  pthread_mutex_t *mutex = lock;
  return mutex && is_mine(*mutex);
}

bool held_by_another_thread() {
  pthread_mutex_t *mutex = lock;
  return mutex && peek(mutex->__data.__owner) != 0 && !is_mine(*mutex);
}

pid_t contested_holder() {
  pthread_mutex_t *mutex = lock;
  return mutex && peek(mutex->__data.__lock) > 1 ? peek(mutex->__data.__owner) : 0;
}

uint32_t lend() {
  uint32_t times = 0;
  for (; held_by_this_thread(); ++times)
    pthread_mutex_unlock(lock);
  return times;
}

void take_back(uint32_t times) {
  for (; times > 0; --times)
    pthread_mutex_lock(lock);
}

} // namespace davit::loader_lock
