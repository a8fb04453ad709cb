// What the benchmark measures. A new kind of work is a struct here and an `enter` overload for it.
#pragma once

#include <array>
#include <plinalg/types.hpp>
#include <string>
#include <variant>
#include <vector>

#include "cpu/arrays.hpp"
#include "sweep.hpp"

namespace plinalg::bench {

/// `count` items whose sides are drawn evenly from `low` to `high`. One item is not a batch.
struct Sizes {
  int count = 1;
  int low = 1;
  int high = 1;

  [[nodiscard]] bool mixed() const { return low != high; }
};

struct HostProduct {
  int size = 1;
};

/// In f64, on the CPU and by default on one thread.
struct HostBatch {
  static constexpr std::array names{"posv", "gesv", "solve", "gemm", "qr", "eigh", "svd"};

  HostRoutine routine = HostRoutine::posv;
  Sizes sizes;
  bool on_all_cores = false;
  bool has_eigen_peer = true;
  /// Each item is a call of its own.
  bool is_one_by_one = false;
};

/// `inner` is A^T B for two tall matrices, and `update` a tall matrix times a small one.
enum class Form { square, inner, update };

/// A B for one item and A B^T for a batch, `calls` times back to back.
struct Product {
  Sizes sizes;
  DType type = DType::f64;
  int calls = 1;
  Form form = Form::square;
  /// The long side of the other forms.
  int length = 0;
};

enum class Routine { cholesky, lu, qr, eigh, svd, posv, gesv };

/// A peer that is not run here, with its time on an H100.
struct StatedPeer {
  const char* name = nullptr;
  double ms = 0;
};

/// In f64. The matrices are square, except those of an SVD of mixed sizes.
struct Factorization {
  Routine routine = Routine::cholesky;
  Sizes sizes;
  StatedPeer stated;
};

/// Of square matrices, with all vectors; `qr` gives Q and R. Only `eigh` has a peer that is run.
struct Decomposition {
  enum class Function { eigh, svd, qr, eig, expm };

  Function function = Function::eigh;
  Sizes sizes;
  DType type = DType::f64;
  StatedPeer stated;
};

struct PulsarLikelihood {
  Sizes columns;
  int fewest_arrivals = 1;
  int most_arrivals = 1;
};

enum class Sparsity { stencil, powerlaw, scattered, blocks };

/// y = A x in f64. `size` is the side of a stencil's grid, or else the rows, or rows of blocks.
struct SparseProduct {
  Sparsity sparsity = Sparsity::stencil;
  int size = 1;
};

/// From host arrays through the first products, in the default format beside the others.
struct SparseStart {
  static constexpr int products = 100;
  SparseProduct matrix;
};

/// On a 27-point stencil over a cubic grid.
struct ConjugateGradients {
  int side = 1;
  int steps = 1;
};

/// Q and R in f64, of a random matrix or of one with a condition number of 10^`digits`.
struct TallQr {
  int rows = 1;
  int cols = 1;
  int digits = 0;
};

/// One column in f64, with a condition number of 10^4. The size is a power of two.
struct SpdSolve {
  int size = 1;
};

struct Upload {
  int mebibytes = 1;
};

/// On the GPU in f64, with all three matrices in pageable host memory.
struct StagedProduct {
  int size = 1;
};

/// A value function in f64, on row-major arrays whose sizes the library has not seen. The matrices
/// are square unless `rows` is given, and a solve has one column.
struct FreshCall {
  enum class Function { matmul, solve, cholesky, inv, lstsq, svd };

  Function function = Function::matmul;
  Sizes sizes;
  /// The peer's time on an H100, since it is not run here.
  double peer_ms = 0;
  int rows = 0;
  /// The inputs and the result are in pageable host memory.
  bool on_host = false;
};

/// One step of an example, on so many tracks, points, groups or pairs of sites.
struct WholeJob {
  enum class Kind { kalman, vecchia, groups, tebd };

  Kind kind = Kind::kalman;
  int count = 1;
  /// On an H100, where the peer is not run here.
  double peer_ms = 0;
  /// Of the largest sector of a chain's bonds.
  int side = 0;
};

/// `solve` in f64 with one column, from vectors of `HostMatrix` to another, with new sizes each
/// time.
struct HostListSolve {
  Sizes sizes;
  /// On an H100. It stands in for a peer.
  double allowed_ms = 0;
};

/// A value function on square items with new sizes, beside the in-place call that does its work.
struct ValueCall {
  enum class Function {
    matmul,
    solve,
    slogdet,
    cholesky,
    lu,
    qr,
    lstsq,
    eigh,
    svd,
    eig,
    expm,
    inv
  };
  static constexpr std::array names{"matmul", "solve", "slogdet", "cholesky", "lu",   "qr",
                                    "lstsq",  "eigh",  "svd",     "eig",      "expm", "inv"};

  Function function = Function::matmul;
  Sizes sizes;
  DType type = DType::f64;
};

/// The edge of a size class, up to side 1024, at which a value function's time rises most.
struct WorstStep {
  ValueCall::Function function = ValueCall::Function::matmul;
  DType type = DType::f64;
};

using Workload =
    std::variant<FreshCall, WholeJob, SparseStart, ValueCall, WorstStep, Decomposition,
                 HostListSolve, HostProduct, HostBatch, Product, Factorization, PulsarLikelihood,
                 SparseProduct, ConjugateGradients, TallQr, SpdSolve, Upload, StagedProduct, Draw>;

struct Case {
  /// Its first word is the suite.
  std::string name;
  /// The peer's time over ours on an H100: the least that is acceptable, and the aim.
  double must = 0;
  double goal = 0;
  /// The backend that has to run every call.
  std::string backend;
  Workload workload;
  Math math = Math::full;
};

/// The seed draws the cases of the `value` and `auto` suites.
std::vector<Case> catalog(unsigned seed);

/// Whether `selector` is the case's name or its leading words, such as "ragged" or "ragged.lu".
bool selects(const std::string& selector, const std::string& name);

/// The work, in words.
std::string describe(const Case& one);

}  // namespace plinalg::bench
