#include "ranks.hpp"

#include <cstdio>
#include <cstdlib>

#ifdef PULSAR_MPI
#include <mpi.h>
#endif

namespace pulsar {

// Without a launcher, MPI_Init would start a daemon just to find one rank.
Ranks::Ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    launched_ = launched_ || std::getenv(name) != nullptr;
  }
  if (!launched_) return;
#ifdef PULSAR_MPI
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &mine_);
  MPI_Comm_size(MPI_COMM_WORLD, &count_);
#else
  std::fputs("pulsar-likelihood: built without MPI, so each rank does all the work\n", stderr);
#endif
}

#ifdef PULSAR_MPI

Ranks::~Ranks() {
  if (launched_) MPI_Finalize();
}

void Ranks::sum(std::span<double> values) const {
  if (count_ == 1) return;
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
}

void Ranks::abort_all(int status) const {
  if (count_ > 1) MPI_Abort(MPI_COMM_WORLD, status);
}

#else

Ranks::~Ranks() = default;
void Ranks::sum(std::span<double> /*values*/) const {}
void Ranks::abort_all(int /*status*/) const {}

#endif

}  // namespace pulsar
