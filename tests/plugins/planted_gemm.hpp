// A backend with gemm alone, into which one fault can be planted.
#pragma once

#include <bit>
#include <plinalg/backend/typed_backend.hpp>

namespace plinalg::planted {

enum class Flaw { none, drops_last_tile, reads_c, writes_past_edge, rounds_to_tf32, declines };

inline constexpr Index tile = 16;

inline float to_tf32(float x) {
  constexpr std::uint32_t half = 0x1000;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(x) + half) & ~(2 * half - 1));
}

template <Flaw Planted>
class GemmBackend final : public backend::TypedBackend<GemmBackend<Planted>> {
 public:
  explicit GemmBackend(const backend::StartOptions& /*options*/) {}

  static void amend(const backend::ops::Gemm& op, const backend::Call& /*call*/,
                    backend::Offer& offer) {
    if (Planted != Flaw::declines || op.a.is_plain()) return;
    offer.answer = backend::Answer::declined;
    offer.reason = "A is transposed";
  }

  template <class T>
  static void execute(const backend::ops::Gemm& op, Type<T> /*type*/) {
    const T alpha = read<T>(op.alpha, 0, 0);
    const T beta = read<T>(op.beta, 0, 0);
    const Item<T> c = op.c.as<T>();
    const bool drops = Planted == Flaw::drops_last_tile && c.rows > tile;
    for (Index j = 0; j < c.cols; ++j) {
      for (Index i = 0; i < (drops ? c.rows / tile * tile : c.rows); ++i) {
        T sum = 0;
        for (Index l = 0; l < op.a.cols && alpha != T(0); ++l) {
          sum += factor<T>(op.a, i, l) * factor<T>(op.b, l, j);
        }
        c(i, j) = alpha * sum + (beta != T(0) || Planted == Flaw::reads_c ? beta * c(i, j) : T(0));
      }
    }
    // Only where C's columns have gaps, since a packed copy may end with its allocation.
    if (Planted == Flaw::writes_past_edge && c.cols > 1 && c.col_stride > c.rows) c(c.rows, 0) = 0;
  }

 private:
  template <class T>
  static T read(const backend::Operand& operand, Index row, Index col) {
    if constexpr (ComplexElement<T>) {
      if (operand.is_number()) return T(std::complex(operand.number[0], operand.number[1]));
      const T stored = operand.as<T>()(row, col);
      return operand.conjugated ? std::conj(stored) : stored;
    } else {
      return operand.is_number() ? static_cast<T>(operand.number[0]) : operand.as<T>()(row, col);
    }
  }

  template <class T>
  static T factor(const backend::Operand& operand, Index row, Index col) {
    if constexpr (Planted == Flaw::rounds_to_tf32 && std::same_as<T, float>) {
      return to_tf32(read<T>(operand, row, col));
    }
    return read<T>(operand, row, col);
  }
};

template <Flaw Planted>
const backend::Plugin* plugin(const char* name) {
  static const backend::Plugin description{.name = name,
                                           .start = backend::start<GemmBackend<Planted>>};
  return &description;
}

}  // namespace plinalg::planted
