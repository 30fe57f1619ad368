// This is in the C library, beside malloc, because davit-link knows that no loop here is a wait.
#include "deviceRTL/libc/pool.h"

#include "deviceRTL/primitives.h"

extern "C" void *malloc(size_t size);
extern "C" void free(void *memory);

namespace davit {

[[gnu::noinline]] Account *Pool::account_of(uint64_t owner) {
  Account *account = &first;
  for (uint64_t path = owner; __atomic_load_n(&account->owner, __ATOMIC_RELAXED) != owner;
       path /= 2) {
    uintptr_t *branch = &account->branches[path % 2];
    uintptr_t next = __atomic_load_n(branch, __ATOMIC_RELAXED);
    if (!next) {
      auto *fresh = static_cast<Account *>(malloc(sizeof(Account)));
      if (!fresh)
        return nullptr;
      *fresh = {.owner = owner};
      hardware::device_fence();
      const auto address = reinterpret_cast<uintptr_t>(fresh);
      if (__atomic_compare_exchange_n(branch, &next, address, false, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED)) {
        fresh->older = __atomic_exchange_n(&first.older, address, __ATOMIC_RELAXED);
        return fresh;
      }
      free(fresh);
    }
    hardware::device_fence();
    account = reinterpret_cast<Account *>(next);
  }
  return account;
}

// Adding and taking back costs each thread two steps. With compare-and-swap, a whole grid that
// arrives at once would retry in step with its size.
[[gnu::noinline]] bool Pool::charge(Account &account, uint64_t bytes) const {
  if (bytes > limit || __atomic_load_n(&account.used, __ATOMIC_RELAXED) > limit - bytes)
    return false;
  if (__atomic_fetch_add(&account.used, bytes, __ATOMIC_RELAXED) <= limit - bytes)
    return true;
  account.refund(bytes);
  return false;
}

void Pool::free_accounts() {
  for (uintptr_t next = first.older; next;) {
    auto *account = reinterpret_cast<Account *>(next);
    next = account->older;
    free(account);
  }
}

} // namespace davit
