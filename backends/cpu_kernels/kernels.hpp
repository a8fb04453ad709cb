// The kernels that put one item in each SIMD lane. Each family is compiled for every instruction
// set, and takes a part of a batch at a time.
#pragma once

#include <array>
#include <atomic>
#include <plinalg/backend/operations.hpp>
#include <plinalg/backend/ops/drivers.hpp>

#include "targets.hpp"

namespace plinalg::simd {

namespace ops = backend::ops;
namespace status = backend::status;
using backend::Call;
using backend::Operand;

inline constexpr int most_lanes = 16;
/// Of the larger side of any tile.
inline constexpr int most_side = 256;
/// The columns of a right-hand side that a tile takes at a time.
inline constexpr int block_columns = 8;
/// The same for `lu_by_rows`.
inline constexpr int solved_columns = 48;
/// `screened_lu` gives an item of these a lane, and `lu_by_rows` gives it whole vectors.
using ScreenedLuDrivers = ops::List<ops::Solve, ops::Det, ops::ScreenedGetrf>;
/// The largest side that goes to `screened_lu`.
inline constexpr int most_in_lanes = 48;

/// Some items of a call, in an order that puts those of a like size together.
struct Chunk {
  const Call& call;
  const Index* begin;
  const Index* end;
  void* scratch;
};

using Kernel = void (*)(const Chunk& chunk);

Kernel products(const Target& target);
Kernel products_by_columns(const Target& target);
Kernel cholesky(const Target& target);
Kernel lu(const Target& target);
Kernel screened_lu(const Target& target);
Kernel lu_by_rows(const Target& target);
Kernel qr(const Target& target);
Kernel spectral(const Target& target);
Kernel exponential(const Target& target);

/// T's counterpart in double precision.
template <class T>
using Wide = std::conditional_t<ComplexElement<T>, std::complex<double>, double>;

template <class T>
T as_viewed(T element, bool conjugated) {
  if constexpr (ComplexElement<T>) {
    if (conjugated) return std::conj(element);
  }
  return element;
}

/// One value per item: a number, or memory. An absent operand reads as zero and ignores stores.
template <class T>
class Scalars {
 public:
  explicit Scalars(const Operand& operand)
      : table_(operand.as_table<T>(0)),
        is_vector_(operand.table == nullptr),
        stride_(operand.item_stride) {
    if constexpr (ComplexElement<T>) {
      number_ = T(std::complex(operand.number[0], operand.number[1]));
    } else {
      number_ = static_cast<T>(operand.number[0]);
    }
  }

  [[nodiscard]] bool in_memory() const { return table_.base != nullptr; }
  T operator[](Index item) const {
    if (!in_memory()) return number_;
    return as_viewed(at(item), table_.conjugated);
  }
  void store(Index item, T value) const {
    if (in_memory()) at(item) = value;
  }

 private:
  [[nodiscard]] T& at(Index item) const {
    return is_vector_ ? table_.base[item * stride_] : *table_[item].data;
  }

  BatchTable<T> table_;
  bool is_vector_;
  Index stride_;
  T number_;
};

template <class T>
T not_a_number() {
  constexpr auto nan = std::numeric_limits<Real<T>>::quiet_NaN();
  if constexpr (ComplexElement<T>) {
    return {nan, nan};
  } else {
    return nan;
  }
}

/// `CheckHermitian`'s code for one item.
template <class T>
std::int32_t symmetry_code(const Item<const T>& a, bool definite) {
  bool mirrors = true;
  for (Index j = 0; j < a.cols; ++j) {
    // A NaN or an infinity leaves a difference too.
    for (Index i = j; i < a.rows; ++i) {
      mirrors &= std::real(a(i, j)) - std::real(a(j, i)) == 0 &&
                 std::imag(a(i, j)) + std::imag(a(j, i)) == 0;
    }
  }
  if (mirrors) return status::ok;
  ops::Asymmetry<Real<T>> found;
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = j; i < a.rows; ++i) {
      found.add({std::real(a(i, j)), std::imag(a(i, j))}, {std::real(a(j, i)), std::imag(a(j, i))},
                i == j, [&] {
                  return std::sqrt(std::abs(std::real(a(i, i)))) *
                         std::sqrt(std::abs(std::real(a(j, j))));
                });
    }
  }
  return found.code(a.rows, definite);
}

}  // namespace plinalg::simd
