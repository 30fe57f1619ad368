// The red-black tree behind libstdc++'s maps and sets.
//
// A tree has a red header node, which serves as its end. The header's parent is the root, whose
// parent is the header, and its two children are the first and the last node.

namespace std {

struct _Rb_tree_node_base {
  enum Colour : int { kRed, kBlack } colour;
  _Rb_tree_node_base *parent;
  _Rb_tree_node_base *child[2]; ///< Left and right.
};

namespace {

using Node = _Rb_tree_node_base;
constexpr int kLeft = 0;
constexpr int kRight = 1;

bool is_red(const Node *node) { return node && node->colour == Node::kRed; }
bool is_header(const Node *node) { return is_red(node) && node->parent->parent == node; }
int side_of(const Node *node) { return node->parent->child[kRight] == node ? kRight : kLeft; }

Node *outermost(Node *node, int side) {
  while (node->child[side])
    node = node->child[side];
  return node;
}

/// The next node towards `side`, or the header if there is none.
Node *neighbour(const Node *node, int side) {
  if (node->child[side])
    return outermost(node->child[side], 1 - side);
  while (!is_header(node->parent) && node->parent->child[side] == node)
    node = node->parent;
  return node->parent;
}

/// Hangs `heir`, which may be null, where `node` hangs.
void put_in_place_of(const Node *node, Node *heir, Node &header) {
  (node->parent == &header ? header.parent : node->parent->child[side_of(node)]) = heir;
  if (heir)
    heir->parent = node->parent;
}

void attach(Node *parent, int side, Node *child) {
  parent->child[side] = child;
  if (child)
    child->parent = parent;
}

/// Moves `node` down to `side`, and its other child up.
void rotate(Node *node, int side, Node &header) {
  Node *rising = node->child[1 - side];
  put_in_place_of(node, rising, header);
  attach(node, 1 - side, rising->child[side]);
  attach(rising, side, node);
}

/// The paths through one side of `parent` have a black node too few.
void restore_black_count(Node *parent, int side, Node &header) {
  while (parent != &header) {
    Node *sibling = parent->child[1 - side];
    if (is_red(sibling)) {
      sibling->colour = Node::kBlack;
      parent->colour = Node::kRed;
      rotate(parent, side, header);
    } else if (is_red(sibling->child[1 - side])) {
      sibling->colour = parent->colour;
      sibling->child[1 - side]->colour = parent->colour = Node::kBlack;
      return rotate(parent, side, header);
    } else if (is_red(sibling->child[side])) {
      sibling->child[side]->colour = Node::kBlack;
      sibling->colour = Node::kRed;
      rotate(sibling, 1 - side, header);
    } else {
      sibling->colour = Node::kRed;
      if (is_red(parent)) {
        parent->colour = Node::kBlack;
        return;
      }
      side = side_of(parent);
      parent = parent->parent;
    }
  }
}

} // namespace

const Node *_Rb_tree_increment(const Node *node) { return neighbour(node, kRight); }
Node *_Rb_tree_increment(Node *node) { return neighbour(node, kRight); }

Node *_Rb_tree_decrement(Node *node) {
  return is_header(node) ? node->child[kRight] : neighbour(node, kLeft);
}

const Node *_Rb_tree_decrement(const Node *node) {
  return _Rb_tree_decrement(const_cast<Node *>(node));
}

void _Rb_tree_insert_and_rebalance(bool is_left, Node *node, Node *parent, Node &header) {
  *node = {Node::kRed, parent, {}};
  if (parent == &header) {
    header.parent = header.child[kLeft] = header.child[kRight] = node;
  } else {
    const int side = is_left ? kLeft : kRight;
    parent->child[side] = node;
    if (header.child[side] == parent)
      header.child[side] = node;
  }
  while (node->parent != &header && is_red(node->parent)) {
    Node *above = node->parent;
    Node *top = above->parent;
    const int side = side_of(above);
    if (Node *uncle = top->child[1 - side]; is_red(uncle)) {
      above->colour = uncle->colour = Node::kBlack;
      top->colour = Node::kRed;
      node = top;
    } else if (side_of(node) != side) {
      rotate(above, side, header);
      node = above;
    } else {
      above->colour = Node::kBlack;
      top->colour = Node::kRed;
      rotate(top, 1 - side, header);
    }
  }
  header.parent->colour = Node::kBlack;
}

Node *_Rb_tree_rebalance_for_erase(Node *node, Node &header) {
  for (int side = kLeft; side <= kRight; ++side)
    if (header.child[side] == node)
      header.child[side] = neighbour(node, 1 - side);

  // A node with two children leaves its place to the next, which has at most one.
  Node *leaving = node->child[kLeft] && node->child[kRight] ? neighbour(node, kRight) : node;
  Node *orphan = leaving->child[leaving->child[kLeft] ? kLeft : kRight];
  Node *parent = leaving->parent == node ? leaving : leaving->parent;
  const int side = side_of(leaving);
  const bool was_black = !is_red(leaving);
  put_in_place_of(leaving, orphan, header);
  if (leaving != node) {
    put_in_place_of(node, leaving, header);
    attach(leaving, kLeft, node->child[kLeft]);
    attach(leaving, kRight, node->child[kRight]);
    leaving->colour = node->colour;
  }
  if (orphan)
    orphan->colour = Node::kBlack;
  else if (was_black)
    restore_black_count(parent, side, header);
  return node;
}

} // namespace std
