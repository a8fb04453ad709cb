// What the CUDA plugins expect a call to take, which decides between the CPU and the GPU. The
// weights are an H100's, and each part of a time is scaled by what bounds it on the GPU at hand.
#pragma once

#include <plinalg/detail/work.hpp>

#include "fitted_costs.hpp"
#include "rates.hpp"
#include "routine_limits.hpp"

namespace plinalg::gpu {

using detail::Work;

/// Whether `cuda` takes the work in one call: a single matrix, or equal items for such a routine.
inline bool is_one_vendor_call(const Work& work) {
  if (work.items == 1) return true;
  // Its batched product has one alpha and one beta for all.
  if (work.family == backend::ops::Family::product && work.has_scalars_per_item) return false;
  return work.fill == 1 &&
         std::max(work.lead.rows, work.lead.cols) <= batched_extent(work.operation);
}

/// Whether its steps depend on one another, as a factorization's columns do.
inline bool is_serial(const Work& work) {
  using backend::ops::Family;
  return work.family == Family::triangular || work.family == Family::spectral ||
         is_factorization(work.family);
}

/// The least that any call takes. `arithmetic` is the slowdown in the call's precision.
inline double least_seconds(const Work& work, const Slowdown& gpu = {}, double arithmetic = 1) {
  // Serial work reaches a fifth of a product's rate. The rest of its time is not arithmetic, so a
  // GPU with few FP64 units comes much closer to its peak.
  const double computing = is_serial(work)
                               ? work.flops / 1e13 * (0.2 * arithmetic + 0.8 * gpu.instructions)
                               : work.flops / 5e13 * arithmetic;
  return work.bytes / 2e12 * gpu.memory + computing;
}

/// Whether our kernels give each item a single block, and so a single multiprocessor.
inline bool has_block_per_item(const Work& work) {
  const bool is_tall = work.items == 1 && work.family == backend::ops::Family::qr &&
                       work.lead.rows >= least_tall_rows;
  const bool is_in_panels = work.items > 1 && std::min(work.lead.rows, work.lead.cols) > 512;
  return is_serial(work) && !is_tall && !is_in_panels;
}

/// What the largest item's arithmetic then takes beyond an H100's time, which the weights cover.
inline double extra_block_seconds(const Work& work, const Slowdown& gpu) {
  if (!has_block_per_item(work)) return 0;
  constexpr double flops_per_second = 5e13 / 132;
  const double per_multiprocessor = gpu.arithmetic.own(work.type) / gpu.instructions * gpu.clock;
  return work.largest_flops / flops_per_second * std::max(0.0, per_multiprocessor - gpu.clock);
}

/// What is fitted to the rest of the time, which is mostly waiting for launches and for columns.
inline detail::Terms waiting_terms(const Work& work, bool loops) {
  namespace ops = backend::ops;
  const double side = work.largest_item().side();
  const double turns = loops ? work.items - 1 : 0;
  const bool is_tall = work.lead.rows >= least_tall_rows && work.family == ops::Family::qr;
  const bool is_product = work.family == ops::Family::product;
  const bool is_spectral = work.family == ops::Family::spectral;
  // Only a small problem leaves the GPU idle, so past the fitted sides waiting grows with the side.
  const double scale = 1e-3 * detail::most_fitted_side / std::max(detail::most_fitted_side, side);
  const double inputs = scale * work.inputs;
  // Other routines take over here.
  const bool is_large = side >= (is_spectral && !work.has_triangle ? least_polar_side : 129);
  const bool is_long = is_tall || (is_large && is_spectral);
  return {
      {1, is_large ? side : 0, is_large ? 0 : side, turns, turns * work.side(), is_long ? 1.0 : 0.0,
       is_product && work.has_triangle ? static_cast<double>(work.lead.cols) : 0},
      {inputs, scale * work.outputs, std::min(work.flops, 1e9) / 1e6,
       inputs * std::min(work.side(), 32.0), is_tall ? side : 0}};
}

inline double waiting_seconds(const detail::Fit& fit, const Work& work, bool loops,
                              const Slowdown& gpu) {
  detail::Terms terms = waiting_terms(work, loops);
  // The others are the host's time: its launches, and its handling of each element.
  auto& [call, large_side, small_side, turns, turn_sides, long_call, columns] = terms.steps;
  auto& [inputs, outputs, flops, panels, tall_side] = terms.volumes;
  for (double* serial : {&large_side, &small_side, &turn_sides, &columns, &flops, &tall_side})
    *serial *= gpu.clock;
  panels *= gpu.instructions;
  return fit.seconds(terms, work.type);
}

inline double vendor_seconds(const Work& work, const Slowdown& gpu = {}) {
  if (work.operation == backend::ops::Geev::id && work.items > 1) {
    // Its items cannot overlap, and take nearly as long in single precision.
    Work item = work.largest_item();
    item.type = is_complex(work.type) ? DType::c128 : DType::f64;
    return vendor_seconds(item, gpu) * work.items * work.fill / work.largest_fill;
  }
  const detail::Fit* fit = find_fit(vendor_fits, work);
  return least_seconds(work, gpu, gpu.arithmetic.vendor(work.type)) +
         (fit != nullptr ? waiting_seconds(*fit, work, !is_one_vendor_call(work), gpu) : 1e-5);
}

/// Our eigenvalue and SVD kernels take the serial steps of their largest item, and then the work of
/// all. These weights follow f64 and c128 calls of sides 8 to 1024, alone and in batches.
inline double own_spectral_seconds(const Work& work, const Slowdown& gpu) {
  namespace ops = backend::ops;
  const double side = work.largest_item().side();
  const double slower = (is_complex(work.type) ? 1.4 : 1) * gpu.clock;
  const double arithmetic = gpu.arithmetic.own(work.type);
  if (work.operation == ops::Geev::id || work.operation == ops::Eig::id) {
    // An element takes longer once its item outgrows shared memory, and then the caches.
    const double per_element = side > 64 ? 1.1e-6 + 3.3e-9 * side : 8e-7;
    // These reach a twenty-fifth of a product's rate.
    return 6e-5 + slower * per_element * side * side +
           work.flops / 2e12 * (0.04 * arithmetic + 0.96 * gpu.instructions);
  }
  return least_seconds(work, gpu, arithmetic) +
         slower * (work.has_triangle ? 1 : 1.25) * (3e-5 + 4.3e-6 * side + 1.6e-8 * side * side);
}

/// For a call that our kernels are known to run faster. Their priority settles a tie.
inline double own_seconds(const Work& work, const Slowdown& gpu = {}) {
  const double vendor = vendor_seconds(work, gpu);
  const double extra = extra_block_seconds(work, gpu);
  if (work.family == backend::ops::Family::spectral)
    return std::min(own_spectral_seconds(work, gpu) + extra, vendor);
  const detail::Fit* fit = find_fit(own_fits, work);
  if (fit == nullptr) return vendor;
  return std::min(least_seconds(work, gpu, gpu.arithmetic.own(work.type)) +
                      waiting_seconds(*fit, work, false, gpu) + extra,
                  vendor);
}

}  // namespace plinalg::gpu
