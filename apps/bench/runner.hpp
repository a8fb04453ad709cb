#pragma once

#include "catalog.hpp"
#include "contest.hpp"

namespace plinalg::bench {

class Gpu;

/// Runs cases, and starts the GPU for the first that needs it.
class Runner {
 public:
  explicit Runner(bool with_peers) : with_peers_(with_peers) {}

  /// A failure goes into the outcome.
  Outcome measure(const Case& chosen);

 private:
  template <class Work>
  void measure_on_host(const Work& work, int threads, const Case& chosen, Outcome& outcome);
  template <class Work>
  void measure_by_wall_clock(const Work& work, const Case& chosen, Outcome& outcome);
  template <class Work>
  void measure_on_gpu(const Work& work, const Case& chosen, Outcome& outcome);

  bool with_peers_;
  std::shared_ptr<Gpu> gpu_;
};

// Each enters plinalg and the routes of its peer in the contest.
void enter(const FreshCall& work, Context& context, Contest& contest);
void enter(const WholeJob& work, Context& context, Contest& contest);
void enter(const SparseStart& work, Context& context, Contest& contest);
void enter(const ValueCall& work, Context& context, Contest& contest);
void enter(const WorstStep& work, Context& context, Contest& contest);
void enter(const HostListSolve& work, Context& context, Contest& contest);
void enter(const HostBatch& work, Context& context, Contest& contest);
void enter(const HostProduct& work, Context& context, Contest& contest);
void enter(const Product& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const Factorization& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const Decomposition& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const PulsarLikelihood& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const SparseProduct& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const ConjugateGradients& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const TallQr& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const SpdSolve& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const Upload& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const StagedProduct& work, Gpu& gpu, Context& context, Contest& contest);
void enter(const Draw& work, Gpu& gpu, Context& context, Contest& contest);

/// The CPU's kernels and threads, as OpenBLAS has chosen them.
std::string describe_host();

}  // namespace plinalg::bench
