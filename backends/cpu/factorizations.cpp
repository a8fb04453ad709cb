#include <numeric>

#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

namespace status = backend::status;

template <class T>
std::int32_t potrf(const ops::Potrf& op) {
  if (!all_finite(op.a, ops::part_of(op.triangle))) return status::not_finite;
  if (op.a.empty()) return status::ok;
  const Item<T> a = op.a.as<T>();
  for (Index i = 0; i < a.rows; ++i) a(i, i) = std::real(a(i, i));
  const lapack_int info = checked(PLINALG_LAPACK(T, potrf)(LAPACK_COL_MAJOR, letter_of(op.triangle),
                                                           a.rows, a.data, op.a.ld()));
  // OpenBLAS lets a pivot pass that an overflow has turned into NaN.
  for (Index i = 0; i < (info > 0 ? info : a.rows); ++i) {
    if (is_nan(a(i, i))) return i + 1;
  }
  return info;
}

template <class T>
std::int32_t getrf(const ops::Getrf& op) {
  auto* pivots = data<lapack_int>(op.pivots);
  if (!all_finite(op.a)) {
    std::iota(pivots, pivots + op.pivots.rows, 1);
    return status::not_finite;
  }
  if (op.a.empty()) return status::ok;
  return checked(PLINALG_LAPACK(T, getrf)(LAPACK_COL_MAJOR, op.a.rows, op.a.cols, data<T>(op.a),
                                          op.a.ld(), pivots));
}

/// A reflection overflows on a column near the largest number, even if its result would not. Such
/// columns are scaled down by a power of two meanwhile, which changes no digit.
template <class T>
class HugeColumns {
 public:
  explicit HugeColumns(const Operand& a) : a_(a) {
    if (is_moderate(a)) return;
    is_huge_ = scratch<bool>(Scratch::integer_work, a.cols);
    for (Index col = 0; col < a.cols; ++col)
      is_huge_[col] = !is_moderate(a.block(0, col, a.rows, 1));
  }

  /// NaN and infinities count too.
  [[nodiscard]] bool any() const { return is_huge_ != nullptr; }
  void scale_down() const { scale(ops::Part::all, factor); }
  void scale_up(ops::Part part) const { scale(part, 1 / factor); }

 private:
  static constexpr Real<T> factor = std::numeric_limits<Real<T>>::epsilon();

  static bool is_moderate(const Operand& operand) {
    const Operand ordered = in_memory_order(operand);
    constexpr Real<T> most = std::numeric_limits<Real<T>>::max() * factor;
    bool moderate = true;
    for_each_element(ordered, ops::Part::all, [&, a = ordered.as<T>()](Index row, Index col) {
      moderate &= abs1(a(row, col)) <= most;
    });
    return moderate;
  }

  void scale(ops::Part part, Real<T> by) const {
    if (!any()) return;
    for_each_element(a_, part, [&, a = a_.as<T>()](Index row, Index col) {
      if (is_huge_[col]) a(row, col) *= by;
    });
  }

  Operand a_;
  bool* is_huge_ = nullptr;
};

template <class T>
std::int32_t geqrf(const ops::Geqrf& op) {
  if (op.a.empty()) return status::ok;
  const HugeColumns<T> huge(op.a);
  if (huge.any() && !all_finite(op.a)) {
    fill_with_nan(op.tau);
    return status::not_finite;
  }
  huge.scale_down();
  const lapack_int info = with_workspace<T>([&](T* work, lapack_int length) {
    return PLINALG_LAPACK(T, geqrf)(LAPACK_COL_MAJOR, op.a.rows, op.a.cols, data<T>(op.a),
                                    op.a.ld(), data<T>(op.tau), work, length);
  });
  huge.scale_up(ops::Part::upper);
  return info;
}

template <class T>
std::int32_t geqp3(const ops::Geqp3& op) {
  const Index n = op.a.cols;
  auto* columns = data<lapack_int>(op.columns);
  std::iota(columns, columns + n, 1);
  if (op.a.empty()) return status::ok;
  if (!all_finite(op.a)) {
    fill_with_nan(op.tau);
    return status::not_finite;
  }
  // Scaling a column by itself would change the order, so huge matrices are scaled as a whole.
  Real<T> largest = 0;
  const Item<T> a = op.a.as<T>();
  for_each_element(op.a, ops::Part::all, [&](Index row, Index col) {
    largest = std::max(largest, abs1(a(row, col) / Real<T>(2)));
  });
  constexpr Real<T> room = 0x1p20;
  const Real<T> scale = largest > std::numeric_limits<Real<T>>::max() / room ? room : 1;
  for_each_element(op.a, ops::Part::all, [&](Index row, Index col) { a(row, col) /= scale; });
  // LAPACK keeps the columns that are not marked with 0 in front.
  std::fill_n(columns, n, 0);
  const lapack_int info = with_workspace<T>(
      [&](T* work, lapack_int length) {
        const auto call = [&](auto... real_work) {
          return PLINALG_LAPACK(T, geqp3)(LAPACK_COL_MAJOR, op.a.rows, n, data<T>(op.a), op.a.ld(),
                                          columns, data<T>(op.tau), work, length, real_work...);
        };
        if constexpr (ComplexElement<T>) {
          return call(scratch<Real<T>>(Scratch::real_work, 2 * n));
        } else {
          return call();
        }
      },
      1, n + 1);
  for_each_element(op.a, ops::Part::upper, [&](Index row, Index col) { a(row, col) *= scale; });
  return info;
}

template <class T>
Real<T> backward_error(const ops::RefinedPosv& op) {
  if (op.x.empty()) return 0;
  const Operand residual = scratch_copy(op.b, Scratch::work);
  run(ops::Symm{Operand::from_number(-1, op.a.type), op.a, op.x, Operand::from_number(1, op.a.type),
                residual, Side::left, op.triangle, ComplexElement<T>});
  // LAPACK's norm would overflow in single precision.
  auto* sums = scratch<double>(Scratch::real_work, op.a.rows);
  std::fill_n(sums, op.a.rows, 0);
  for_each_element(op.a, ops::part_of(op.triangle), [&, a = op.a.as<T>()](Index row, Index col) {
    if (row == col) {
      sums[row] += std::abs(std::real(a(row, col)));
    } else {
      for (const Index line : {row, col}) sums[line] += std::abs(a(row, col));
    }
  });
  const double size = *std::max_element(sums, sums + op.a.rows);
  double worst = 0;
  for (Index col = 0; col < op.x.cols; ++col) {
    const auto length = [&](const Operand& matrix) {
      const T* column = &matrix.as<T>()(0, col);
      return std::transform_reduce(column, column + matrix.rows, 0.0, std::plus(),
                                   [](T element) { return std::abs(element); });
    };
    const double scale = size * length(op.x) + length(op.b);
    const double excess = length(residual);
    if (!std::isfinite(scale + excess)) return std::numeric_limits<Real<T>>::quiet_NaN();
    if (scale > 0) worst = std::max(worst, excess / scale);
  }
  return static_cast<Real<T>>(worst);
}

template <class T>
void ormqr(const ops::Ormqr& op) {
  // LAPACK writes to the factor and restores it, which other threads may be reading.
  const Operand copy =
      scratch_copy(op.factor.block(0, 0, op.factor.rows, op.tau.rows), Scratch::matrix);
  const char adjoint = ComplexElement<T> ? 'C' : 'T';
  const HugeColumns<T> huge(op.side == Side::left ? op.c : op.c.t());
  huge.scale_down();
  with_workspace<T>([&](T* work, lapack_int length) {
    return PLINALG_LAPACK_AS(T, ormqr, unmqr)(
        LAPACK_COL_MAJOR, op.side == Side::left ? 'L' : 'R', op.adjoint ? adjoint : 'N', op.c.rows,
        op.c.cols, op.tau.rows, data<T>(copy), copy.ld(), data<T>(op.tau), data<T>(op.c), op.c.ld(),
        work, length);
  });
  huge.scale_up(ops::Part::all);
}

void substitute(const Operand& a, Triangle triangle, const Operand& b,
                Diagonal diagonal = Diagonal::stored) {
  run(ops::Trsm{{Operand::from_number(1, b.type), a, b, Side::left, triangle, diagonal}});
}

bool failed(const Operand& codes) { return scalar<std::int32_t>(codes) != status::ok; }

}  // namespace

template <>
void run(const ops::Potrf& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) { store<std::int32_t>(op.status, potrf<T>(op)); });
}

template <>
void run(const ops::Potrs& op) {
  if (failed(op.status)) return fill_with_nan(op.b);
  const Operand lower = op.triangle == Triangle::lower ? op.factor : op.factor.h();
  substitute(lower, Triangle::lower, op.b);
  substitute(lower.h(), Triangle::upper, op.b);
}

template <>
void run(const ops::Posv& op) {
  run(ops::Potrf{op.a, op.status, op.triangle});
  run(ops::Potrs{op.a, op.b, op.status, op.triangle});
  if (op.logdet.present()) run(ops::Determinant{op.a, {}, op.status, op.logdet});
}

template <>
void run(const ops::RefinedPosv& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const Operand factor = op.factor.present() ? op.factor : scratch_like(op.a, Scratch::matrix);
    run(ops::Copy{op.triangle == Triangle::lower ? op.a : op.a.h(), factor, ops::Part::lower});
    run(ops::Copy{op.b, op.x});
    run(ops::Posv{factor, op.x, op.status});
    store<Real<T>>(op.error, failed(op.status) ? std::numeric_limits<Real<T>>::quiet_NaN()
                                               : backward_error<T>(op));
  });
  store<std::int32_t>(op.steps, 0);
}

template <>
void run(const ops::Getrf& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) { store<std::int32_t>(op.status, getrf<T>(op)); });
}

// LAPACK's own getrs would follow a caller's stray pivot out of the matrix.
template <>
void run(const ops::Getrs& op) {
  if (failed(op.status)) return fill_with_nan(op.b);
  if (op.apply == Apply::plain) {
    run(ops::Laswp{op.b, op.pivots});
    substitute(op.factor, Triangle::lower, op.b, Diagonal::unit);
    return substitute(op.factor, Triangle::upper, op.b);
  }
  const Operand mirrored = op.apply == Apply::adjoint ? op.factor.h() : op.factor.t();
  substitute(mirrored, Triangle::lower, op.b);
  substitute(mirrored, Triangle::upper, op.b, Diagonal::unit);
  run(ops::Laswp{op.b, op.pivots, true});
}

template <>
void run(const ops::Gesv& op) {
  run(ops::Getrf{op.a, op.pivots, op.status});
  run(ops::Getrs{op.a, op.pivots, op.b, op.status});
}

template <>
void run(const ops::Geqrf& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) { store<std::int32_t>(op.status, geqrf<T>(op)); });
}

template <>
void run(const ops::Geqp3& op) {
  with_element(op.a.type, [&]<class T>(Type<T>) { store<std::int32_t>(op.status, geqp3<T>(op)); });
}

template <>
void run(const ops::Orgqr& op) {
  if (op.a.empty()) return;
  with_element(op.a.type, [&]<class T>(Type<T>) {
    with_workspace<T>([&](T* work, lapack_int length) {
      return PLINALG_LAPACK_AS(T, orgqr, ungqr)(LAPACK_COL_MAJOR, op.a.rows, op.a.cols, op.tau.rows,
                                                data<T>(op.a), op.a.ld(), data<T>(op.tau), work,
                                                length);
    });
  });
}

template <>
void run(const ops::Ormqr& op) {
  if (op.c.empty() || op.tau.empty()) return;
  with_element(op.c.type, [&]<class T>(Type<T>) { ormqr<T>(op); });
}

}  // namespace plinalg::cpu
