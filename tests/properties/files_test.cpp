// Seeded properties of the readers and writers.
#include <cstring>
#include <random>

#include "fuzz/reader_rules.hpp"
#include "support/files.hpp"

namespace plinalg::test {
namespace {

using Random = std::mt19937_64;

/// Random bits reach every exponent; short decimals and integers take the readers' fast paths.
template <class R>
R random_number(Random& random, unsigned kind) {
  using Limits = std::numeric_limits<R>;
  constexpr R odd_ones[] = {-R{0},
                            Limits::infinity(),
                            -Limits::infinity(),
                            Limits::quiet_NaN(),
                            Limits::denorm_min(),
                            Limits::max()};
  const std::uint64_t bits = random();
  const auto integer = static_cast<R>(static_cast<int>(bits % 20001) - 10000);
  if (kind == 0) return integer;
  if (kind == 1) return integer / 1000;
  if (random() % 8 == 0) return odd_ones[bits % std::size(odd_ones)];
  R number;
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

TEST(FileProperties, EveryFormatRoundTripsBitForBit) {
  const TemporaryFolder folder;
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const DType types[] = {DType::f32, DType::f64, DType::c64, DType::c128};
    with_element(types[seed % 4], [&]<class T>(Type<T>) {
      HostMatrix<T> matrix(random() % 7, random() % 7);
      std::generate_n(reinterpret_cast<Real<T>*>(matrix.data()),
                      matrix.rows() * matrix.cols() * (ComplexElement<T> ? 2 : 1),
                      [&] { return random_number<Real<T>>(random, seed % 3); });
      for (const char* name :
           {"a.mtx", "a.npy", "a.CSV", "a.txt", "a.tsv", "a.npz", "a.mat", "a.npy.gz"}) {
        write_matrix(folder / name, matrix);
        EXPECT_TRUE(same_numbers(read_matrix<T>(folder / name), matrix)) << name << seed;
        std::filesystem::remove(folder / name);
      }
    });
  }
}

/// Small whole numbers are what the reader may take for names, labels or decimal commas.
TEST(FileProperties, EveryTableThatIsWrittenIsRead) {
  const TemporaryFolder folder;
  constexpr double values[] = {0, 0, 1, 1, 2, 3, -0.0, 0.5, 2020, 2021, 1e20, 1.234};
  Random random(1);
  for (int trial = 0; trial < 1500; ++trial) {
    HostMatrix<double> matrix(1 + random() % 3, 1 + random() % 4);
    std::generate_n(matrix.data(), matrix.rows() * matrix.cols(),
                    [&] { return values[random() % std::size(values)]; });
    for (Index j = 0; j < matrix.cols() && trial % 4 < 2; ++j)
      matrix(0, j) = static_cast<double>(trial % 4 * 1999 + j);
    const auto path = folder / (trial % 3 == 0 ? "a.txt" : "a.csv");
    write_matrix(path, matrix);
    EXPECT_TRUE(same_numbers(read_matrix<double>(path), matrix)) << contents_of(path);
    std::filesystem::remove(path);
  }
}

TEST(FileProperties, ADamagedFileIsReadOrRefused) {
  const TemporaryFolder folder;
  const std::string letters = "0123456789 \t\r\n,;.+-eEj\"'()#%";
  for (const auto& seed :
       std::filesystem::recursive_directory_iterator(PLINALG_SOURCE_DIR "/tests/fuzz/seeds")) {
    if (seed.is_directory()) continue;
    const std::string whole = contents_of(seed);
    Random random(1);
    for (int damage = 0; damage < 60; ++damage) {
      std::string bytes = whole;
      for (int i = 0; i < damage % 4; ++i) {
        bytes.replace(random() % (bytes.size() + 1), random() % 3, random() % 3,
                      letters[random() % letters.size()]);
      }
      EXPECT_EQ(broken_rule(folder / seed.path().filename(), bytes), "") << bytes;
    }
  }
}

}  // namespace
}  // namespace plinalg::test
