// Counts bytes against a limit, separately for each owner. No thread ever waits for another.
#pragma once

#include <stdint.h>

namespace davit {

/// What one owner has taken from a pool. Links are integers, as all devices have atomics on those.
struct Account {
  uint64_t owner;
  uint64_t used;
  uintptr_t branches[2]; ///< A search tree, which the bits of an owner steer through.
  uintptr_t older;       ///< A list of all accounts, to free them without recursion.

  void refund(uint64_t bytes) { __atomic_fetch_sub(&used, bytes, __ATOMIC_RELAXED); }
};

struct Pool {
  uint64_t limit;
  Account first; ///< Owner 0's. The others are made on the heap when first needed.

  /// Null if the heap has no room for a new account.
  Account *account_of(uint64_t owner);
  /// False, and nothing is charged, if that would take `account` over the limit.
  bool charge(Account &account, uint64_t bytes) const;
  void free_accounts();
};

} // namespace davit
