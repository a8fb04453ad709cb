#include "arguments.hpp"

#include <algorithm>
#include <string_view>

namespace plinalg::dropin {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Any letter but the two is left for `is_valid` to find.
void exchange(char& letter, char first, char second) {
  if (letter == first || letter == second) letter = letter == first ? second : first;
}

bool is_rank_update(const Call& call) {
  return call.family == Family::syrk || call.family == Family::syr2k;
}

bool letters_are_valid(const Call& call) {
  const char* transposes = "NTC";
  if (is_rank_update(call) && is_complex(type_of(call))) transposes = call.hermitian ? "NC" : "NT";
  return is_among(call.order, "CR") && is_among(call.side, "LR") && is_among(call.uplo, "LU") &&
         is_among(call.transa, transposes) && is_among(call.transb, "NTC") &&
         is_among(call.diag, "NU") &&
         is_among(call.jobz, call.family == Family::gesdd ? "NOSA" : "NV");
}

// The sizes in gesdd's documentation are upper bounds. These are the ones that it enforces.
Index least_gesdd_work(const Call& call) {
  const Index small = std::min(call.m, call.n);
  const Index large = std::max(call.m, call.n);
  if (small == 0) return 1;
  const Index square = small * small;
  const bool complex = is_complex(type_of(call));
  const Index bidiagonal = complex ? 0 : call.jobz == 'N' ? 7 * small : 3 * square + 4 * small;
  const bool begins_with_qr = large >= (complex ? small * 17 / 9 : small * 11 / 6);
  if (!begins_with_qr) {
    const Index overwriting = call.jobz == 'O' ? square : 0;
    return complex ? 2 * small + large + overwriting
                   : 3 * small + std::max(large, overwriting + bidiagonal);
  }
  if (call.jobz == 'N') return complex ? 3 * small : small + bidiagonal;
  if (call.jobz == 'A') return square + std::max(3 * small + bidiagonal, small + large);
  return (call.jobz == 'O' ? 2 : 1) * square + 3 * small + bidiagonal;
}

bool syevd_work_is_enough(const Call& call) {
  const Index n = call.n;
  const bool complex = is_complex(type_of(call));
  if (call.lwork < 1 || call.liwork < 1 || (complex && call.lrwork < 1)) return false;
  if (n <= 1) return true;
  if (call.jobz == 'N') return complex ? call.lwork > n && call.lrwork >= n : call.lwork > 2 * n;
  return call.liwork >= 3 + 5 * n && call.lwork >= n * n &&
         (complex ? call.lwork >= n * (n + 2) && call.lrwork > n * (2 * n + 5)
                  : call.lwork > n * (2 * n + 6));
}

bool work_is_enough(const Call& call) {
  if (call.family == Family::geqrf) return call.lwork >= (call.m > 0 ? std::max(1, call.n) : 1);
  if (call.family == Family::syevd) return syevd_work_is_enough(call);
  if (call.family != Family::gesdd) return true;
  // No int can hold the workspace of a larger side, whose square could overflow here.
  constexpr int most_vectors = 1 << 16;
  return (call.jobz == 'N' || std::min(call.m, call.n) < most_vectors) &&
         call.lwork >= least_gesdd_work(call);
}

Shapes gesdd_shapes(const Call& call) {
  const Index m = call.m;
  const Index n = call.n;
  const Index small = std::min(m, n);
  if (call.jobz == 'S') return {{m, n}, {m, small}, {small, n}};
  const bool has_u = call.jobz == 'A' || (call.jobz == 'O' && m < n);
  const bool has_vt = call.jobz == 'A' || (call.jobz == 'O' && m >= n);
  return {{m, n}, has_u ? Shape{m, m} : Shape{}, has_vt ? Shape{n, n} : Shape{}};
}

}  // namespace

Call by_columns(Call call) {
  for (char* letter :
       {&call.jobz, &call.side, &call.uplo, &call.transa, &call.transb, &call.diag}) {
    if (*letter >= 'a' && *letter <= 'z') *letter += 'A' - 'a';  // whatever the locale
  }
  if (call.order != 'R') return call;
  exchange(call.uplo, 'L', 'U');
  if (is_rank_update(call)) {
    if (!is_complex(type_of(call)) && call.transa == 'C') call.transa = 'T';
    exchange(call.transa, 'N', call.hermitian ? 'C' : 'T');
    return call;
  }
  std::swap(call.m, call.n);
  exchange(call.side, 'L', 'R');
  if (call.family == Family::gemm) {
    std::swap(call.a, call.b);
    std::swap(call.transa, call.transb);
  }
  return call;
}

Shapes shapes_of(const Call& call) {
  const Index m = call.m;
  const Index n = call.n;
  const Index k = call.k;
  const auto stored = [](char trans, Index rows, Index cols) {
    return trans == 'N' ? Shape{rows, cols} : Shape{cols, rows};
  };
  const Shape square = call.side == 'L' ? Shape{m, m} : Shape{n, n};
  switch (call.family) {
    case Family::gemm:
      return {stored(call.transa, m, k), stored(call.transb, k, n), {m, n}};
    case Family::symm:
      return {square, {m, n}, {m, n}};
    case Family::syrk:
      return {stored(call.transa, n, k), {}, {n, n}};
    case Family::syr2k:
      return {stored(call.transa, n, k), stored(call.transa, n, k), {n, n}};
    case Family::trmm:
    case Family::trsm:
      return {square, {m, n}};
    case Family::posv:
    case Family::gesv:
      return {{n, n}, {n, k}};
    case Family::gesdd:
      return gesdd_shapes(call);
    default:
      return {{m, n}};
  }
}

bool is_query(const Call& call) {
  return call.lwork == -1 || call.lrwork == -1 || call.liwork == -1;
}

bool is_valid(const Call& call) {
  if (!letters_are_valid(call) || std::min({call.m, call.n, call.k}) < 0) return false;
  const auto holds = [](Stored matrix, Shape shape) {
    return matrix.ld >= std::max<Index>(1, shape.rows);
  };
  const Shapes shapes = shapes_of(call);
  return holds(call.a, shapes.a) && holds(call.b, shapes.b) && holds(call.c, shapes.c) &&
         (is_query(call) || work_is_enough(call));
}

}  // namespace plinalg::dropin
