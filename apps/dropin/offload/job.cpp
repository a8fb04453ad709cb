#include "job.hpp"

#include "arguments.hpp"

namespace plinalg::dropin {
namespace {

namespace ops = backend::ops;

static_assert(Part{} == Part::all);

Operand matrix_of(Stored matrix, DType type, Shape shape) {
  return detail::borrow(matrix.data, type, shape, 1, matrix.ld, Location::host);
}

Operand column_of(void* data, DType type, Index length) {
  return detail::borrow(data, type, {length, 1}, 1, length, Location::host);
}

Operand number_at(const void* address, DType type) {
  return with_element(type, [&]<class T>(Type<T>) {
    return Operand::from_number(std::complex<double>(*static_cast<const T*>(address)), type);
  });
}

Operand applied(char trans, const Operand& matrix) {
  return trans == 'N' ? matrix : trans == 'T' ? matrix.t() : matrix.h();
}

Triangle triangle_of(const Call& call) {
  return call.uplo == 'L' ? Triangle::lower : Triangle::upper;
}
Side side_of(const Call& call) { return call.side == 'L' ? Side::left : Side::right; }

/// A job of which operand `index` is stored in the call's triangle.
Job with_triangle(const auto& operation, std::size_t index, const Call& call) {
  Job job(operation);
  job.read.at(index) = job.written.at(index) = ops::part_of(triangle_of(call));
  return job;
}

/// C = beta C, as a product of nothing, since with alpha = 0 the factors need not exist.
Job scaling(const Operand& beta, const Operand& c) {
  const Operand nothing = matrix_of({}, c.type, {c.rows, 0});
  return Job(
      ops::Gemm{detail::number_like(c, 0), nothing, matrix_of({}, c.type, {0, c.cols}), beta, c});
}

Job product(const Call& call) {
  const DType type = type_of(call);
  const Shapes shapes = shapes_of(call);
  const Operand alpha = number_at(call.alpha, type);
  const Operand beta = number_at(call.beta, type);
  const Operand c = matrix_of(call.c, type, shapes.c);
  if (alpha.is_number(0) || c.empty()) return scaling(beta, c);
  const Operand a = applied(call.transa, matrix_of(call.a, type, shapes.a));
  const Operand b = applied(call.transb, matrix_of(call.b, type, shapes.b));
  if (call.family == Family::gemm) return Job(ops::Gemm{alpha, a, b, beta, c});
  return with_triangle(
      ops::Symm{alpha, a, b, beta, c, side_of(call), triangle_of(call), call.hermitian}, 1, call);
}

Job rank_update(Call call) {
  const DType type = type_of(call);
  const DType beta_type = call.hermitian ? real_of(type) : type;
  const Operand alpha = number_at(call.alpha, call.family == Family::syrk ? beta_type : type);
  const Operand beta = number_at(call.beta, beta_type);
  if (alpha.is_number(0)) call.k = 0;
  // The reference then returns at once, and leaves even a Hermitian diagonal as it is.
  if (call.k == 0 && beta.is_number(1)) call.n = 0;
  const Shapes shapes = shapes_of(call);
  const Operand a = applied(call.transa, matrix_of(call.a, type, shapes.a));
  const Operand c = matrix_of(call.c, type, shapes.c);
  const auto updating = [&](const auto& operation, std::size_t index_of_c) {
    Job job = with_triangle(operation, index_of_c, call);
    job.reads_outputs = !beta.is_number(0);
    return job;
  };
  if (call.family == Family::syrk) {
    return updating(ops::Syrk{alpha, a, beta, c, triangle_of(call), call.hermitian}, 3);
  }
  const Operand b = applied(call.transa, matrix_of(call.b, type, shapes.b));
  return updating(ops::Syr2k{call.hermitian && call.order == 'R' ? alpha.conj() : alpha, a, b, beta,
                             c, triangle_of(call), call.hermitian},
                  4);
}

Job triangular(const Call& call) {
  const DType type = type_of(call);
  const Shapes shapes = shapes_of(call);
  const Operand alpha = number_at(call.alpha, type);
  const Operand b = matrix_of(call.b, type, shapes.b);
  if (alpha.is_number(0) || b.empty()) return scaling(detail::number_like(b, 0), b);
  const ops::Triangular operands{
      alpha,
      applied(call.transa, matrix_of(call.a, type, shapes.a)),
      b,
      side_of(call),
      call.transa == 'N' ? triangle_of(call) : opposite(triangle_of(call)),
      call.diag == 'U' ? Diagonal::unit : Diagonal::stored};
  return call.family == Family::trmm ? with_triangle(ops::Trmm{operands}, 1, call)
                                     : with_triangle(ops::Trsm{operands}, 1, call);
}

Job singular_values(const Call& call, const Operand& a, const Operand& values,
                    const Operand& status) {
  // For an empty A the reference leaves U and VT alone.
  if (call.jobz == 'N' || a.empty()) return Job(ops::Gesvd{a, values, {}, {}, status});
  const Shapes shapes = shapes_of(call);
  const bool u_replaces_a = call.jobz == 'O' && call.m >= call.n;
  const bool vt_replaces_a = call.jobz == 'O' && call.m < call.n;
  return Job(ops::Gesvd{a, values, u_replaces_a ? a : matrix_of(call.b, a.type, shapes.b),
                        vt_replaces_a ? a : matrix_of(call.c, a.type, shapes.c), status});
}

Job factorization(const Call& call, const Operand& status) {
  const DType type = type_of(call);
  const Shapes shapes = shapes_of(call);
  const Operand a = matrix_of(call.a, type, shapes.a);
  const Index length = std::min(call.m, call.n);
  const auto b = [&] { return matrix_of(call.b, type, shapes.b); };
  const auto pivots = [&] { return column_of(call.ipiv, DType::i32, length); };
  const auto values = [&] { return column_of(call.values, real_of(type), length); };
  switch (call.family) {
    case Family::potrf:
      return with_triangle(ops::Potrf{a, status, triangle_of(call)}, 0, call);
    case Family::posv:
      return with_triangle(ops::Posv{a, b(), status, {}, triangle_of(call)}, 0, call);
    case Family::getrf:
      return Job(ops::Getrf{a, pivots(), status});
    case Family::gesv:
      return Job(ops::Gesv{a, pivots(), b(), status});
    case Family::geqrf:
      return Job(ops::Geqrf{a, column_of(call.values, type, length), status});
    case Family::syevd: {
      const Vectors vectors = call.jobz == 'V' ? Vectors::compute : Vectors::none;
      Job job = with_triangle(ops::Syevd{a, values(), status, triangle_of(call), vectors}, 0, call);
      if (vectors == Vectors::compute) job.written[0] = Part::all;
      return job;
    }
    default:
      return singular_values(call, a, values(), status);
  }
}

}  // namespace

Job job_of(const Call& call, std::int32_t& status) {
  switch (call.family) {
    case Family::gemm:
    case Family::symm:
      return product(call);
    case Family::syrk:
    case Family::syr2k:
      return rank_update(call);
    case Family::trmm:
    case Family::trsm:
      return triangular(call);
    default:
      return factorization(call, column_of(&status, DType::i32, 1));
  }
}

}  // namespace plinalg::dropin
