// The parts from which operations are declared. An operation is a struct with:
//   id, name    its number, which never changes, and its name in messages
//   family      what kind of work it is, which estimates and limits go by
//   fields(v)   its operands and options, in the order in which they cross the plugin boundary
//   mismatch()  its shape rules, in terms of `Length`; it gives the first that may be broken
//   flops()     one item's work, from its inputs alone, counting a complex product as real
// Every operand may be a batch, and any item may be empty. Each header ends with a `List` of its
// operations.
#pragma once

#include <plinalg/backend/abi.hpp>

namespace plinalg::backend::ops {

template <class... Operations>
struct List {};

template <class... First, class... Second>
constexpr List<First..., Second...> operator+(List<First...> /*first*/,
                                              List<Second...> /*second*/) {
  return {};
}

enum class Family {
  elementwise,
  reduction,
  product,
  sparse,
  triangular,
  cholesky,
  lu,
  qr,
  spectral
};

enum class Role { read, written, both };

/// How an operation uses one operand.
struct Slot {
  const char* name = "";
  Role role = Role::read;
  /// What BLAS-like code can take. Other layouts are repacked, unless the backend waives that.
  Layouts layouts = layout::any;
  /// One value per item, given by the user as a number, a 1x1 matrix or a vector over the batch.
  bool scalar = false;
  /// May be the very same view as the operation's output.
  bool may_alias = false;
  /// It is written for some items alone, and the others keep whatever they held.
  bool may_be_kept = false;
};

constexpr Slot in(const char* name, Layouts layouts = layout::plain) {
  return {name, Role::read, layouts};
}
constexpr Slot out(const char* name, Layouts layouts = layout::plain) {
  return {name, Role::written, layouts};
}
constexpr Slot in_out(const char* name, Layouts layouts = layout::plain) {
  return {name, Role::both, layouts};
}
constexpr Slot sometimes_out(const char* name, Layouts layouts = layout::plain) {
  return {.name = name, .role = Role::both, .layouts = layouts, .may_be_kept = true};
}
constexpr Slot elementwise_in(const char* name) {
  return {.name = name, .role = Role::read, .may_alias = true};
}
constexpr Slot scalar_in(const char* name) { return {name, Role::read, layout::any, true}; }
constexpr Slot scalar_out(const char* name) { return {name, Role::written, layout::any, true}; }

/// A broken shape rule, with the one or two operands that break it.
struct Mismatch {
  const char* rule = nullptr;
  const Operand* first = nullptr;
  const Operand* second = nullptr;

  constexpr explicit operator bool() const { return rule != nullptr; }
};

constexpr Mismatch require(bool holds, const char* rule, const Operand& first) {
  return holds ? Mismatch{} : Mismatch{rule, &first};
}
constexpr Mismatch require(bool holds, const char* rule, const Operand& first,
                           const Operand& second) {
  return holds ? Mismatch{} : Mismatch{rule, &first, &second};
}
/// The first broken rule of the two.
constexpr Mismatch operator|(const Mismatch& first, const Mismatch& second) {
  return first ? first : second;
}

inline Mismatch require_square(const Operand& a) {
  return require(a.height() == a.width(), "it must be square", a);
}
/// `vector` must be one column with an entry for each diagonal element of `a`.
inline Mismatch require_diagonal_length(const Operand& a, const Operand& vector) {
  return require(vector.sides() == Sides{least_of(a.height(), a.width()), 1},
                 "the latter must be a column with an entry per diagonal element of the former", a,
                 vector);
}
/// The square `a` must fit `b` as its left or right factor.
inline Mismatch require_factor(Side side, const Operand& a, const Operand& b) {
  return require_square(a) |
         (side == Side::left
              ? require(a.width() == b.height(), "they must have as many rows", a, b)
              : require(a.height() == b.width(), "they must have as many columns", a, b));
}

/// Of a plain i32 column, or of a number that stands for each.
inline PerItemIndex entries_of(const Operand& column) {
  return {static_cast<const std::int32_t*>(column.data), static_cast<Index>(column.number[0])};
}

constexpr double volume(Index first, Index second, Index third = 1) {
  return static_cast<double>(first) * static_cast<double>(second) * static_cast<double>(third);
}

}  // namespace plinalg::backend::ops
