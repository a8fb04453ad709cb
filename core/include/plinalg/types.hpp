// The vocabulary shared by programs, the core and plugins.
#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#define PLINALG_API __attribute__((visibility("default")))

#ifdef __CUDACC__
#define PLINALG_HOST_DEVICE __host__ __device__
#else
#define PLINALG_HOST_DEVICE
#endif

namespace plinalg {

using Index = std::int64_t;

struct Shape {
  Index rows = 0;
  Index cols = 0;
  friend bool operator==(const Shape&, const Shape&) = default;
};

// The numbers of these enumerations cross the plugin boundary and never change.
enum class DType : std::int32_t { f32 = 1, f64 = 2, c64 = 3, c128 = 4, i32 = 5, i64 = 6 };
enum class Location : std::int32_t { host = 0, device = 1 };
enum class Triangle : std::int32_t { lower = 0, upper = 1 };
enum class Side : std::int32_t { left = 0, right = 1 };
enum class Diagonal : std::int32_t { stored = 0, unit = 1 };
enum class Norm : std::int32_t { one = 0, infinity = 1, frobenius = 2, max = 3 };
/// Which matrix a stored factorization stands for.
enum class Apply : std::int32_t { plain = 0, transpose = 1, adjoint = 2 };
enum class Vectors : std::int32_t { none = 0, compute = 1 };
/// What a solve does with a matrix that is singular to working precision. `allow` is for inverse
/// iteration and its like, where only the solution's direction matters.
enum class NearSingular : std::int32_t { fail = 0, allow = 1 };
/// The arithmetic that a GPU may use.
enum class Math : std::int32_t {
  full = 0,
  /// The inputs of single-precision products may be rounded to 10 mantissa bits.
  tf32 = 1,
  /// Full accuracy from low-precision tensor cores, for the calls that this makes faster.
  emulated = 2,
  /// The same, also where it is slower.
  always_emulated = 3,
};

template <class T>
concept RealElement = std::same_as<T, float> || std::same_as<T, double>;
template <class T>
concept ComplexElement =
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;
/// The four types that operations compute in.
template <class T>
concept Element = RealElement<T> || ComplexElement<T>;
/// What a matrix can hold: elements, pivots and indices.
template <class T>
concept Storable = Element<T> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

template <class T>
using Real = std::conditional_t<std::same_as<T, float> || std::same_as<T, std::complex<float>>,
                                float, double>;
template <class T>
using Complex = std::complex<Real<T>>;

template <Storable T>
inline constexpr DType dtype_of = std::same_as<T, float>                  ? DType::f32
                                  : std::same_as<T, double>               ? DType::f64
                                  : std::same_as<T, std::complex<float>>  ? DType::c64
                                  : std::same_as<T, std::complex<double>> ? DType::c128
                                  : std::same_as<T, std::int32_t>         ? DType::i32
                                                                          : DType::i64;

constexpr bool is_complex(DType type) { return type == DType::c64 || type == DType::c128; }
constexpr bool is_single(DType type) { return type == DType::f32 || type == DType::c64; }
constexpr DType real_of(DType type) { return is_single(type) ? DType::f32 : DType::f64; }
constexpr DType complex_of(DType type) { return is_single(type) ? DType::c64 : DType::c128; }

constexpr Index size_of(DType type) {
  if (type == DType::c128) return 16;
  return type == DType::f32 || type == DType::i32 ? 4 : 8;
}

constexpr const char* name_of(Math math) {
  constexpr const char* names[] = {"full", "tf32", "emulated", "always-emulated"};
  return names[static_cast<int>(math)];
}

constexpr const char* name_of(DType type) {
  switch (type) {
    case DType::f32:
      return "f32";
    case DType::f64:
      return "f64";
    case DType::c64:
      return "c64";
    case DType::c128:
      return "c128";
    case DType::i32:
      return "i32";
    case DType::i64:
      return "i64";
  }
  return "unknown";
}

constexpr Triangle opposite(Triangle triangle) {
  return triangle == Triangle::lower ? Triangle::upper : Triangle::lower;
}
constexpr Side opposite(Side side) { return side == Side::left ? Side::right : Side::left; }

/// Carries a type as a function argument.
template <class T>
struct Type {
  using type = T;
};

/// Calls `function(Type<T>{})` for the element type that `type` names, one of the four.
template <class Function>
decltype(auto) with_element(DType type, Function&& function) {
  if (type == DType::f32) return function(Type<float>{});
  if (type == DType::f64) return function(Type<double>{});
  if (type == DType::c64) return function(Type<std::complex<float>>{});
  return function(Type<std::complex<double>>{});
}

}  // namespace plinalg
