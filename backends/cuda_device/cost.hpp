// What the CUDA plugins expect a call to take. The figures are fitted to the benchmark's auto suite
// on an H100, and decide between the CPU and the GPU.
#pragma once

#include <plinalg/backend/operations.hpp>

namespace plinalg::gpu {

/// From this many rows on, our QR of one matrix works in panels.
inline constexpr Index least_tall_rows = 2048;

/// How many single calls the vendor's loop over so many items takes as long as. Its streams overlap
/// them only in part.
constexpr double vendor_turns(Index count) { return 1 + 0.4 * static_cast<double>(count - 1); }

class Cost {
 public:
  /// `lead` is the largest of the operation's first matrices.
  explicit Cost(const backend::Call& call, Shape lead = {})
      : call_(call), lead_(lead), latencies_(latencies_of(call.operation)) {}

  [[nodiscard]] double vendor_seconds(double turns = 1) const {
    const bool is_orthogonal = call_.operation >= backend::ops::Geqrf::id &&
                               call_.operation != backend::ops::RefinedPosv::id;
    const double weight =
        (is_complex(call_.type) ? 1.3 : 1) * (is_orthogonal && is_single(call_.type) ? 0.6 : 1);
    return turns * waiting(latencies_.vendor, weight) + working();
  }

  /// For a call that our kernels are known to run faster. Their priority settles a tie.
  [[nodiscard]] double own_seconds() const {
    return std::min(waiting(latencies_.own, is_complex(call_.type) ? 2 : 1) + working(),
                    vendor_seconds());
  }

 private:
  struct Latency {
    double fixed_microseconds = 0;
    /// A factorization or a substitution takes its columns one after another.
    double microseconds_per_column = 0;
  };
  struct Latencies {
    Latency own;
    Latency vendor;
  };

  static Latencies latencies_of(std::uint32_t operation) {
    namespace ops = backend::ops;
    switch (operation) {
      case ops::Trsm::id:
      case ops::Potrs::id:
      case ops::Getrs::id:
        return {{7, 0.16}, {18, 0.35}};
      case ops::Potrf::id:
      case ops::Posv::id:
      case ops::RefinedPosv::id:
        return {{9, 0.45}, {40, 0.5}};
      case ops::Getrf::id:
      case ops::Gesv::id:
        return {{8, 0.86}, {40, 1.35}};
      case ops::Geqrf::id:
        return {{8, 1.3}, {25, 4.4}};
      case ops::Orgqr::id:
        return {{10, 0.75}, {40, 2}};
      case ops::Ormqr::id:
        return {{6, 0.14}, {35, 1.6}};
      case ops::Syevd::id:
        return {{6, 5.7}, {80, 12}};
      case ops::Gesvd::id:
        return {{13, 5.6}, {150, 70}};
      case ops::Geev::id:
        return {.vendor = {150, 300}};
      default:
        return {{10}, {12}};
    }
  }

  [[nodiscard]] double waiting(Latency latency, double column_weight) const {
    const bool is_tall = lead_.rows >= least_tall_rows &&
                         call_.operation >= backend::ops::Geqrf::id &&
                         call_.operation <= backend::ops::Ormqr::id;
    const double columns = column_weight * static_cast<double>(std::min(lead_.rows, lead_.cols));
    // cuBLAS walks the depth of this product in order, however small C is.
    const Index depth = call_.operation == backend::ops::Syr2k::id ? lead_.cols : 0;
    return 1e-6 * (0.08 * static_cast<double>(depth) + latency.fixed_microseconds +
                   latency.microseconds_per_column * columns + (is_tall ? 125 : 0));
  }

  [[nodiscard]] double working() const {
    const bool is_product = latencies_.vendor.microseconds_per_column == 0;
    return call_.bytes / 2e12 + call_.flops / (is_product ? 5e13 : 1e13);
  }

  const backend::Call& call_;
  Shape lead_;
  Latencies latencies_;
};

}  // namespace plinalg::gpu
