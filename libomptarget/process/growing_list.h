#pragma once

#include <atomic>
#include <utility>

namespace davit {

/// A list that only grows, at its head. So it needs no lock, survives a fork, and can be read in a
/// signal handler.
template <class T> class GrowingList {
  struct Node {
    T value;
    Node *next;
  };

public:
  struct Iterator {
    Node *node;
    T &operator*() const { return node->value; }
    void operator++() { node = node->next; }
    bool operator==(const Iterator &) const = default;
  };

  template <class... Parts> T &add(Parts &&...parts) {
    auto *node = new Node{T{std::forward<Parts>(parts)...}, head_};
    while (!head_.compare_exchange_weak(node->next, node)) {
    }
    return node->value;
  }

  /// The newest comes first.
  Iterator begin() const { return {head_}; }
  Iterator end() const { return {nullptr}; }

private:
  std::atomic<Node *> head_ = nullptr;
};

} // namespace davit
