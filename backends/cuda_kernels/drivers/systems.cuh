// What the kernels for `Solve` and `Det` share. Each scales A's rows by powers of two, factors it,
// and passes an item only if its elements have not grown and it is plainly far from singular.
//
// Solving for pseudo-random probes shows how large the inverse is, unless all of them are nearly
// orthogonal to the direction that it stretches. One probe falls short of the inverse's 1-norm by a
// factor s with a chance of s at most, and the limits leave room for that.
#pragma once

#include <numbers>

#include "../exponents.cuh"
#include "../solvers/solve.cuh"
#include "drivers.hpp"

namespace plinalg::kernels::drivers {

using backend::Operand;
using gpu::conjugate;
using gpu::RealOf;
using gpu::Scalars;
using solvers::minus_product;
namespace status = backend::status;

/// The operands of either operation.
struct Systems {
  Operand a, b, x, status, log_abs, sign, value;
  bool allows_near_singular = false;
};

/// Single precision has less room, so it takes more probes.
template <class T>
inline constexpr int least_probes = sizeof(RealOf<T>) == sizeof(float) ? 4 : 2;
template <class T>
inline constexpr float unlucky_share = sizeof(RealOf<T>) == sizeof(float) ? 1.0F / 16 : 1e-4F;

/// The largest 1-norm of a solution for a probe, or of a column of the inverse, that leaves no
/// doubt. The scaled A has a 1-norm of about twice its side at most.
template <class T>
__device__ RealOf<T> most_plain_stretch(int side) {
  constexpr RealOf<T> share = unlucky_share<T> / (2 * epsilon<T>);
  return __fdividef(share, static_cast<float>(max(side, 1)));
}

/// LU without scaling stays in range on a row whose largest part has such an exponent.
template <class T>
__device__ bool is_moderate_row(int exponent) {
  constexpr int moderate = sizeof(RealOf<T>) == sizeof(float) ? 32 : 256;
  return exponent >= -moderate && exponent < moderate;
}

/// An entry in [-1, 1).
template <class T>
__device__ T probe(int row, int col) {
  unsigned bits = (row * 64U + col + 1) * 0x9e3779b1U;
  bits = (bits ^ (bits >> 15U)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
  return T(static_cast<float>(static_cast<int>(bits)) * 0x1p-31F);
}

/// The `size_bits` of its largest part, in a square item.
template <class T>
__device__ __forceinline__ unsigned largest_in_row(const Item<const T>& a, int row) {
  // Few warps share a multiprocessor, so each has many loads in flight.
  constexpr int in_flight = 256 / std::max(sizeof(T), sizeof(double));
  unsigned bits = 0;
  solvers::View<const T> next = solvers::view_of(a).from(row, 0);
#pragma unroll 1
  for (auto left = static_cast<int>(a.rows); left > 0; left -= in_flight) {
    T elements[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i, next = next.from(0, 1))
      elements[i] = i < left ? *next : T(0);
#pragma unroll
    for (const T element : elements) bits = max(bits, size_bits(element));
  }
  return bits;
}

/// Its 1-norm. The squares of moderate rows stay in range.
template <class T>
__device__ double column_norm(const Item<const T>& a, int col) {
  double sum = 0;
#pragma unroll 8
  for (int row = 0; row < static_cast<int>(a.rows); ++row) {
    sum += gpu::is_cx<T> ? sqrt(squared_size(a(row, col))) : gpu::abs1(a(row, col));
  }
  return sum;
}

/// A product that cannot overflow on the way, of factors that are far from the ends of the range.
template <class T>
struct ScaledProduct {
  using Wide = gpu::Doubled<T>;

  __device__ void multiply(Wide factor, int factor_exponent = 0) {
    mantissa *= factor;
    const int shift = Exponents<double>::safe_of(size_bits(mantissa));
    mantissa = mantissa * Exponents<double>::power(-shift);
    exponent += factor_exponent + shift;
  }

  /// Leaves the product of all `Lanes` neighbours in each. For the whole warp to call.
  template <int Lanes>
  __device__ void merge_lanes() {
#pragma unroll 1
    for (int step = Lanes / 2; step > 0; step /= 2) {
      multiply(shuffle_xor(mantissa, step), shuffle_xor(exponent, step));
    }
  }

  Wide mantissa = 1;
  int exponent = 0;
};

template <class T>
struct SystemJob {
  using Real = RealOf<T>;

  explicit SystemJob(const Systems& systems)
      : a(systems.a.as_table<const T>(0)),
        b(systems.b.as_table<const T>(0)),
        x(systems.x.as_table<T>(0)),
        status(systems.status),
        log_abs(systems.log_abs),
        sign(systems.sign),
        value(systems.value),
        inverts(systems.x.present() && !systems.b.present()),
        wants_determinant(!systems.x.present()),
        allows_near_singular(systems.allows_near_singular) {}

  [[nodiscard]] __device__ Real most_stretch(int side) const {
    // Beyond this, a pivot's square could underflow.
    constexpr Real allowed = 1e15F;
    return allows_near_singular ? allowed : most_plain_stretch<T>(side);
  }

  /// Element (row, col) of B, or of the identity.
  [[nodiscard]] __device__ T right_side(const Item<const T>& given, int row, int col) const {
    return inverts ? T(row == col ? 1 : 0) : conjugate(given(row, col), b.conjugated);
  }

  /// Ends an item. The determinant is read only if it is wanted.
  __device__ void report(Index item, bool is_plain, const ScaledProduct<T>& determinant) const {
    if (wants_determinant) {
      const auto [mantissa, exponent] = determinant;
      const double size = gpu::magnitude(mantissa);
      if (log_abs.memory.base != nullptr) {
        log_abs.store(item, log(size) + exponent * std::numbers::ln2);
      }
      sign.store(item, gpu::convert<T>(mantissa / size));
      const bool in_range = Exponents<Real>::is_safe(exponent);
      is_plain = is_plain && (in_range || value.memory.base == nullptr);
      if (in_range) value.store(item, gpu::convert<T>(mantissa) * Exponents<Real>::power(exponent));
    }
    status.store(item, is_plain ? status::ok : status::undecided);
  }

  BatchTable<const T> a, b;
  BatchTable<T> x;
  Scalars<std::int32_t> status;
  Scalars<Real> log_abs;
  Scalars<T> sign, value;
  bool inverts;
  bool wants_determinant;
  bool allows_near_singular;
};

/// With a thread per item, for sides up to `tiny::side`.
void launch_tiny(const Systems& systems, Index count, cudaStream_t stream);

/// The largest system whose rows fit in the registers of a group of lanes.
constexpr int most_register_side(DType type) { return is_complex(type) ? 32 : 40; }

/// With such a group per item.
void launch_in_groups(const Systems& systems, int rows, const Members& members,
                      cudaStream_t stream);

/// For larger items, which need `blocked_bytes` of scratch memory each, and an `Index` for each
/// item of the whole batch.
struct Scratch {
  void* slots;
  Index* slot_of_item;
};
Index blocked_bytes(DType type, int rows);
void launch_blocked(const Systems& systems, int rows, const Members& members, Index count,
                    Scratch scratch, const gpu::Queue& queue);

/// Each settles every item that is undecided.
void solve_with_care(const Systems& systems, Index count, gpu::Device& device);
void find_determinants_with_care(const Systems& systems, Index count, gpu::Device& device);

}  // namespace plinalg::kernels::drivers
