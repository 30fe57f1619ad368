// What libstdc++'s headers leave to its shared library for hashes, lists and shared pointers.
#include "deviceRTL/libc/std/primes.h"

#include <stdint.h>

/// glibc's word that reference counts need not be atomic.
extern "C" const char __libc_single_threaded = 0;

namespace std {

/// MurmurHash64A, so that std::hash gives what it gives on the host.
size_t _Hash_bytes(const void *data, size_t size, size_t seed) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t value) { return value ^ value >> 47; };
  const auto *bytes = static_cast<const unsigned char *>(data);
  uint64_t hash = seed ^ size * kFactor;
  for (size_t start = 0; start < size; start += 8) {
    uint64_t word = 0;
    for (size_t i = 0; i < 8 && start + i < size; ++i)
      word |= uint64_t{bytes[start + i]} << 8 * i;
    hash = (hash ^ (size - start >= 8 ? fold(word * kFactor) * kFactor : word)) * kFactor;
  }
  return fold(fold(hash) * kFactor);
}

template <class First, class Second> struct pair {
  First first;
  Second second;
};

namespace __detail {

/// A list is a ring of these, of which one is the list's own.
struct _List_node_base {
  _List_node_base *next;
  _List_node_base *previous;

  void _M_hook(_List_node_base *before);
  void _M_unhook();
  void _M_transfer(_List_node_base *first, _List_node_base *end);
  void _M_reverse();
  static void swap(_List_node_base &one, _List_node_base &other);

  void join(_List_node_base *following) {
    next = following;
    following->previous = this;
  }
};

void _List_node_base::_M_hook(_List_node_base *before) {
  before->previous->join(this);
  join(before);
}

void _List_node_base::_M_unhook() { previous->join(next); }

/// Moves the nodes from `first` up to `end` to before this one.
void _List_node_base::_M_transfer(_List_node_base *first, _List_node_base *end) {
  if (first == end || end == this)
    return;
  _List_node_base *last = end->previous;
  first->previous->join(end);
  previous->join(first);
  last->join(this);
}

void _List_node_base::_M_reverse() {
  _List_node_base *node = this;
  do {
    *node = {node->previous, node->next};
    node = node->next;
  } while (node != this);
}

void _List_node_base::swap(_List_node_base &one, _List_node_base &other) {
  if (&one == &other)
    return;
  const auto adopt = [](_List_node_base &list, _List_node_base ends, _List_node_base *owner) {
    const bool is_empty = ends.next == owner;
    list.join(is_empty ? &list : ends.next);
    (is_empty ? &list : ends.previous)->join(&list);
  };
  const _List_node_base first = one;
  adopt(one, other, &other);
  adopt(other, first, &one);
}

struct _Prime_rehash_policy {
  float most_load;
  mutable size_t room; ///< How many elements the present buckets may hold.

  size_t _M_next_bkt(size_t least) const;
  pair<bool, size_t> _M_need_rehash(size_t buckets, size_t elements, size_t added) const;

  size_t room_in(size_t buckets) const {
    return static_cast<size_t>(static_cast<float>(buckets) * most_load);
  }
};

size_t _Prime_rehash_policy::_M_next_bkt(size_t least) const {
  if (least == 0)
    return 1;
  const size_t buckets = davit::next_prime(least);
  room = room_in(buckets);
  return buckets;
}

pair<bool, size_t> _Prime_rehash_policy::_M_need_rehash(size_t buckets, size_t elements,
                                                        size_t added) const {
  constexpr size_t kFewestBuckets = 13;
  if (elements + added > room)
    room = room_in(buckets);
  if (elements + added <= room)
    return {false, 0};
  size_t wanted = buckets * 2 > kFewestBuckets ? buckets * 2 : kFewestBuckets;
  while (room_in(wanted) < elements + added)
    wanted *= 2;
  return {true, _M_next_bkt(wanted)};
}

} // namespace __detail

class type_info;

/// Only code without RTTI asks whether a type is the tag, and it has no other types to ask about.
struct _Sp_make_shared_tag {
  static bool _S_eq(const type_info &);
};

bool _Sp_make_shared_tag::_S_eq(const type_info &) { return false; }

} // namespace std
