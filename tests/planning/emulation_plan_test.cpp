#include <gmock/gmock.h>

#include <cuda/vendor/emulation/emulation_plan.hpp>
#include <numeric>
#include <random>

namespace plinalg::cuda::emulation {
namespace {

constexpr std::array types{DType::f32, DType::f64, DType::c64, DType::c128};

const gpu::Properties h100{.multiprocessors = 132,
                           .capability = 90,
                           .cycles_per_second = 1.98e9,
                           .bytes_per_second = 3.35e12};
const gpu::Properties rtx_4090{.multiprocessors = 128,
                               .capability = 89,
                               .single_to_double = 64,
                               .cycles_per_second = 2.5e9,
                               .bytes_per_second = 1e12};

TEST(Moduli, AreCoprimeAndTheirSumsFit32Bits) {
  for (const DType type : types) {
    const auto modulus = [&](int i) {
      return scheme_for(type).planes.at(is_complex(type) ? 2 * i : i).modulus;
    };
    for (int i = 0; i < moduli_for(type); ++i) {
      for (int j = 0; j < i; ++j) EXPECT_EQ(std::gcd(modulus(i), modulus(j)), 1U);
      const Index residue = modulus(i) / 2;
      EXPECT_LT(most_depth * residue * residue * (is_complex(type) ? 2 : 1), Index{1} << 31U);
    }
  }
}

TEST(Moduli, PutAnIntegerTogetherFromItsResidues) {
  std::mt19937_64 engine(1);
  for (const DType type : {DType::f32, DType::f64}) {
    const Scheme& scheme = scheme_for(type);
    for (int turn = 0; turn < 100; ++turn) {
      const Uint128 value = (Uint128{engine()} << 64U | engine()) % scheme.product;
      Uint128 sum = 0;
      for (int i = 0; i < moduli_for(type); ++i) {
        sum += scheme.shares.at(i)[0].weight * (value % scheme.planes.at(i).modulus);
        sum %= scheme.product;
      }
      EXPECT_TRUE(sum == value) << name_of(type) << ", turn " << turn;
    }
  }
}

TEST(EmulatedTiles, StayWithinTheBudget) {
  std::mt19937 engine(1);
  const auto up_to = [&](unsigned bits) { return 1 + static_cast<Index>(engine() >> (32 - bits)); };
  for (int turn = 0; turn < 500; ++turn) {
    const DType type = types.at(turn % types.size());
    const Sizes sizes{up_to(1 + engine() % 20), up_to(1 + engine() % 20), up_to(1 + engine() % 24)};
    const Index budget = Index{1} << (20 + engine() % 14);
    const Sizes tile = tiles_within(budget, sizes, type).value_or(Sizes{});
    EXPECT_GT(std::min({tile.m, tile.n, tile.k}), 0) << turn;
    EXPECT_LE(tile.k, most_depth) << turn;
    EXPECT_LE(Layout(tile, type).total(), budget) << turn;
  }
  EXPECT_FALSE(tiles_within(1000, {64, 64, 64}, DType::f64));
}

TEST(Emulation, StepsAsideWhereItIsSlower) {
  for (const DType type : types) {
    EXPECT_LT(speed_up({512, 512, 512}, type, h100), 1);
    EXPECT_LT(speed_up({16384, 16384, 64}, type, h100), 1);
    EXPECT_GT(speed_up({16384, 16384, 16384}, type, h100), 1);
  }
  EXPECT_LT(speed_up({2048, 2048, 2048}, DType::f64, h100), 1);
  EXPECT_GT(speed_up({2048, 2048, 2048}, DType::f64, rtx_4090), 3);
}

TEST(Refinement, NeedsALargeMatrixAndFewRightHandSides) {
  EXPECT_TRUE(refinement_pays(32768, 1, h100));
  EXPECT_FALSE(refinement_pays(32768, 1000, h100));
  EXPECT_FALSE(refinement_pays(4096, 1, h100));
  EXPECT_TRUE(refinement_pays(4096, 1, rtx_4090));
}

}  // namespace
}  // namespace plinalg::cuda::emulation
