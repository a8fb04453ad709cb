#include "catalog.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

namespace plinalg::bench {
namespace {

constexpr Sizes one(int size) { return {1, size, size}; }
constexpr Sizes equal(int count, int size) { return {count, size, size}; }
constexpr Sizes mixed(int count, int largest) { return {count, 1, largest}; }

std::string in_words(const Sizes& sizes) {
  if (sizes.count == 1) return fmt::format("size {}", sizes.high);
  if (!sizes.mixed()) return fmt::format("{} of size {}", sizes.count, sizes.high);
  return fmt::format("{} of sizes {} to {}", sizes.count, sizes.low, sizes.high);
}

const char* in_words(Routine routine) {
  switch (routine) {
    case Routine::cholesky:
      return "Cholesky";
    case Routine::lu:
      return "LU";
    case Routine::qr:
      return "QR";
    case Routine::eigh:
      return "eigh with vectors";
    case Routine::svd:
      return "SVD with vectors";
    case Routine::posv:
      return "SPD solve and logdet";
    case Routine::gesv:
      return "LU solve";
  }
  return "";
}

std::string in_words(const FreshCall& work) {
  constexpr std::array names{"matmul", "solve", "cholesky and its solve", "inv", "lstsq", "svd"};
  return fmt::format("{}, {}{}{}", names.at(static_cast<std::size_t>(work.function)),
                     in_words(work.sizes),
                     work.rows > 0 ? fmt::format(" with {} rows", work.rows) : "",
                     work.on_host ? ", from and to the host" : "");
}

std::string in_words(const ValueCall& work) {
  return fmt::format("{}, {}, {}", ValueCall::names.at(static_cast<int>(work.function)),
                     name_of(work.type), in_words(work.sizes));
}

std::string in_words(const HostBatch& work) {
  return fmt::format("{}, {}{}, {}", HostBatch::names.at(static_cast<int>(work.routine)),
                     in_words(work.sizes), work.is_one_by_one ? ", one by one" : "",
                     work.on_all_cores ? "all cores" : "one thread");
}

/// Around every side at which the CPU's kernels hand over to OpenBLAS.
void add_host_sides(std::vector<Case>& cases) {
  using enum HostRoutine;
  for (const HostRoutine routine : {posv, gesv, solve, gemm, qr, eigh, svd}) {
    for (const int side : {2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256, 512}) {
      const int elements = routine >= eigh ? 400000 : 4000000;
      cases.push_back(
          {fmt::format("sides.{}.{}", HostBatch::names.at(static_cast<int>(routine)), side),
           1 / 1.1, 1, "cpu-kernels",
           HostBatch{routine, equal(std::max(32, elements / (side * side)), side), true, false}});
    }
  }
}

/// For each function and type, equal or mixed sides up to a drawn one, with some 10^7 elements.
/// Each also gets its case of the `steps` suite.
void draw_value_calls(unsigned seed, const char* backend, std::vector<Case>& cases) {
  using Function = ValueCall::Function;
  constexpr std::array sides{2, 3, 4, 6, 9, 16, 24, 32, 48, 64, 100, 128};
  std::mt19937 random(seed);
  for (std::size_t i = 0; i < ValueCall::names.size(); ++i) {
    const auto function = static_cast<Function>(i);
    for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128}) {
      // Beyond 64, `expm` is composed of products and waits.
      const int side = sides.at(random() % (function == Function::expm ? 10 : sides.size()));
      const Sizes sizes{std::min(300000, 10000000 / (side * side)), random() % 2 == 0 ? 1 : side,
                        side};
      cases.push_back({fmt::format("value.{}.{}", ValueCall::names.at(i), name_of(type)), 1, 1.5,
                       backend, ValueCall{function, sizes, type}});
      cases.push_back({fmt::format("steps.{}.{}", ValueCall::names.at(i), name_of(type)), 1, 1.5,
                       "auto", WorstStep{function, type}});
    }
  }
}

std::string in_words(const WorstStep& work) {
  return fmt::format("{}, {}, the worst step from one side to the next",
                     ValueCall::names.at(static_cast<int>(work.function)), name_of(work.type));
}

std::string in_words(const Decomposition& work) {
  constexpr std::array names{"eigh with vectors", "SVD with vectors", "Q and R", "eig with vectors",
                             "expm"};
  return fmt::format("{}, {}, {}", names.at(static_cast<std::size_t>(work.function)),
                     name_of(work.type), in_words(work.sizes));
}

std::string in_words(const HostListSolve& work) {
  return fmt::format("solve, {}, from and to vectors of HostMatrix", in_words(work.sizes));
}

std::string in_words(const HostProduct& work) {
  return fmt::format("f64 product, size {}", work.size);
}

std::string in_words(const Product& work) {
  if (work.form != Form::square) {
    return fmt::format(work.form == Form::inner ? fmt::runtime("A^T B, both {0} x {1}")
                                                : fmt::runtime("{0} x {1} times {1} x {1}"),
                       work.length, work.sizes.high);
  }
  const std::string product =
      fmt::format("{} product, {}", name_of(work.type), in_words(work.sizes));
  return work.calls == 1 ? product : fmt::format("{}, {} calls", product, work.calls);
}

std::string in_words(const Factorization& work) {
  return fmt::format("{}, {}", in_words(work.routine), in_words(work.sizes));
}

std::string in_words(const PulsarLikelihood& work) {
  return "pulsar likelihood, " + in_words(work.columns);
}

std::string in_words(const SparseProduct& work) {
  if (work.sparsity == Sparsity::stencil)
    return fmt::format("SpMV, 27-point stencil on {}^3", work.size);
  return fmt::format("SpMV, {} rows {}", work.size,
                     work.sparsity == Sparsity::powerlaw ? "of Pareto(1.3) lengths"
                     : work.sparsity == Sparsity::blocks ? "of 1 to 27 3x3 blocks"
                                                         : "of 1 to 32 random columns");
}

std::string in_words(const SparseStart& work) {
  return fmt::format("making the matrix, and {} of {}", SparseStart::products,
                     in_words(work.matrix));
}

std::string in_words(const WholeJob& work) {
  constexpr std::array names{"tracks, a Kalman step", "points, a Vecchia likelihood",
                             "groups, a regression each", "pairs of sites, a layer of gates"};
  return fmt::format("{} {}", work.count, names.at(static_cast<std::size_t>(work.kind)));
}

std::string in_words(const ConjugateGradients& work) {
  return fmt::format("{} steps of cg, 27-point stencil on {}^3", work.steps, work.side);
}

std::string in_words(const TallQr& work) {
  return fmt::format("Q and R of {} x {}{}", work.rows, work.cols,
                     work.digits > 0 ? fmt::format(", condition 1e{}", work.digits) : "");
}

std::string in_words(const SpdSolve& work) {
  return fmt::format("SPD solve, size {}, condition 1e4", work.size);
}

std::string in_words(const Upload& work) { return fmt::format("upload of {} MiB", work.mebibytes); }

std::string in_words(const StagedProduct& work) {
  return fmt::format("f64 product on the host's data, size {}", work.size);
}

}  // namespace

std::vector<Case> catalog(unsigned seed) {
  using enum Routine;
  constexpr const char* own = "cuda-kernels";
  constexpr const char* simd = "cpu-kernels";
  constexpr Math forced = Math::always_emulated;
  using Value = FreshCall::Function;
  using Kind = Decomposition::Function;
  using Job = WholeJob::Kind;
  using enum DType;
  constexpr const char* magma = "MAGMA 2.10, gesvj_batched";
  constexpr const char* cores = "LAPACK on 16 cores";
  constexpr const char* torch = "PyTorch 2.11";
  std::vector<Case> cases = {
      {"fresh.matmul.3", 35, 65, own, FreshCall{Value::matmul, equal(1000000, 3), 5.64}},
      {"fresh.matmul.32", 0.9, 2, own, FreshCall{Value::matmul, mixed(10000, 32), 0.109}},
      {"fresh.solve.3", 14, 28, own, FreshCall{Value::solve, equal(1000000, 3), 1.4}},
      {"fresh.solve.16", 2.8, 7, own, FreshCall{Value::solve, equal(100000, 16), 0.956}},
      {"fresh.solve.32", 2.2, 4, own, FreshCall{Value::solve, mixed(10000, 32), 0.5}},
      {"fresh.solve.128", 10, 20, own, FreshCall{Value::solve, mixed(10000, 128), 18.8}},
      {"fresh.cholesky.30", 7, 14, own, FreshCall{Value::cholesky, equal(100000, 30), 7.38}},
      {"fresh.cholesky.128", 10, 20, own, FreshCall{Value::cholesky, mixed(10000, 128), 8.74}},
      {"fresh.inv.12", 5, 18, own, FreshCall{Value::inv, equal(100000, 12), 1.85}},
      {"fresh.lstsq.6", 2, 10, own, FreshCall{Value::lstsq, equal(100000, 6), 0.846, 24}},
      {"fresh.svd.3", 600, 2500, own, FreshCall{Value::svd, equal(1000000, 3), 391}},
      {"fresh.host.3", 2.5, 5, own, FreshCall{Value::solve, equal(1000000, 3), 17.2, 0, true}},

      {"job.kalman", 3, 15, own, WholeJob{Job::kalman, 100000, 3.42}},
      {"job.vecchia", 5, 20, own, WholeJob{Job::vecchia, 100000, 11.7}},
      {"job.groups", 8, 40, own, WholeJob{Job::groups, 100000}},
      {"job.tebd", 2, 8, own, WholeJob{.kind = Job::tebd, .count = 8, .side = 145}},

      {"host.list.128", 1, 2, own, HostListSolve{mixed(10000, 128), 35}},

      {"cpu.posv.3", 3, 6, simd, HostBatch{HostRoutine::posv, equal(100000, 3)}},
      {"cpu.posv.6", 3.5, 7, simd, HostBatch{HostRoutine::posv, equal(50000, 6)}},
      {"cpu.posv.12", 2.5, 6, simd, HostBatch{HostRoutine::posv, equal(20000, 12)}},
      {"cpu.posv.30", 2, 4, simd, HostBatch{HostRoutine::posv, equal(4000, 30)}},
      {"cpu.posv.mixed", 2, 4, simd, HostBatch{HostRoutine::posv, mixed(10000, 32)}},
      {"cpu.solve.3", 1.2, 3, simd, HostBatch{HostRoutine::solve, equal(100000, 3)}},
      {"cpu.solve.12", 1.5, 4, simd, HostBatch{HostRoutine::solve, equal(20000, 12)}},
      {"cpu.gemm.6", 0.9, 2, simd, HostBatch{HostRoutine::gemm, equal(50000, 6)}},
      {"cpu.eigh.3", 3, 8, simd, HostBatch{HostRoutine::eigh, equal(100000, 3)}},
      {"cpu.svd.8", 3, 8, simd, HostBatch{HostRoutine::svd, equal(10000, 8)}},
      {"cpu.threads", 2, 4, simd, HostBatch{HostRoutine::posv, equal(500000, 12), true}},
      {"cpu.call", 0.5, 1.5, "auto",
       HostBatch{HostRoutine::solve, equal(1000, 8), false, false, true}},

      {"base.gemm.4096", 0.87, 1.05, own, Product{one(4096)}},
      {"base.gemm.4097", 1.3, 1.6, own, Product{one(4097)}},
      {"base.gemm.1025", 1.3, 1.6, own, Product{one(1025)}},
      {"base.sgemm.4097", 1.1, 1.4, own, Product{one(4097), DType::f32}},
      {"base.vendor.4096", 0.98, 1, "cuda", Product{one(4096)}},
      {"base.call", 0.85, 1, "cuda", Product{one(8), DType::f64, 1000}},
      {"base.cpu.1024", 0.85, 1, "cpu", HostProduct{1024}},

      {"dense.cholesky.4096", 0.93, 1.5, "cuda", Factorization{cholesky, one(4096)}},
      {"dense.lu.4096", 0.93, 2, "cuda", Factorization{lu, one(4096)}},
      {"dense.qr.4096", 0.93, 2, "cuda", Factorization{qr, one(4096)}},
      {"dense.eigh.4096", 0.93, 3, "cuda", Factorization{eigh, one(4096)}},
      {"dense.svd.4096", 5.3, 8, "cuda", Factorization{svd, one(4096)}},

      {"ragged.gemm.16", 3.3, 6, own, Product{mixed(10000, 16)}},
      {"ragged.gemm.32", 2.6, 4, own, Product{mixed(10000, 32)}},
      {"ragged.gemm.64", 3.1, 4.2, own, Product{mixed(10000, 64)}},
      {"ragged.gemm.128", 2.3, 2.95, own, Product{mixed(10000, 128)}},
      {"ragged.gemm.256", 1.7, 2.4, own, Product{mixed(2000, 256)}},
      {"ragged.gemm.512", 1.8, 2.8, own, Product{mixed(500, 512)}},
      {"ragged.cholesky.8", 7.5, 12, own, Factorization{cholesky, equal(100000, 8)}},
      {"ragged.cholesky.32", 6.5, 8, own, Factorization{cholesky, equal(100000, 32)}},
      {"ragged.cholesky.128", 4.2, 8, own, Factorization{cholesky, equal(10000, 128)}},
      {"ragged.cholesky.256", 3.5, 8, own, Factorization{cholesky, equal(2000, 256)}},
      {"ragged.lu.16", 2.9, 3.3, own, Factorization{lu, equal(100000, 16)}},
      {"ragged.lu.64", 4.2, 8, own, Factorization{lu, equal(10000, 64)}},
      {"ragged.lu.128", 5.5, 10, own, Factorization{lu, equal(10000, 128)}},
      {"ragged.qr.32", 11, 19, own, Factorization{qr, equal(100000, 32)}},
      {"ragged.qr.128", 24, 60, own, Factorization{qr, equal(10000, 128)}},
      {"ragged.eigh.8", 13, 40, own, Factorization{eigh, equal(10000, 8)}},
      {"ragged.eigh.32", 5.7, 15, own, Factorization{eigh, equal(10000, 32)}},
      {"ragged.svd.8", 70, 200, own, Factorization{svd, equal(10000, 8)}},
      {"ragged.svd.32", 12, 35, own, Factorization{svd, equal(10000, 32)}},
      {"ragged.svd.64", 110, 400, own, Factorization{svd, equal(1000, 64)}},
      {"ragged.posv.mixed", 3.6, 10, own, Factorization{posv, mixed(10000, 128)}},
      {"ragged.gesv.mixed", 4.5, 10, own, Factorization{gesv, mixed(10000, 128)}},
      {"ragged.qr.mixed", 13, 30, own, Factorization{qr, mixed(10000, 64)}},
      {"ragged.eigh.mixed", 5.3, 15, own, Factorization{eigh, mixed(10000, 64)}},
      {"ragged.svd.mixed", 130, 500, own, Factorization{svd, mixed(1000, 64)}},
      {"ragged.sgemm.64", 2.8, 4, own, Product{mixed(10000, 64), DType::f32}},
      {"ragged.zgemm.64", 3.3, 4.5, own, Product{mixed(10000, 64), DType::c128}},
      {"ragged.pulsar", 4.5, 20, own, PulsarLikelihood{{67, 60, 400}, 500, 30000}},
      {"ragged.posv.1024", 1.5, 5, own, Factorization{posv, equal(64, 1024), {torch, 7.31}}},
      {"ragged.gesv.1024", 1.3, 4, own, Factorization{gesv, equal(64, 1024), {torch, 30.2}}},

      {"spectral.eigh.128", 2.5, 6, own, Decomposition{Kind::eigh, equal(500, 128)}},
      {"spectral.eigh.256", 2.5, 7, own, Decomposition{Kind::eigh, equal(200, 256)}},
      {"spectral.eigh.512", 2, 5, own, Decomposition{Kind::eigh, equal(132, 512)}},
      {"spectral.eigh.mixed", 2.5, 8, own, Decomposition{Kind::eigh, {500, 20, 200}}},
      {"spectral.seigh.1024", 0.95, 3, "auto", Decomposition{Kind::eigh, equal(32, 1024), f32}},
      {"spectral.zeigh.32", 2, 6, own, Decomposition{Kind::eigh, equal(2000, 32), c128}},
      {"spectral.zeigh.128", 1.5, 4, own, Decomposition{Kind::eigh, equal(500, 128), c128}},
      {"spectral.zeigh.mixed", 2.5, 8, own, Decomposition{Kind::eigh, mixed(1000, 64), c128}},
      {"spectral.svd.128", 2.5, 7, own,
       Decomposition{Kind::svd, equal(200, 128), f64, {magma, 11}}},
      {"spectral.svd.256", 2, 7, own,
       Decomposition{Kind::svd, equal(100, 256), f64, {magma, 36.3}}},
      {"spectral.zsvd.32", 2.5, 6, own,
       Decomposition{Kind::svd, equal(1000, 32), c128, {magma, 2.2}}},
      {"spectral.zsvd.128", 1.5, 5, own,
       Decomposition{Kind::svd, equal(200, 128), c128, {magma, 20.8}}},
      {"spectral.zsvd.mixed", 4, 15, own,
       Decomposition{Kind::svd, mixed(100, 200), c128, {cores, 96.5}}},
      {"spectral.zqr.32", 15, 60, own,
       Decomposition{Kind::qr, equal(2000, 32), c128, {cores, 6.67}}},
      {"spectral.eig.mixed", 12, 50, own,
       Decomposition{Kind::eig, mixed(10000, 32), f64, {cores, 120}}},
      {"spectral.expm.8", 15, 80, own,
       Decomposition{Kind::expm, equal(100000, 8), f64, {torch, 4.63}}},
      {"spectral.expm.32", 4, 10, own,
       Decomposition{Kind::expm, equal(10000, 32), f64, {torch, 2.97}}},

      {"sparse.stencil", 1.2, 1.7, own, SparseProduct{Sparsity::stencil, 128}},
      {"sparse.powerlaw", 1.1, 1.5, own, SparseProduct{Sparsity::powerlaw, 1 << 21}},
      {"sparse.scattered", 0.95, 1.4, own, SparseProduct{Sparsity::scattered, 1 << 21}},
      {"sparse.blocks", 1.3, 1.9, own, SparseProduct{Sparsity::blocks, 1 << 19}},
      {"sparse.cg", 1.5, 3, own, ConjugateGradients{64, 200}},

      {"large.sgemm.8192", 2.3, 4, "cuda", Product{one(8192), DType::f32}, forced},
      {"large.zgemm.8192", 1.9, 3, "cuda", Product{one(8192), DType::c128}, forced},
      {"large.dgemm.16384", 1.2, 1.6, "cuda", Product{one(16384)}, forced},
      {"large.skinny.4", 2.2, 3.1, own,
       Product{.sizes = one(4), .form = Form::inner, .length = 1 << 22}},
      {"large.update.8", 1.7, 2.2, own,
       Product{.sizes = one(8), .form = Form::update, .length = 1 << 22}},
      {"large.tallqr.64", 11, 20, own, TallQr{1 << 20, 64}},
      {"large.tallqr.graded", 4.7, 10, own, TallQr{1 << 20, 64, 14}},
      {"large.posv.32768", 1.6, 4, "cuda", SpdSolve{32768}, Math::emulated},
      {"large.upload", 3, 9, "cuda", Upload{512}},
      {"large.hostgemm.8192", 2, 5, "cuda", StagedProduct{8192}},
  };
  for (const std::string backend : {own, "cuda", "cpu"}) {
    cases.push_back(
        {"start.stencil." + backend, 1 / 1.2, 1, backend, SparseStart{{Sparsity::stencil, 48}}});
    cases.push_back(
        {"start.blocks." + backend, 1 / 1.2, 1, backend, SparseStart{{Sparsity::blocks, 1 << 14}}});
  }
  add_host_sides(cases);
  draw_value_calls(seed, own, cases);
  for (const Draw& draw : draw_sweep(seed)) {
    cases.push_back({draw.name, 1 / sweep_limit, 1 / sweep_margin, "auto", draw});
  }
  return cases;
}

bool selects(const std::string& selector, const std::string& name) {
  return name == selector || name.starts_with(selector + '.');
}

std::string describe(const Case& one) {
  return std::visit([](const auto& work) { return in_words(work); }, one.workload) +
         (one.math == Math::full ? "" : ", emulated");
}

}  // namespace plinalg::bench
