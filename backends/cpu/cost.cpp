// The figures are fitted to the benchmark's auto suite, on 16 Xeon cores with OpenBLAS 0.3.26.
#include "cost.hpp"

#include <plinalg/backend/operations.hpp>

#include "threads.hpp"

namespace plinalg::cpu {
namespace {

namespace ops = backend::ops;

struct Pace {
  /// Of one thread, in double precision.
  double flops_per_second;
  double bytes_per_second;
  /// From this side on OpenBLAS has its threads meet so often that each column takes this long.
  Index threaded_side = 0;
  double seconds_per_column = 0;
};

Pace pace_of(const backend::Call& call) {
  const auto reflecting = [&](double flops, double bytes, double per_column) {
    return is_complex(call.type) ? Pace{flops, bytes, 48, 2 * per_column}
                                 : Pace{flops, bytes, 96, per_column};
  };
  switch (call.operation) {
    case ops::Gemm::id:
    case ops::Symm::id:
    case ops::Trmm::id:
      return {3.8e10, 2.4e10};
    case ops::Syrk::id:
      return {1e11, 6.8e9};
    case ops::Syr2k::id:
      return {2.5e10, 2.4e10};
    case ops::Trsm::id:
    case ops::Potrs::id:
    case ops::Getrs::id:
      return {1.8e10, 7.3e9};
    case ops::Potrf::id:
    case ops::Posv::id:
    case ops::RefinedPosv::id:
      return {1.1e10, 1.1e10, call.type == DType::f32 ? 128 : 64, 1.3e-6};
    case ops::Getrf::id:
    case ops::Gesv::id:
      return {5.6e9, 5.6e9, 100, 1.75e-6};
    case ops::Geqrf::id:
      return reflecting(3.6e9, 4e9, 1e-6);
    case ops::Orgqr::id:
      return reflecting(3.6e9, 5.6e9, 7e-7);
    case ops::Ormqr::id: {
      // Threads share a wide C by columns.
      const auto columns = static_cast<double>(ops::decode<ops::Ormqr>(call).c.largest().cols);
      return reflecting(4e9, 5.7e9 * std::clamp<double>(columns / 58, 1, thread_count()), 8e-7);
    }
    case ops::Syevd::id:
      return reflecting(2.8e9, 2e8, 2e-6);
    case ops::Gesvd::id:
      return reflecting(2.9e9, 3e8, 1e-5);
    case ops::Geev::id:
      if (is_complex(call.type)) return {2.9e9, 3e8, 75, 3.2e-4};
      return {2.9e9, 3e8, 75, is_single(call.type) ? 1e-4 : 2.4e-4};
    default:
      return {1e10, 1e10};
  }
}

/// OpenBLAS shares a product by its result, however deep it is.
bool stays_on_one_thread(const backend::Call& call, Shape lead) {
  if (call.operation == ops::Syrk::id || call.operation == ops::Syr2k::id) return lead.rows < 100;
  return call.operation == ops::Gemm::id &&
         std::max(lead.rows, ops::decode<ops::Gemm>(call).b.cols) < 16;
}

}  // namespace

double seconds_for(const backend::Call& call, Shape lead) {
  const Pace pace = pace_of(call);
  const double threads = thread_count();
  const double flops = is_single(call.type) ? call.flops / 2 : call.flops;
  const double moving = call.bytes / pace.bytes_per_second;
  if (call.count > 1) {
    // Items run side by side, until memory is the limit.
    constexpr double seconds_per_item = 2e-7;
    constexpr double most_bytes_per_second = 2.4e10;
    const double alone =
        flops / pace.flops_per_second + moving + seconds_per_item * static_cast<double>(call.count);
    return std::max(alone / threads, call.bytes / most_bytes_per_second);
  }
  constexpr double lone_flops_per_second = 3.2e10;
  if (stays_on_one_thread(call, lead)) return flops / lone_flops_per_second + moving;
  constexpr double unshared_flops = 4e5;
  const double serial = std::min(flops, unshared_flops + flops / threads);
  const Index columns = std::min(lead.rows, lead.cols);
  const bool meets = threads > 1 && columns >= pace.threaded_side;
  return serial / pace.flops_per_second + moving +
         (meets ? pace.seconds_per_column * static_cast<double>(columns) : 0);
}

}  // namespace plinalg::cpu
