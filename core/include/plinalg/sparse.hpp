// Sparse matrices, their products, and iterative solvers. Indices count from 0.
#pragma once

#include <filesystem>
#include <plinalg/context.hpp>
#include <plinalg/coo_arrays.hpp>
#include <plinalg/indexing.hpp>
#include <plinalg/read_options.hpp>

namespace plinalg {

/// `automatic` is CSR, until so many products have been made on a GPU that ELL will repay its
/// making.
enum class SparseFormat { automatic, csr, ell };

template <Element T>
struct Triplet {
  Index row = 0;
  Index col = 0;
  T value{};
};

/// Row i has the entries from `offsets[i]` up to `offsets[i + 1]`, by ascending column.
template <Element T>
struct CsrArrays {
  std::vector<Index> offsets;
  std::vector<Index> columns;
  std::vector<T> values;
};

/// Rows in ELL form. The two views, on the host or the GPU, give the height, the width and the
/// layout. Cell (i, k) is entry (`row` + i, `col` + `columns(i, k)`), or padding if that is -1.
template <Element T>
struct EllTile {
  Index row = 0;
  Index col = 0;
  MatrixView<const std::int32_t> columns;
  MatrixView<const T> values;
};

struct SparseInfo {
  SparseFormat format = SparseFormat::csr;
  /// The side of ELL's dense blocks; 1 for scalars.
  Index block = 1;
  Index entries = 0;
  /// The values that are stored besides the entries.
  Index padding = 0;
  /// The size as stored, and as CSR with 32-bit indices.
  Index bytes = 0;
  Index csr_bytes = 0;
  Index shortest_row = 0;
  Index longest_row = 0;
};

namespace detail {
class Sparse;

struct SparseOperand {
  std::shared_ptr<Sparse> matrix;
  Shape shape;
  bool transposed = false;
  bool conjugated = false;
};
}  // namespace detail

/// A sparse matrix, its transpose or its conjugate transpose. It keeps the matrix alive.
template <Element T>
class SparseView {
 public:
  [[nodiscard]] Index rows() const { return operand_.shape.rows; }
  [[nodiscard]] Index cols() const { return operand_.shape.cols; }
  [[nodiscard]] Shape shape() const { return operand_.shape; }
  /// The first product with either stores the transpose beside the matrix.
  [[nodiscard]] SparseView t() const { return flipped(false); }
  [[nodiscard]] SparseView h() const { return flipped(true); }

  /// For the library's own use.
  [[nodiscard]] const detail::SparseOperand& operand() const { return operand_; }

 protected:
  explicit SparseView(detail::SparseOperand operand) : operand_(std::move(operand)) {}

 private:
  [[nodiscard]] SparseView flipped(bool conjugate) const {
    return SparseView({operand_.matrix,
                       {cols(), rows()},
                       !operand_.transposed,
                       operand_.conjugated != conjugate});
  }

  detail::SparseOperand operand_;
};

/// A sparse matrix that lives where `Context::upload` would put it. Entries may come in any order,
/// and repeats are summed. An index out of range throws `ArgumentError`, naming the entry.
template <Element T>
class PLINALG_API SparseMatrix : public SparseView<T> {
 public:
  using value_type = T;

  static SparseMatrix from_triplets(Context& context, Shape shape,
                                    std::span<const Triplet<T>> triplets,
                                    SparseFormat format = SparseFormat::automatic);
  static SparseMatrix from_coo(Context& context, const CooArrays<T>& coo,
                               SparseFormat format = SparseFormat::automatic);
  static SparseMatrix from_csr(Context& context, Shape shape, std::span<const std::int32_t> offsets,
                               std::span<const std::int32_t> columns, std::span<const T> values,
                               SparseFormat format = SparseFormat::automatic);
  static SparseMatrix from_csr(Context& context, Shape shape, std::span<const Index> offsets,
                               std::span<const Index> columns, std::span<const T> values,
                               SparseFormat format = SparseFormat::automatic);
  /// The elements that are not zero, column by column.
  static SparseMatrix from_dense(Context& context, MatrixView<const T> dense,
                                 SparseFormat format = SparseFormat::automatic);
  /// The values count as given tile by tile, each in the order of its memory, padding included.
  static SparseMatrix from_tiles(Context& context, Shape shape, std::span<const EllTile<T>> tiles,
                                 SparseFormat format = SparseFormat::automatic);
  /// Any file that `read_matrix` takes, with its errors. A sparse file never becomes dense.
  static SparseMatrix from_file(Context& context, const std::filesystem::path& path,
                                SparseFormat format = SparseFormat::automatic,
                                const ReadOptions& options = {});

  SparseMatrix(const SparseMatrix&) = delete;
  SparseMatrix& operator=(const SparseMatrix&) = delete;
  SparseMatrix(SparseMatrix&&) noexcept = default;
  SparseMatrix& operator=(SparseMatrix&&) noexcept = default;
  ~SparseMatrix() = default;

  [[nodiscard]] SparseInfo info() const;
  [[nodiscard]] Location location() const;
  /// Replaces the values, in the order in which they were first given, after the work queued so
  /// far. Views and recordings see the new ones.
  void set_values(std::span<const T> values);
  /// The same from a vector, which may be resident. It cannot be recorded.
  void set_values(Context& context, MatrixView<const T> values);
  /// These wait. The second gives the same entries, in the form that `write_matrix` takes.
  [[nodiscard]] CsrArrays<T> to_csr() const;
  [[nodiscard]] CooArrays<T> to_coo() const;

 private:
  explicit SparseMatrix(const std::shared_ptr<detail::Sparse>& matrix);
};

/// How far an iterative solver has come. For several columns, the worst of each.
struct Convergence {
  Index iterations = 0;
  /// |b - A x| / |b|, in the 2-norm.
  double residual = 0;
};

struct IterativeOptions {
  /// The `Convergence::residual` to reach.
  double tolerance = 1e-10;
  /// For each column. By default ten times the rows, and at least 1000.
  std::optional<Index> max_iterations;
  /// Preconditions with A's diagonal.
  bool jacobi = false;
  /// GMRES starts afresh after this many iterations.
  Index restart = 30;
  /// Called every few iterations with an estimate for the current column. It may throw to stop.
  std::function<void(const Convergence&)> on_progress;
  /// Whether to accept an X so large that rounding hides its residual.
  NearSingular near_singular = NearSingular::fail;
  /// Preconditions with A's diagonal blocks of these sides. A plain number cuts equal ones, but for
  /// a shorter last one.
  std::optional<Sizes> jacobi_blocks;
};

/// An iterative solver broke down or did not converge; `status()` tells which.
class PLINALG_API ConvergenceError : public NumericalError {
 public:
  ConvergenceError(const std::string& message, Failure failure, Convergence reached)
      : NumericalError(message, {failure}), reached_(reached) {}

  [[nodiscard]] Convergence reached() const { return reached_; }

 private:
  Convergence reached_;
};

namespace detail {

template <class X, class T>
concept SingleOf = Holding<X, T> && !Batched<X>;

PLINALG_API void spmm(Context& context, const Operand& alpha, const SparseOperand& a,
                      const Operand& x, const Operand& beta, const Operand& y);
PLINALG_API Array matmul(Context& context, const SparseOperand& a, const Operand& x);
PLINALG_API void scatter_add(Context& context, const Operand& items, const Operand& rows,
                             const Operand& cols, const SparseOperand& a);

/// Writes the product of some matrix with the column x to the column y.
using Application = std::function<void(const Operand& x, const Operand& y)>;

/// A sparse matrix, unless it has a function.
struct LinearOperator {
  SparseOperand sparse;
  Application function;
};

template <class A, class T>
concept OperatorOn = std::convertible_to < const A&,
        const SparseView<T>
& > || std::invocable<A&, MatrixView<const T>, MatrixView<T>>;

template <class T, class A>
LinearOperator operator_of(A& a) {
  if constexpr (std::convertible_to<A&, const SparseView<T>&>) {
    return {a.operand()};
  } else {
    return {{}, [&a](const Operand& x, const Operand& y) {
              a(MatrixView<const T>(x), MatrixView<T>(y));
            }};
  }
}

struct System {
  LinearOperator a;
  Operand b, x;
  std::optional<LinearOperator> preconditioner;
};

PLINALG_API Convergence cg(Context& context, const System& system, const IterativeOptions& options);
PLINALG_API Convergence gmres(Context& context, const System& system,
                              const IterativeOptions& options);

}  // namespace detail

/// Y = alpha A X + beta Y, in place, for one column or several. With alpha = 0 neither A nor X
/// counts, and with beta = 0 Y is not read.
template <Element T, detail::SingleOf<T> X, Output Y>
requires detail::SingleOf<Y, T>
void spmm(Context& context, ScalarLike<Y> alpha, const SparseView<T>& a, const X& x,
          ScalarLike<Y> beta, Y&& y) {
  detail::spmm(context, alpha, a.operand(), detail::operand_of(x), beta, detail::operand_of(y));
}

/// A X, which lives where A does.
template <Element T, detail::SingleOf<T> X>
Matrix<T> matmul(Context& context, const SparseView<T>& a, const X& x) {
  return Matrix<T>(detail::matmul(context, a.operand(), detail::operand_of(x)));
}

/// Adds element (i, j) of each item to entry (rows[i], cols[j]) of A, which must have one there, as
/// indexing.hpp describes. It cannot be recorded.
template <Element T, detail::Holding<T> Items, IndexList I, IndexList J>
void scatter_add(Context& context, const Items& items, const I& rows, const J& cols,
                 SparseMatrix<T>& a) {
  detail::scatter_add(context, detail::operand_of(items), detail::operand_of(rows),
                      detail::operand_of(cols), a.operand());
}

// These two solve A X = B column by column, starting from what X holds. They return once the true
// residual meets the tolerance, or throw `ConvergenceError` and leave the last iterate in X.
//
// A is a sparse matrix, or a function of two views that writes A x to y. A preconditioner is
// either too, and stands for about the inverse of A. A function gets columns that lie where a
// sparse A does, or else where X does. It must be linear.

/// Conjugate gradients, for a Hermitian positive definite A and preconditioner.
template <class A, Output X, class T = ElementOf<X>, detail::SingleOf<T> B>
requires detail::SingleOf<X, T> && detail::OperatorOn<A, T> Convergence
cg(Context& context, A&& a, const B& b, X&& x, const IterativeOptions& options = {}) {
  return detail::cg(
      context, {detail::operator_of<T>(a), detail::operand_of(b), detail::operand_of(x)}, options);
}
template <class A, Output X, class T = ElementOf<X>, detail::SingleOf<T> B, detail::OperatorOn<T> M>
requires detail::SingleOf<X, T> && detail::OperatorOn<A, T> Convergence
cg(Context& context, A&& a, const B& b, X&& x, M&& preconditioner,
   const IterativeOptions& options = {}) {
  return detail::cg(context,
                    {detail::operator_of<T>(a), detail::operand_of(b), detail::operand_of(x),
                     detail::operator_of<T>(preconditioner)},
                    options);
}

/// Restarted GMRES, for any square A.
template <class A, Output X, class T = ElementOf<X>, detail::SingleOf<T> B>
requires detail::SingleOf<X, T> && detail::OperatorOn<A, T> Convergence
gmres(Context& context, A&& a, const B& b, X&& x, const IterativeOptions& options = {}) {
  return detail::gmres(
      context, {detail::operator_of<T>(a), detail::operand_of(b), detail::operand_of(x)}, options);
}
template <class A, Output X, class T = ElementOf<X>, detail::SingleOf<T> B, detail::OperatorOn<T> M>
requires detail::SingleOf<X, T> && detail::OperatorOn<A, T> Convergence
gmres(Context& context, A&& a, const B& b, X&& x, M&& preconditioner,
      const IterativeOptions& options = {}) {
  return detail::gmres(context,
                       {detail::operator_of<T>(a), detail::operand_of(b), detail::operand_of(x),
                        detail::operator_of<T>(preconditioner)},
                       options);
}

}  // namespace plinalg
