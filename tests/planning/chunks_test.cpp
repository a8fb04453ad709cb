#include <gtest/gtest.h>

#include <cuda_device/chunks.hpp>
#include <random>

namespace plinalg::gpu {
namespace {

TEST(Chunks, CopyEveryByteOfABlockOnceAndNoOther) {
  std::mt19937 engine(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(engine() % most); };
  for (int turn = 0; turn < 300; ++turn) {
    const Index run_bytes = up_to(3000);
    const Index runs = up_to(9);
    const Index to_pitch = run_bytes + (up_to(2) - 1) * up_to(70);
    const Index from_pitch = run_bytes + (up_to(2) - 1) * up_to(70);
    const Index margin = up_to(64);
    std::vector<unsigned char> from(runs * from_pitch);
    std::ranges::generate(from, [&] { return up_to(255); });
    std::vector<unsigned char> found(runs * to_pitch + 2 * margin);
    std::vector<unsigned char> expected = found;
    for (Index run = 0; run < runs; ++run) {
      std::copy_n(&from[run * from_pitch], run_bytes, &expected[margin + run * to_pitch]);
    }

    const Index most_bytes = up_to(8000);
    const Chunks chunks({.to = &found[margin],
                         .from = from.data(),
                         .run_bytes = run_bytes,
                         .runs = runs,
                         .to_pitch = to_pitch,
                         .from_pitch = from_pitch},
                        most_bytes);
    Index copied = 0;
    for (Index i = 0; i < chunks.size(); ++i) {
      const backend::Transfer chunk = chunks[i];
      EXPECT_LE(chunk.run_bytes * chunk.runs, most_bytes);
      EXPECT_LE(chunk.run_bytes, chunks[0].run_bytes);
      EXPECT_LE(chunk.runs, chunks[0].runs);
      copy_past_caches(chunk);
      copied += chunk.run_bytes * chunk.runs;
    }
    EXPECT_EQ(copied, run_bytes * runs);
    ASSERT_EQ(found, expected) << turn;
  }
}

}  // namespace
}  // namespace plinalg::gpu
