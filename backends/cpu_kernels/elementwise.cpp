#include "elementwise.hpp"

namespace plinalg::simd {
namespace {

template <class Visit>
void with_storable(DType type, Visit visit) {
  if (type == DType::i32) return visit(Type<std::int32_t>{});
  if (type == DType::i64) return visit(Type<std::int64_t>{});
  with_element(type, visit);
}

/// An input as the operations define it: a number stands for every element, a side of 1 is
/// repeated, and conjugation is applied.
template <class T>
class Source {
 public:
  explicit Source(const Operand& operand)
      : table_(operand.as_table<const T>(0)),
        number_(operand.is_number() ? Scalars<T>(operand)[0] : T()) {}

  auto operator[](Index i) const {
    Item<const T> item = table_.base != nullptr ? table_[i] : Item<const T>{&number_, 1, 1, 0, 0};
    if (item.rows == 1) item.row_stride = 0;
    if (item.cols == 1) item.col_stride = 0;
    return [item, conjugated = table_.conjugated](Index row, Index col) {
      return as_viewed(item(row, col), conjugated);
    };
  }

 private:
  BatchTable<const T> table_;
  T number_;
};

/// Sets `part` of each item to `formula_of(item)(row, col)`.
template <class T, class FormulaOf>
void assign(const Operand& output, Index first, Index end, FormulaOf formula_of,
            ops::Part part = ops::Part::all) {
  const BatchTable<T> table = output.as_table<T>(0);
  for (Index i = first; i < end; ++i) {
    const Item<T> item = table[i];
    const auto formula = formula_of(i);
    for (Index col = 0; col < item.cols; ++col) {
      const Index last = part == ops::Part::upper ? std::min(col + 1, item.rows) : item.rows;
      for (Index row = part == ops::Part::lower ? col : 0; row < last; ++row)
        item(row, col) = formula(row, col);
    }
  }
}

template <class T, class B>
void multiply(const ops::Multiply& op, Index first, Index end) {
  const Scalars<T> alphas(op.alpha);
  const Source<T> a(op.a);
  const Source<B> b(op.b);
  assign<T>(op.c, first, end, [&](Index i) {
    return [x = a[i], y = b[i], alpha = alphas[i], divides = op.divide](Index row, Index col) {
      const T value = divides ? x(row, col) / y(row, col) : x(row, col) * y(row, col);
      return alpha == T(1) ? value : alpha * value;
    };
  });
}

}  // namespace

void run_items(const ops::Copy& op, Index first, Index end) {
  with_storable(op.a.type, [&]<class From>(Type<From>) {
    with_storable(op.b.type, [&]<class To>(Type<To>) {
      if constexpr (std::integral<From> == std::integral<To> &&
                    (ComplexElement<To> || !ComplexElement<From>)) {
        const Source<From> a(op.a);
        const auto converted = [&](Index i) {
          return [x = a[i]](Index row, Index col) { return static_cast<To>(x(row, col)); };
        };
        assign<To>(op.b, first, end, converted, op.part);
      }
    });
  });
}

void run_items(const ops::Fill& op, Index first, Index end) {
  with_storable(op.a.type, [&]<class T>(Type<T>) {
    const Scalars<T> values(op.value);
    const Scalars<T> diagonals(op.diagonal);
    assign<T>(op.a, first, end, [&](Index i) {
      return [value = values[i], diagonal = diagonals[i]](Index row, Index col) {
        return row == col ? diagonal : value;
      };
    });
  });
}

void run_items(const ops::Add& op, Index first, Index end) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    const Scalars<T> alphas(op.alpha);
    const Scalars<T> betas(op.beta);
    const Source<T> a(op.a);
    const Source<T> b(op.b);
    const auto term = [](T factor, const auto& x, Index row, Index col) {
      return factor == T(0) ? T(0) : factor == T(1) ? x(row, col) : factor * x(row, col);
    };
    assign<T>(op.c, first, end, [&](Index i) {
      return [&term, x = a[i], y = b[i], alpha = alphas[i], beta = betas[i]](Index row, Index col) {
        return term(alpha, x, row, col) + term(beta, y, row, col);
      };
    });
  });
}

void run_items(const ops::Multiply& op, Index first, Index end) {
  with_element(op.c.type, [&]<class T>(Type<T>) {
    is_complex(op.b.type) ? multiply<T, T>(op, first, end) : multiply<T, Real<T>>(op, first, end);
  });
}

void run_items(const ops::Poison& op, Index first, Index end) {
  const Scalars<std::int32_t> codes(op.status);
  with_element(op.a.type, [&]<class T>(Type<T>) {
    for (Index i = first; i < end; ++i) {
      if (codes[i] == status::ok) continue;
      assign<T>(op.a, i, i + 1,
                [](Index) { return [](Index, Index) { return not_a_number<T>(); }; });
    }
  });
}

void run_items(const ops::CheckFinite& op, Index first, Index end) {
  const Scalars<std::int32_t> codes(op.status);
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const auto table = op.a.as_table<const T>(0);
    for (Index i = first; i < end; ++i) {
      if (op.merge && codes[i] != status::ok) continue;
      const Item<const T> a = table[i];
      bool finite = true;
      for (Index col = 0; col < a.cols; ++col) {
        for (Index row = 0; row < a.rows; ++row)
          finite &= std::isfinite(std::real(a(row, col))) && std::isfinite(std::imag(a(row, col)));
      }
      codes.store(i, finite ? status::ok : status::not_finite);
    }
  });
}

void run_items(const ops::CheckHermitian& op, Index first, Index end) {
  const Scalars<std::int32_t> codes(op.status);
  with_element(op.a.type, [&]<class T>(Type<T>) {
    const auto table = op.a.as_table<const T>(0);
    for (Index i = first; i < end; ++i) {
      const std::int32_t code = symmetry_code(table[i], op.definite);
      if (code != status::ok) codes.store(i, code);
    }
  });
}

void run_items(const ops::UpperFactor& op, Index first, Index end) {
  const Scalars<std::int32_t> codes(op.status);
  with_element(op.upper.type, [&]<class T>(Type<T>) {
    const Source<T> factor(op.factor);
    assign<T>(op.upper, first, end, [&](Index i) {
      return [x = factor[i], failed = codes[i] != status::ok](Index row, Index col) {
        return failed ? not_a_number<T>() : row <= col ? x(row, col) : T(0);
      };
    });
  });
}

void run_items(const ops::JudgeCholesky& op, Index first, Index end) {
  const Scalars<std::int32_t> codes(op.status);
  const Scalars<std::int32_t> verdicts(op.verdict);
  with_element(op.factor.type, [&]<class T>(Type<T>) {
    const ItemLayouts layouts = op.factor.as_table<const T>(0).layouts;
    const Scalars<Real<T>> determinants(op.determinant);
    for (Index i = first; i < end; ++i) {
      const auto n = static_cast<double>(layouts.rows[i]);
      // The 1-norms of the scaled matrix and its inverse are at most n, and the root of n over the
      // least eigenvalue. Beyond e, the 16 allows for the rounding errors in the factor.
      const bool is_plain =
          determinants[i] >= 16 * n * std::sqrt(n) * std::numeric_limits<Real<T>>::epsilon();
      verdicts.store(i, codes[i] != status::ok || is_plain ? codes[i] : status::undecided);
    }
  });
}

}  // namespace plinalg::simd
