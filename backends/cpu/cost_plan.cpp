// The limits and counts are those of OpenBLAS 0.3.26, as its times show them on 16 Xeon cores.
#include "cost_plan.hpp"

#include "fitted_costs.hpp"

namespace plinalg::cpu {
namespace {

namespace ops = backend::ops;
using detail::Fit;
using detail::Terms;
using ops::Family;

/// LAPACK works on panels of this many columns.
constexpr double panel = 32;

/// How OpenBLAS shares one item.
struct Split {
  double parts = 1;
  /// Its threads meet for each column that is factored, or each block of right-hand sides.
  bool factors = false;
  bool substitutes = false;
};

constexpr double all = std::numeric_limits<double>::infinity();

Split when(bool shared, double parts) { return {shared ? parts : 1}; }
double elements_of(const Work& item) { return ops::volume(item.lead.rows, item.lead.cols); }
double result_elements(const Work& item) {
  return static_cast<double>(item.lead.rows) * item.width;
}

/// A product's threads take strips of its result.
double strips(const Work& item) {
  return std::max(static_cast<double>(item.lead.rows), item.width) /
         (item.type == DType::f32 ? 8 : 4);
}

/// Whether a matrix of so many elements is shared in a product with a vector.
bool shares_vectors(double elements, DType type) {
  return elements >= (is_complex(type) ? 4096 : 9216);
}

Split solving(const Work& item, double least_factored) {
  const bool factors = elements_of(item) >= least_factored * (item.type == DType::f32 ? 4 : 1);
  const bool substitutes =
      item.width > 1 && result_elements(item) >= (is_complex(item.type) ? 512 : 1024);
  return {factors ? all : substitutes ? item.width / 4 : 1, factors, substitutes};
}

/// By the family. The products below have limits of their own.
Split split_of(const auto& /*operation*/, const Work& item) {
  const bool complex = is_complex(item.type);
  const double elements = elements_of(item);
  switch (item.cost_family()) {
    case Family::product:
      if (item.lead.rows <= 1 || item.width <= 1)
        return when(shares_vectors(elements, item.type), all);
      return when(elements * item.width > (complex ? 32768 : 262144), strips(item));
    case Family::triangular:
      return solving(item, all);
    case Family::cholesky:
      return solving(item, 4096);
    case Family::lu:
      return solving(item, 10000);
    case Family::qr:
    case Family::spectral:
      if (item.decomposes)
        return {item.has_triangle || elements >= (complex ? 4608 : 8192) ? all : 1, true};
      if (item.side() > panel) return {all, false, true};
      return {shares_vectors(result_elements(item), item.type) ? item.width : 1, true};
    default:
      return {};
  }
}
Split split_of(Type<ops::Symm> /*operation*/, const Work& item) {
  return when(item.width > 1 || item.lead.rows >= 200, strips(item));
}
Split split_of(Type<ops::Syrk> /*operation*/, const Work& item) {
  return when(item.lead.rows >= 100, all);
}
Split split_of(Type<ops::Syr2k> /*operation*/, const Work& item) {
  return when(elements_of(item) >= 1000, strips(item));
}
Split split_of(Type<ops::Trmm> /*operation*/, const Work& item) {
  return item.width <= 1 ? when(shares_vectors(elements_of(item), item.type), all)
                         : solving(item, all);
}

Split split_of(const Work& item) {
  Split split;
  ops::with_operation(ops::Every{}, item.operation,
                      [&](auto operation) { split = split_of(operation, item); });
  return split;
}

/// How often an item borrows one of OpenBLAS's buffers, which one lock guards.
double borrowings(const Work& work) {
  // Products with short vectors use the stack.
  const auto vector_bytes =
      static_cast<double>((work.lead.rows + work.lead.cols) * size_of(work.type));
  const bool long_vectors = vector_bytes * std::sqrt(work.fill) > 1900;
  switch (work.family) {
    case Family::product:
    case Family::triangular:
      return work.width > 1 || work.has_triangle ? 1 : 0;
    case Family::cholesky:
    case Family::lu:
      return (work.decomposes ? 1 : 0) + (work.width > 0 ? 2 : 0);
    case Family::qr:
      return long_vectors || (!work.decomposes && work.side() > panel) ? work.side() : 0;
    case Family::spectral:
      return work.side();
    default:
      return 0;
  }
}

double fitted_seconds(const Work& work) {
  const Fit* fit = find_fit(serial_fits, work);
  if (fit == nullptr) return 1e-7 * work.items + (work.flops + work.bytes) / 1e10;
  const double most_flops_per_second = is_single(work.type) ? 2e11 : 1e11;
  // Substitution reads its factors from memory once they outgrow the cache, as no fitted ones did.
  const bool streams =
      work.cost_family() == Family::triangular && work.side() > detail::most_fitted_side;
  return std::max({fit->seconds(serial_terms(work), work.type), work.flops / most_flops_per_second,
                   streams ? work.inputs * static_cast<double>(size_of(work.type)) / 1e10 : 0});
}

double serial_seconds(const Work& work) {
  if (work.operation != ops::Geev::id) return fitted_seconds(work);
  // Large items gain more from single precision than the fit's one factor allows.
  const double share = is_single(work.type) && work.side() > 128 ? 0.8 : 1;
  if (!is_complex(work.type)) return share * fitted_seconds(work);
  // Complex items take one shift where real ones take two, so they cost less than their flops say.
  Work real = work;
  real.type = real_of(work.type);
  real.flops /= 4;
  real.envelope_flops /= 4;
  real.bytes /= 2;
  return share * std::min(fitted_seconds(work), 2.5 * fitted_seconds(real));
}

double parts_on(const Split& split, int threads) {
  return std::max(1.0, std::floor(std::min<double>(split.parts, threads)));
}

/// Nothing if OpenBLAS keeps the item on one thread.
std::optional<double> threaded_seconds(const Work& item, double serial, int threads) {
  const Split split = split_of(item);
  const double parts = parts_on(split, threads);
  const std::optional<Terms> terms = threaded_terms(item, serial, fitted_threads);
  const Fit* fit = terms && parts > 1 ? find_fit(threaded_fits, item) : nullptr;
  if (!terms || fit == nullptr) return std::nullopt;
  // What the threads lose in meeting is taken to be the same for any number of them.
  const double fitted = fit->seconds(*terms, item.type);
  double seconds = std::min(fitted + serial * (1 / parts - 1 / parts_on(split, fitted_threads)),
                            std::max(fitted, serial));
  if (item.side() > detail::most_fitted_side) {
    // Large problems of any kind ran four to six times as fast on those threads as on one.
    const double fitted_share = detail::most_fitted_side / item.side();
    seconds =
        std::clamp(seconds / serial, 0.25 * (1 - fitted_share), std::max(0.25, fitted_share)) *
        serial;
  }
  return std::max(seconds, serial / parts);
}

double waking_seconds(int threads) { return 1.5e-5 + 6e-6 * threads; }

double side_by_side_seconds(const Work& work, double serial, double largest_serial, int threads) {
  const double busy = std::min<double>(threads, work.items);
  const double computing = 1.55 * std::max(serial / threads, largest_serial) + work.bytes / 1.6e11;
  const double locking = work.items * borrowings(work) * 3.6e-7 * std::sqrt(busy);
  return waking_seconds(threads) + std::hypot(computing, locking);
}

}  // namespace

Terms serial_terms(const Work& work) {
  const auto uncached = [](double bytes) { return std::max(0.0, bytes / 1e6 - 2); };
  const double inputs = work.inputs / 1e3;
  const double outputs = work.outputs / 1e3;
  const double depth = std::min(work.side(), panel);
  // A batch streams through the cache once, but a panel that outgrows it does for every column.
  return {{work.items, work.items * work.side(), uncached(work.bytes),
           work.items * uncached(work.bytes / work.items) * depth,
           work.items * work.side() * work.side() / 1e3},
          {inputs, outputs, work.flops / 1e6, inputs * depth, outputs * depth}};
}

std::optional<Terms> threaded_terms(const Work& item, double serial_seconds, int threads) {
  const Split split = split_of(item);
  const double parts = parts_on(split, threads);
  if (parts <= 1) return std::nullopt;
  const double side = item.side();
  const double serial = 1e6 * serial_seconds;
  const double inputs = item.inputs / 1e3;
  return Terms{{1, split.factors ? side : 0, split.substitutes ? side : 0,
                static_cast<double>(item.lead.cols), serial, serial / parts},
               {inputs, item.outputs / 1e3, item.flops / 1e6 / parts, inputs / parts}};
}

Sharing plan_sharing(const Work& work, int threads) {
  const Work item = work.largest_item();
  const double item_serial = serial_seconds(item);
  const std::optional<double> threaded = threaded_seconds(item, item_serial, threads);
  const double item_seconds = threaded.value_or(item_serial);
  if (work.items == 1) return {.seconds = item_seconds};

  const double serial = serial_seconds(work);
  // Items in turn find less in the cache than a repeated call does.
  constexpr double colder = 1.2;
  Sharing best{.workers = threaded ? 1 : 0, .seconds = colder * serial};
  const double shared = side_by_side_seconds(work, serial, item_serial, threads);
  if (threads > 1 && shared < best.seconds) best = {.workers = threads, .seconds = shared};
  if (item_seconds < item_serial) {
    const double apart = colder * item_seconds * std::max(1.0, serial / item_serial) +
                         (work.fill < 1 ? waking_seconds(threads) : 0);
    // Real cores gain far more on a large product or triangular factor than virtual ones did.
    const bool scales = item.side() > detail::most_fitted_side && work.family != Family::qr &&
                        work.family != Family::spectral;
    if (apart < best.seconds || (scales && serial < item_serial * threads / 2))
      best = {threads, true, apart};
  }
  return best;
}

}  // namespace plinalg::cpu
