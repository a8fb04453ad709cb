// What the CUDA plugins take, so that losing an operation, a type or a size class fails without a
// GPU.
#include <gmock/gmock.h>

#include <cuda/vendor/index_plan.hpp>
#include <cuda_kernels/divide/divide_plan.hpp>
#include <cuda_kernels/general/general_plan.hpp>
#include <cuda_kernels/orthogonal/qr_plan.hpp>
#include <cuda_kernels/orthogonal/spectral_plan.hpp>
#include <cuda_kernels/solvers/solver_plan.hpp>
#include <cuda_kernels/terms_plan.hpp>
#include <map>

#include "conformance/edges.hpp"
#include "planning/sampled_call.hpp"

namespace plinalg::kernels {
namespace {

using test::matrix;
using testing::ElementsAre;
using testing::HasSubstr;

const gpu::Properties hopper{.shared_bytes = 227 * 1024};
const gpu::Properties turing{.shared_bytes = 64 * 1024};

/// The largest side in f32, f64, c64 and c128.
using Sides = std::array<Index, 4>;
constexpr Index any = 0;
constexpr Index none = -1;

template <class Op>
Sides sides_of(Op op, const gpu::Properties& gpu) {
  Sides sides{};
  Index* next = sides.data();
  for (const DType type : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    ops::for_each_operand(op, [&](backend::Operand& x, const ops::Slot&) { x.type = type; });
    const Terms stated = terms(op, type, gpu);
    *next++ = stated.covers_type ? stated.max_extent : none;
  }
  return sides;
}

using Coverage = std::map<std::string, Sides>;

template <class... Ops>
Coverage coverage(ops::List<Ops...> /*list*/, const gpu::Properties& gpu, Index side = 5) {
  Coverage found;
  const auto add = [&]<class Op>(Op op) {
    ops::for_each_operand(op, [&](backend::Operand& x, const ops::Slot&) { x.rows = side; });
    if constexpr (HasKernel<Op>) found[Op::name] = sides_of(op, gpu);
  };
  (add(Ops{}), ...);
  return found;
}

Coverage expected(Sides solvers, Sides spectral) {
  Coverage all{{"expm", {128, 128, 128, 128}}};
  for (const char* name :
       {"gemm", "syrk", "spmm", "screen_rows", "screen_lu", "judge_qr", "lstsq"}) {
    all[name] = {any, any, any, any};
  }
  for (const char* name :
       {"trsm", "potrf", "potrs", "posv", "getrf", "getrs", "gesv", "solve", "det", "cholesky",
        "judge_cholesky", "solve_cholesky", "keep_undecided", "screened_getrf", "settle_lu"}) {
    all[name] = solvers;
  }
  for (const char* name : {"geqrf", "orgqr", "ormqr", "geev", "eig"})
    all[name] = {512, 512, 512, 512};
  for (const char* name : {"syevd", "gesvd"}) all[name] = spectral;
  for (const char* name : {"eigh", "svd"}) all[name] = {4, 4, 4, 4};
  return all;
}

TEST(KernelCoverage, IsPinnedOnAnH100) {
  EXPECT_EQ(coverage(ops::Every{}, hopper),
            expected({512, 512, 512, 512}, {1024, 1024, 1024, 1024}));
}

TEST(KernelCoverage, IsPinnedFor64KB) {
  EXPECT_EQ(coverage(ops::Every{}, turing), expected({192, 192, 192, 192}, {512, 512, 512, 512}));
}

TEST(KernelCoverage, ReachesFurtherForBatches) {
  const auto batch_of = [](const backend::ShapeTable& table) {
    return backend::Operand{.table = &table};
  };
  const backend::ShapeTable square{.sides = {2000, 2000}};
  const backend::ShapeTable tall{.sides = {1 << 20, 1024}};
  for (const gpu::Properties& gpu : {hopper, turing}) {
    EXPECT_THAT(sides_of(ops::Posv{batch_of(square)}, gpu), testing::Each(2048));
    EXPECT_THAT(sides_of(ops::Gesv{batch_of(square)}, gpu), testing::Each(2048));
    EXPECT_THAT(sides_of(ops::Geqrf{batch_of(square)}, gpu), testing::Each(1024));
    EXPECT_THAT(sides_of(ops::Geqrf{batch_of(tall)}, gpu), testing::Each(1 << 30));
  }
}

TEST(KernelCoverage, HasEveryTypeForTinyItems) {
  for (const auto& [name, sides] : coverage(ops::Every{}, turing, tiny::side)) {
    EXPECT_THAT(sides, testing::Each(testing::Ne(none))) << name;
  }
}

TEST(KernelCoverage, HasNoLimitForOneTallRealMatrix) {
  const backend::Operand a = matrix(2048, 256);
  const backend::Operand tau = matrix(256, 1);
  constexpr Sides tall{any, any, 512, 512};
  EXPECT_EQ(sides_of(ops::Geqrf{a, tau}, hopper), tall);
  EXPECT_EQ(sides_of(ops::Orgqr{a, tau}, hopper), tall);
  EXPECT_EQ(sides_of(ops::Ormqr{a, tau, a}, hopper), tall);
  EXPECT_EQ(sides_of(ops::Geqrf{matrix(2047, 1), tau}, hopper)[0], 512);
  EXPECT_EQ(sides_of(ops::Geqrf{matrix(2048, 257), tau}, hopper)[0], 512);
}

/// The last side of each class of squares.
std::vector<Index> edges_of(Index limit, const std::function<int(Shape)>& place) {
  std::vector<Index> edges;
  for (Index side = 1; side <= limit; ++side) {
    if (side == limit || place({side, side}) != place({side + 1, side + 1})) {
      edges.push_back(side);
    }
  }
  return edges;
}

TEST(KernelCoverage, EverySizeClassIsPinnedAndHasConformanceCases) {
  using namespace orthogonal;
  const solvers::Classifier classify(1000, 512, 132);
  const auto of_solvers = edges_of(512, [&](Shape shape) { return classify(shape, 1).rows; });
  const auto of_qr = edges_of(512, geqrf_class_of);
  const auto of_q = edges_of(512, [](Shape shape) { return strip_class_of(shape.rows); });
  const auto of_spectral = edges_of(64, [](Shape shape) { return spectral_class_of(shape); });
  const auto of_divided =
      edges_of(1024, [](Shape shape) { return divide::class_side(shape.rows); });
  EXPECT_THAT(of_solvers,
              ElementsAre(4, 8, 16, 32, 48, 64, 80, 96, 112, 128, 160, 192, 256, 384, 512));
  EXPECT_THAT(of_qr, ElementsAre(8, 16, 32, 64, 128, 256, 512));
  EXPECT_THAT(of_q, ElementsAre(16, 32, 64, 128, 256, 512));
  EXPECT_THAT(of_spectral, ElementsAre(4, 8, 12, 16, 24, 32, 40, 48, 56, 64));
  EXPECT_THAT(of_divided, ElementsAre(16, 32, 64, 128, 256, 512, 1024));

  namespace edges = conformance::edges;
  std::vector<Index> tested(edges::small.begin(), edges::small.end());
  EXPECT_THAT(tested, testing::IsSupersetOf(of_spectral));
  std::vector<Index> spectral = tested;
  spectral.insert(spectral.end(), edges::spectral.begin(), edges::spectral.end());
  spectral.insert(spectral.end(), {edges::large.back(), edges::huge.front()});
  EXPECT_THAT(spectral, testing::IsSupersetOf(general::eig_sides));
  EXPECT_THAT(spectral, testing::IsSupersetOf(of_divided));
  tested.insert(tested.end(), edges::medium.begin(), edges::medium.end());
  tested.insert(tested.end(), edges::large.begin(), edges::large.end());
  EXPECT_THAT(tested, testing::IsSupersetOf(general::expm_sides));
  EXPECT_THAT(tested, testing::Contains(general::most_expm_side));
  for (const auto& sides : {of_solvers, of_qr, of_q}) {
    EXPECT_THAT(tested, testing::IsSupersetOf(sides));
  }
}

TEST(KernelCoverage, OblongSvdsHaveCasesOnBothSidesOfTheirClassesEdges) {
  for (const Index side : conformance::edges::oblong) {
    const auto share = [](Shape shape) {
      return orthogonal::share_of(orthogonal::spectral_class_of(shape));
    };
    const auto shapes = conformance::edges::oblong_around(side);
    EXPECT_EQ(share(shapes.front()).side, side);
    EXPECT_EQ(share(shapes.front()).row_length, 0);
    EXPECT_GT(share(shapes.back()).side, side);
  }
}

TEST(VendorCoverage, EndsWhereAnIndexCouldOverflow) {
  const auto refusal = [](backend::Operand a, bool wide_indices) -> std::string {
    a.type = DType::f32;
    const char* reason = cuda::index_refusal(a, wide_indices);
    return reason != nullptr ? reason : "";
  };
  constexpr Index most = (Index{1} << 31U) - 1;
  for (const bool transposed : {false, true}) {
    const auto turned = [&](const backend::Operand& a) { return transposed ? a.t() : a; };
    EXPECT_EQ(refusal(turned(matrix(most, 1)), true), "");
    EXPECT_THAT(refusal(turned(matrix(most + 1, 1)), true), HasSubstr("sides below 2^31"));
    EXPECT_EQ(refusal(turned(matrix(most / 4, 1)), false), "");
    EXPECT_THAT(refusal(turned(matrix(most / 4 + 1, 1)), false), HasSubstr("under 2 GiB"));
    EXPECT_EQ(refusal(turned(matrix(46341, 46341)), true), "");
    EXPECT_EQ(refusal(turned(matrix(46340, 46340)), false), "");
    EXPECT_THAT(refusal(turned(matrix(46341, 46341)), false), HasSubstr("2^31 elements"));
    EXPECT_THAT(refusal(turned(matrix(2 * most, 2).block(0, 0, 1, 2)), true),
                HasSubstr("2 GiB apart"));
  }
}

TEST(VendorCoverage, HalvesTheLongestSideOfAProduct) {
  constexpr Index side = 5001;
  constexpr Index cut = 3072;
  std::vector<double> memory(3 * side);
  const auto stored = [&](Index rows, Index cols) {
    backend::Operand x = matrix(rows, cols);
    x.data = memory.data();
    return x;
  };
  const auto place = [&](const backend::Operand& x) {
    return std::array{static_cast<double*>(x.data) - memory.data(), x.rows, x.cols};
  };
  const auto halves = [&](Index m, Index n, Index k) {
    const backend::Operand zero = backend::Operand::from_number(0, DType::f64);
    return cuda::halves_of({zero, stored(m, k), stored(k, n), zero, stored(m, n)});
  };
  const auto tall = halves(side, 3, 2);
  EXPECT_THAT(place(tall[0].c), ElementsAre(0, cut, 3));
  EXPECT_THAT(place(tall[1].c), ElementsAre(cut, side - cut, 3));
  EXPECT_THAT(place(tall[1].a), ElementsAre(cut, side - cut, 2));
  const auto wide = halves(3, side, 2);
  EXPECT_THAT(place(wide[1].c), ElementsAre(3 * cut, 3, side - cut));
  EXPECT_THAT(place(wide[1].b), ElementsAre(2 * cut, 2, side - cut));
  EXPECT_TRUE(wide[1].beta.is_number(0));
  const auto deep = halves(3, 2, side);
  EXPECT_THAT(place(deep[1].a), ElementsAre(3 * cut, 3, side - cut));
  EXPECT_THAT(place(deep[1].b), ElementsAre(cut, side - cut, 2));
  EXPECT_TRUE(deep[0].beta.is_number(0));
  EXPECT_TRUE(deep[1].beta.is_number(1));
}

}  // namespace
}  // namespace plinalg::kernels
