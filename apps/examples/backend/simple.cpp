// A complete backend that has gemm alone. The core sends every other operation to the CPU.
#include <plinalg/backend/typed_backend.hpp>

namespace pl = plinalg;
namespace pb = plinalg::backend;

namespace {

/// An operand is a number or a matrix, and a complex matrix may stand for its conjugate.
template <class T>
T element(const pb::Operand& x, pl::Index i = 0, pl::Index j = 0) {
  if constexpr (pl::RealElement<T>) {
    return x.is_number() ? static_cast<T>(x.number[0]) : x.as<T>()(i, j);
  } else {
    const T value = x.is_number() ? T(std::complex(x.number[0], x.number[1])) : x.as<T>()(i, j);
    return x.conjugated ? std::conj(value) : value;
  }
}

class Simple final : public pb::TypedBackend<Simple> {
 public:
  explicit Simple(const pb::StartOptions& /*options*/) {}

  void identify(pb::Identity* identity) noexcept override {
    identity->description = "gemm in three loops";
  }

  /// Asks for operand 1, which is A, with its columns in one piece.
  void amend(const pb::ops::Gemm& op, const pb::Call& /*call*/, pb::Offer& offer) {
    if (!op.a.is_plain()) offer.repack |= 1U << 1U;
  }

  /// C = alpha A B + beta C. With beta = 0, C may not be read; with alpha = 0, nor may A and B.
  template <pl::Element T>
  void execute(const pb::ops::Gemm& op, pl::Type<T> /*type*/) {
    if (op.c.empty()) return;
    const T alpha = element<T>(op.alpha);
    const T beta = element<T>(op.beta);
    const pl::Index depth = alpha == T(0) ? 0 : op.a.cols;
    for (pl::Index j = 0; j < op.c.cols; ++j) {
      T* c = &op.c.as<T>()(0, j);
      for (pl::Index i = 0; i < op.c.rows; ++i) c[i] = beta == T(0) ? T(0) : beta * c[i];
      for (pl::Index k = 0; k < depth; ++k) {
        const T* a = &op.a.as<T>()(0, k);
        const T weight = alpha * element<T>(op.b, k, j);
        for (pl::Index i = 0; i < op.c.rows; ++i) c[i] += weight * a[i];
      }
    }
  }
};

}  // namespace

const pb::Plugin* plinalg_plugin() noexcept {
  static constexpr pb::Plugin plugin{.name = "simple", .start = pb::start<Simple>};
  return &plugin;
}
