// OpenBLAS may read its factors when alpha is zero, and skips the scaling for some empty shapes,
// so those calls never reach it.
#include "division.hpp"
#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

/// How BLAS is to read a matrix.
template <class T>
struct Stored {
  Stored(const Operand& operand, bool plain)
      : elements(data<const T>(operand)),
        op(plain                ? CblasNoTrans
           : operand.conjugated ? CblasConjTrans
                                : CblasTrans),
        matrix(plain ? operand : operand.t()),
        ld(matrix.ld()) {}
  explicit Stored(const Operand& operand) : Stored(operand, operand.is_plain()) {}

  const T* elements;
  CBLAS_TRANSPOSE op;
  Operand matrix;
  blasint ld;
};

CBLAS_UPLO cblas(Triangle triangle) {
  return triangle == Triangle::lower ? CblasLower : CblasUpper;
}
CBLAS_SIDE cblas(Side side) { return side == Side::left ? CblasLeft : CblasRight; }
CBLAS_DIAG cblas(Diagonal diagonal) {
  return diagonal == Diagonal::unit ? CblasUnit : CblasNonUnit;
}
blasint increment(const Operand& column) { return column.rows > 1 ? column.row_stride : 1; }

template <class T, class Scalar>
void scale(Scalar beta, const Operand& operand, ops::Part part = ops::Part::all) {
  if (beta == Scalar(1)) return;
  const Item<T> c = operand.as<T>();
  for_each_element(operand, part, [&](Index row, Index col) {
    c(row, col) = beta == Scalar(0) ? T(0) : beta * c(row, col);
  });
}

template <class T>
void gemv(T alpha, const Operand& matrix, const Operand& vector, T beta, const Operand& y) {
  const Operand x = padded(vector, Scratch::values);
  const Stored<T> a(matrix);
  const T one = 1;
  scale<T>(beta, y);
  PLINALG_BLAS(T, gemv)
  (CblasColMajor, a.op, a.matrix.rows, a.matrix.cols, blas_scalar(alpha), a.elements, a.ld,
   data<T>(x), increment(x), blas_scalar(one), data<T>(y), increment(y));
}

template <class T>
void gemm(const ops::Gemm& op) {
  const T alpha = scalar<T>(op.alpha);
  const T beta = scalar<T>(op.beta);
  if (alpha == T(0) || op.a.empty() || op.b.empty()) return scale<T>(beta, op.c);
  if (op.c.cols == 1 && !op.b.conjugated) return gemv(alpha, op.a, op.b, beta, op.c);
  if (op.c.rows == 1 && !op.a.conjugated && !op.b.conjugated) {
    return gemv(alpha, op.b.t(), op.a.t(), beta, op.c.t());
  }
  const Stored<T> a(op.a);
  const Stored<T> b(op.b);
  PLINALG_BLAS(T, gemm)
  (CblasColMajor, a.op, b.op, op.c.rows, op.c.cols, op.a.cols, blas_scalar(alpha), a.elements, a.ld,
   b.elements, b.ld, blas_scalar(beta), data<T>(op.c), op.c.ld());
}

template <class T>
void symm(const ops::Symm& op) {
  const T alpha = scalar<T>(op.alpha);
  const T beta = scalar<T>(op.beta);
  if (alpha == T(0) || op.c.empty()) return scale<T>(beta, op.c);
  if (op.side == Side::left && op.c.cols == 1 && (RealElement<T> || op.hermitian)) {
    const T one = 1;
    scale<T>(beta, op.c);
    const Operand x = padded(op.b, Scratch::left);
    const Operand y = padded(op.c, Scratch::right);
    pick<T>(cblas_ssymv, cblas_dsymv, cblas_chemv, cblas_zhemv)(
        CblasColMajor, cblas(op.triangle), op.a.rows, blas_scalar(alpha), data<T>(op.a), op.a.ld(),
        data<T>(x), 1, blas_scalar(one), data<T>(y), 1);
    return unpad(y, op.c);
  }
  const auto routine = op.hermitian ? pick<T>(cblas_ssymm, cblas_dsymm, cblas_chemm, cblas_zhemm)
                                    : PLINALG_BLAS(T, symm);
  routine(CblasColMajor, cblas(op.side), cblas(op.triangle), op.c.rows, op.c.cols,
          blas_scalar(alpha), data<T>(op.a), op.a.ld(), data<T>(op.b), op.b.ld(), blas_scalar(beta),
          data<T>(op.c), op.c.ld());
}

/// Calls `product(beta)` for a rank update, or just scales C if there is nothing to add.
template <class T, class Scalar, class Op, class Product>
void update(const Op& op, bool adds, Product product) {
  if (op.hermitian) {
    const Item<T> c = op.c.template as<T>();
    for (Index i = 0; i < c.rows; ++i) c(i, i) = std::real(c(i, i));
  }
  const auto beta = scalar<Scalar>(op.beta);
  if (adds && !op.a.empty()) return product(beta);
  scale<T>(beta, op.c, ops::part_of(op.triangle));
}

template <class T, class Scalar>
void syrk(const ops::Syrk& op, auto routine) {
  const auto alpha = scalar<Scalar>(op.alpha);
  const Stored<T> a(op.a);
  update<T, Scalar>(op, alpha != Scalar(0), [&](Scalar beta) {
    routine(CblasColMajor, cblas(op.triangle), a.op, op.a.rows, op.a.cols, blas_scalar(alpha),
            a.elements, a.ld, blas_scalar(beta), data<T>(op.c), op.c.ld());
  });
}

template <class T, class Scalar>
void syr2k(const ops::Syr2k& op, auto routine) {
  const T alpha = scalar<T>(op.alpha);
  const bool plain = op.a.is_plain() && op.b.is_plain();
  const Stored<T> a(op.a, plain);
  const Stored<T> b(op.b, plain);
  update<T, Scalar>(op, alpha != T(0), [&](Scalar beta) {
    routine(CblasColMajor, cblas(op.triangle), a.op, op.a.rows, op.a.cols, blas_scalar(alpha),
            a.elements, a.ld, b.elements, b.ld, blas_scalar(beta), data<T>(op.c), op.c.ld());
  });
}

template <class T>
void triangular(const ops::Triangular& op, auto for_vector, auto for_matrix) {
  const T alpha = scalar<T>(op.alpha);
  if (alpha == T(0) || op.b.empty()) return scale<T>(alpha, op.b);
  const Stored<T> a(op.a);
  const CBLAS_UPLO triangle = cblas(a.op == CblasNoTrans ? op.triangle : opposite(op.triangle));
  if (op.side == Side::left && op.b.cols == 1) {
    const Operand x = padded(op.b, Scratch::values);
    scale<T>(alpha, x);
    for_vector(CblasColMajor, triangle, a.op, cblas(op.diagonal), op.a.rows, a.elements, a.ld,
               data<T>(x), 1);
    return unpad(x, op.b);
  }
  for_matrix(CblasColMajor, cblas(op.side), triangle, a.op, cblas(op.diagonal), op.b.rows,
             op.b.cols, blas_scalar(alpha), a.elements, a.ld, data<T>(op.b), op.b.ld());
}

/// Halves A until each part either suits OpenBLAS or is one element, by which B is divided.
template <class T>
void trsm(const ops::Triangular& op) {
  const T alpha = scalar<T>(op.alpha);
  const Index n = op.a.rows;
  const Item<const T> a = op.a.as<const T>();
  bool safe = true;
  if (op.diagonal == Diagonal::stored && alpha != T(0) && !op.b.empty()) {
    for (Index i = 0; i < n; ++i) safe &= has_safe_reciprocal(a(i, i));
  }
  if (safe) return triangular<T>(op, PLINALG_BLAS(T, trsv), PLINALG_BLAS(T, trsm));
  scale<T>(alpha, op.b);
  if (n == 1) {
    const T pivot = scalar<T>(op.a);
    return for_each_element(op.b, ops::Part::all, [&, b = op.b.as<T>()](Index row, Index col) {
      b(row, col) = quotient(b(row, col), pivot);
    });
  }
  struct Range {
    Index first, size;
  };
  const bool left = op.side == Side::left;
  Range early{0, n / 2};
  Range late{n / 2, n - n / 2};
  if (left != (op.triangle == Triangle::lower)) std::swap(early, late);
  const auto a_block = [&](Range rows, Range cols) {
    return op.a.block(rows.first, cols.first, rows.size, cols.size);
  };
  const auto b_block = [&](Range part) {
    return left ? op.b.block(part.first, 0, part.size, op.b.cols)
                : op.b.block(0, part.first, op.b.rows, part.size);
  };
  const Operand one = Operand::from_number(1, op.b.type);
  const auto solve = [&](Range part) {
    trsm<T>({one, a_block(part, part), b_block(part), op.side, op.triangle, op.diagonal});
  };
  solve(early);
  gemm<T>({Operand::from_number(-1, op.b.type), left ? a_block(late, early) : b_block(early),
           left ? b_block(early) : a_block(early, late), one, b_block(late)});
  solve(late);
}

}  // namespace

template <>
void run(const ops::Gemm& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) { gemm<T>(op); });
}

template <>
void run(const ops::Symm& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) { symm<T>(op); });
}

template <>
void run(const ops::Syrk& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    if (!op.hermitian) return syrk<T, T>(op, PLINALG_BLAS(T, syrk));
    syrk<T, Real<T>>(op, pick<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk));
  });
}

template <>
void run(const ops::Syr2k& op) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    if (!op.hermitian) return syr2k<T, T>(op, PLINALG_BLAS(T, syr2k));
    syr2k<T, Real<T>>(op, pick<T>(cblas_ssyr2k, cblas_dsyr2k, cblas_cher2k, cblas_zher2k));
  });
}

template <>
void run(const ops::Trmm& op) {
  with_element(op.b.type, [&]<class T>(Type<T>) {
    triangular<T>(op, PLINALG_BLAS(T, trmv), PLINALG_BLAS(T, trmm));
  });
}

template <>
void run(const ops::Trsm& op) {
  with_element(op.b.type, [&]<class T>(Type<T>) { trsm<T>(op); });
}

}  // namespace plinalg::cpu
