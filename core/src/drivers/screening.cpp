#include "drivers/screening.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "calls/staging.hpp"
#include "drivers/scaling.hpp"
#include "layers/allow_non_finite.hpp"

namespace plinalg::detail {
namespace {

/// A fresh array, and the size that none of its elements may exceed.
struct Limit {
  Operand array;
  double most = 0;
};

/// A column of entries in (-1, 1) for each probe, the same for every item as far as it goes.
Array make_probes(const Driver& work, const Operand& a) {
  const Index side = a.largest().rows;
  const Array longest = work.context().engine().arrays().make(
      {work.name(), Location::host, a.type, Lifetime::temporary}, Shape{side, probe_count});
  with_element(a.type, [&]<class T>(Type<T>) {
    std::minstd_rand random(std::minstd_rand::multiplier);
    for (Index i = 0; i < side * probe_count; ++i) {
      const double share = static_cast<double>(random()) / std::minstd_rand::modulus;
      longest.operand.as<T>()(i / probe_count, i % probe_count) =
          static_cast<Real<T>>(2 * share - 1);
    }
  });
  const Array placed = work.placed(longest);
  return work.copy_of(work.part(placed, parts::first_rows, a));
}

bool is_within(std::complex<double> size, const Limit& limit) { return size.real() <= limit.most; }

/// The limits that some item breaks, or in whose array there is a NaN.
std::vector<Limit> broken(const Driver& work, std::span<const Limit> limits) {
  const Operand& first = limits.front().array;
  const Array sizes = work.scalars(real_of(first.type), {}, std::ssize(limits));
  for (Index i = 0; i < std::ssize(limits); ++i) {
    const Operand& array = limits[i].array;
    work.run(ops::Nrm{array.table != nullptr ? flat(array) : array, sizes.operand.block(0, i, 1, 1),
                      ops::NormKind::max});
  }
  const Numbers found = work.read(sizes);
  std::vector<Limit> result;
  for (std::size_t i = 0; i < limits.size(); ++i) {
    if (!is_within(found[i], limits[i])) result.push_back(limits[i]);
  }
  return result;
}

Items items_beyond(const Driver& work, std::span<const Limit> limits, Index count) {
  Items items;
  for (const Limit& limit : limits) {
    const Array sizes = work.norms(limit.array, ops::NormKind::max);
    const auto collect = [&]<class R>(Type<R>) {
      std::vector<R> found(count);
      transfer(work.context().engine(), work.name(), sizes,
               col_major(found.data(), count, 1).operand());
      for (Index i = 0; i < count; ++i) {
        if (!is_within(found[i], limit)) items.push_back(i);
      }
    };
    is_single(limit.array.type) ? collect(Type<float>{}) : collect(Type<double>{});
  }
  std::ranges::sort(items);
  items.erase(std::ranges::unique(items).begin(), items.end());
  return items;
}

/// 1 over each of the scales.
Array reciprocals_of(const Driver& work, const Operand& scales) {
  Array reciprocals = work.make(scales.type, same_shape, scales);
  work.run(ops::Fill{number_like(scales, 1), number_like(scales, 1), reciprocals});
  divide_rows(work, reciprocals, scales);
  return reciprocals;
}

/// Rows between this and its reciprocal are far from overflow and underflow.
double moderate_size(DType type) { return is_single(type) ? 0x1p32 : 0x1p256; }

/// Each item's `size` over each of its row scales.
Array over_each_row(const Driver& work, const Operand& size, const Operand& reciprocals) {
  Array ratios = work.make(reciprocals.type, same_shape, reciprocals);
  work.run(ops::Add{size, reciprocals, number_like(size, 0), reciprocals, ratios});
  return ratios;
}

/// The reciprocal of the least singular value at which a matrix with elements near 1 may have no
/// digit left.
double singular_stretch(const Operand& a) {
  return 1 / (2 * static_cast<double>(std::max<Index>(a.largest().rows, 1)) * epsilon_of(a.type));
}

/// For a probe that has been solved for with A's adjoint, and then with A.
double most_stretch_twice(const Operand& a) {
  return (is_single(a.type) ? 1e-4 : 1e-8) * std::pow(singular_stretch(a), 2);
}

}  // namespace

Items solve_if_plain(const Driver& work, const Operand& a, const Operand& x,
                     NearSingular near_singular, Status& status) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const bool is_placed = a.location == work.location();
  const Array factor = is_placed ? work.make(a.type, same_shape, a) : work.copy_of(a);
  const Operand& source = is_placed ? a : factor.operand;
  const Array scales = column_scales(work, source.t());
  work.run(ops::Multiply{number_like(a, 1), source, scales, factor, true});
  divide_rows(work, x, scales);

  const bool is_shared = a.table == nullptr && x.table != nullptr;
  const Array pivots = work.make(DType::i32, shapes::diagonal, factor);
  Status shared;
  const Operand codes = (is_shared ? shared : status).prepare(work.context(), factor);
  if (is_shared) {
    work.run(ops::Getrf{factor, pivots, codes});
    work.run(ops::Getrs{factor, pivots, x, codes});
    work.inherit_status(status, x, codes, Failure::singular);
  } else {
    work.run(ops::Gesv{factor, pivots, x, codes});
  }

  // A failed item's probes are NaN. Two solves stretch them twice, which parts the singular
  // matrices from the others even in single precision.
  const Array probes = make_probes(work, factor);
  for (const Apply apply : {Apply::adjoint, Apply::plain}) {
    work.run(ops::Getrs{factor, pivots, probes, codes, apply});
  }
  constexpr double finite = std::numeric_limits<double>::max();
  const double most_stretch = near_singular == NearSingular::allow ? finite : most_stretch_twice(a);
  const std::vector<Limit> limits = broken(
      work,
      std::array<Limit, 3>{
          {{factor, ops::most_growth(a.largest().rows)}, {probes, most_stretch}, {x, finite}}});
  if (limits.empty()) return {};
  if (a.table != nullptr) return items_beyond(work, limits, count_of(x));
  Items all(count_of(x));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void factor_and_screen(const Driver& work, const ops::ScreenedGetrf& op) {
  if (work.fuses(ops::ScreenedGetrf{op.a})) return work.run(op);
  const DType type = op.a.type;
  const auto given_or_new = [&](const Operand& given, DType its_type) {
    return given.present() ? Array{.operand = given} : work.scalars(its_type, op.a);
  };
  const Array codes = given_or_new(op.status, DType::i32);
  const Array norms = given_or_new(op.norm, real_of(type));
  const Array scales = work.make(real_of(type), shapes::diagonal, op.a);
  const Array probes = work.make(type, shapes::solution, op.a, {.rows = 1, .cols = probe_count});
  work.run(ops::ScreenRows{op.a, op.factor, scales, op.screen, norms, probes});
  work.run(ops::Gesv{op.factor, op.pivots, probes, codes});
  if (is_single(type)) work.run(ops::Getrs{op.factor, op.pivots, probes, codes, Apply::adjoint});
  work.run(ops::ScreenLu{op.factor, scales, probes, op.screen});
}

void fail_unstable_lu(const Driver& work, const Operand& a, const Operand& factor,
                      const Operand& pivots, const Operand& status) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array scales = column_scales(work, a.t());
  const Array residuals = make_probes(work, factor);
  multiply_rows(work, residuals, scales);
  const Array x = work.copy_of(residuals);
  work.run(ops::Getrs{factor, pivots, x, status});
  work.run(ops::Gemm{number_like(a, -1), a, x, number_like(a, 1), residuals});
  divide_rows(work, residuals, scales);
  divide_rows(work, residuals.operand.t(), column_scales(work, x));
  const double most = ops::SettleLu::most_residual(a.largest().rows, epsilon_of(a.type));
  work.run(ops::CheckRange{residuals, Operand::from_number(most, DType::f64), status,
                           backend::status::unstable});
}

Items doubtful_lu(const Driver& work, const Operand& factor, const Operand& pivots,
                  const Operand& status, const Operand& row_scales) {
  const AllowNonFinite doubtful_items_are_redone(work.context());
  const Array reciprocals = reciprocals_of(work, row_scales);
  const Array largest =
      work.norms(work.triangle_of(factor, ops::Part::upper, same_shape), ops::NormKind::max);
  const Array growth = over_each_row(work, largest, reciprocals);
  const Array probes = make_probes(work, factor);
  work.run(ops::Getrs{factor, pivots, probes, status, Apply::adjoint});
  for (int turn = 0; turn < 2; ++turn) multiply_rows(work, probes, row_scales);
  work.run(ops::Getrs{factor, pivots, probes, status, Apply::plain});
  const double moderate = moderate_size(factor.type);
  const std::array<Limit, 4> limits{{{growth, ops::most_growth(factor.largest().rows)},
                                     {probes, most_stretch_twice(factor)},
                                     {row_scales, moderate},
                                     {reciprocals, moderate}}};
  return items_beyond(work, broken(work, limits), count_of(factor));
}

Items graded_items(const Driver& work, const Operand& row_scales) {
  const AllowNonFinite ratios_may_overflow(work.context());
  const Array reciprocals = reciprocals_of(work, row_scales);
  const Array ratios = over_each_row(work, work.norms(row_scales, ops::NormKind::max), reciprocals);
  const double moderate = moderate_size(row_scales.type);
  // The least side that has two rows to compare has the strictest limit.
  const Index side = std::max<Index>(2, row_scales.height().least);
  const std::array<Limit, 3> limits{
      {{ratios, ops::most_growth(side)}, {row_scales, moderate}, {reciprocals, moderate}}};
  return items_beyond(work, broken(work, limits), count_of(row_scales));
}

bool is_plainly_of_full_rank(const Driver& work, const Operand& factor, const Operand& scales,
                             Shape shape) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array r = work.part(factor, parts::top, factor);
  const Array probes = make_probes(work, r);
  const Operand one = number_like(r, 1);
  work.run(ops::Trsm{{one, r.operand.h(), probes, Side::left, Triangle::lower}});
  work.run(ops::Trsm{{one, r, probes, Side::left, Triangle::upper}});
  const Array reciprocals = reciprocals_of(work, scales);

  // No element of the scaled A reaches 3 in size, which bounds its largest singular value.
  const double least = ops::rank_cutoff(shape.rows, shape.cols, epsilon_of(factor.type)) * 3 *
                       std::sqrt(ops::volume(shape.rows, shape.cols));
  const double unlucky_share = is_single(factor.type) ? 1e-4 : 1e-8;
  return broken(work,
                std::array<Limit, 2>{{{probes, std::min(unlucky_share / (least * least), 1e300)},
                                      {reciprocals, 1 / std::sqrt(epsilon_of(factor.type))}}})
      .empty();
}

// With the diagonal on one side alone, a badly scaled matrix can only look worse than it is.
bool is_plainly_definite(const Driver& work, const Operand& factor, const Operand& diagonal,
                         const Operand& status) {
  const AllowNonFinite failed_items_hold_anything(work.context());
  const Array probes = make_probes(work, factor);
  multiply_rows(work, probes, diagonal);
  work.run(ops::Potrs{factor, probes, status});
  const double unlucky_share = is_single(factor.type) ? 1e-3 : 1e-5;
  return broken(work, std::array{Limit{probes, unlucky_share * singular_stretch(factor)}}).empty();
}

}  // namespace plinalg::detail
