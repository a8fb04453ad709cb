// Eigenvalues and the SVD in every type, for items that are too large for shared memory: reduction
// to a real band, divide and conquer in double precision, and the reflectors applied in panels.
#pragma once

#include "slots.cuh"

namespace plinalg::kernels::divide {

/// The work on the buckets of one call, which share a bounded workspace.
class Rounds {
 public:
  Rounds(const Operands& operands, bool is_hermitian, std::span<const Bucket> buckets,
         gpu::Device& device);

  /// For one of those buckets.
  void launch(const Members& bucket, const gpu::Queue& queue) const;

 private:
  struct Share {
    Index first_member;
    Problem problem;
    int blocks = 1;
    Index per_round = 0;
    /// In the workspace.
    Index offset = 0;
  };

  Operands operands_;
  std::vector<Share> shares_;
  char* workspace_ = nullptr;
};

}  // namespace plinalg::kernels::divide
