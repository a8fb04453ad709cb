#include <gmock/gmock.h>

#include <cuda/vendor/emulation/emulation_plan.hpp>
#include <numeric>
#include <random>

#include "planning/gpus.hpp"

namespace plinalg::cuda::emulation {
namespace {

constexpr std::array types{DType::f32, DType::f64, DType::c64, DType::c128};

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
    EXPECT_LT(speed_up({512, 512, 512}, type, test::h100().gpu), 1);
    EXPECT_LT(speed_up({16384, 16384, 64}, type, test::h100().gpu), 1);
    EXPECT_GT(speed_up({16384, 16384, 16384}, type, test::h100().gpu), 1);
  }
  EXPECT_LT(speed_up({2048, 2048, 2048}, DType::f64, test::h100().gpu), 1);
  EXPECT_GT(speed_up({2048, 2048, 2048}, DType::f64, test::rtx_4090().gpu), 3);
}

TEST(Emulation, GainsMostWhereFp64IsWeakBesideInt8) {
  const auto gain = [](const test::Card& card) {
    return speed_up({8192, 8192, 8192}, DType::f64, card.gpu);
  };
  EXPECT_GT(gain(test::t4()), 5);
  EXPECT_GT(gain(test::b200()), 2.5);
  EXPECT_LT(gain(test::a100()), 1.5);
}

TEST(Refinement, NeedsALargeMatrixAndFewRightHandSides) {
  EXPECT_TRUE(refinement_pays(32768, 1, test::h100().gpu));
  EXPECT_FALSE(refinement_pays(32768, 1000, test::h100().gpu));
  EXPECT_FALSE(refinement_pays(4096, 1, test::h100().gpu));
  EXPECT_TRUE(refinement_pays(4096, 1, test::rtx_4090().gpu));
}

}  // namespace
}  // namespace plinalg::cuda::emulation
