// The host's share of a GPU copy, with a thread in place of the link.
#include <gmock/gmock.h>

#include <cstring>
#include <cuda_device/staged_copy.hpp>
#include <future>
#include <random>

namespace plinalg::gpu {
namespace {

using backend::Transfer;
using Bytes = std::vector<char>;

void copy_runs(const Transfer& transfer) {
  for (Index run = 0; run < transfer.runs; ++run) {
    std::memcpy(static_cast<char*>(transfer.to) + run * transfer.to_pitch,
                static_cast<const char*>(transfer.from) + run * transfer.from_pitch,
                transfer.run_bytes);
  }
}

/// A ring of buffers, and a link that copies each chunk on another thread.
class ThreadLink final : public Link {
 public:
  ThreadLink(Index slots, Index chunk_bytes) : memory_(slots, Bytes(chunk_bytes)), copies_(slots) {
    for (Bytes& buffer : memory_) buffers.push_back(buffer.data());
  }

  void enqueue(const Transfer& chunk, Index slot) override {
    if (chunks_until_failure-- == 0) throw std::runtime_error("the link has failed");
    EXPECT_LE(chunk.run_bytes * chunk.runs, std::ssize(memory_[slot]));
    copies_[slot] = std::async(std::launch::async, copy_runs, chunk);
  }
  bool has_crossed(Index slot) override {
    if (copies_[slot].wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    copies_[slot].get();
    return true;
  }
  void drain() noexcept override {
    for (std::future<void>& copy : copies_) copy = {};
  }
  [[nodiscard]] bool is_idle() const {
    return std::ranges::none_of(copies_, &std::future<void>::valid);
  }

  std::vector<char*> buffers;
  Index chunks_until_failure = -1;

 private:
  std::vector<Bytes> memory_;
  std::vector<std::future<void>> copies_;
};

/// The host's side as a packer gives it: runs a pitch apart.
struct RunPacker : backend::Packer {
  RunPacker(char* first, Index bytes_per_run, Index bytes_per_pitch)
      : data(first), run_bytes(bytes_per_run), pitch(bytes_per_pitch) {
    pack = [](const Packer* self, Index offset, Index bytes, void* to) noexcept {
      static_cast<const RunPacker*>(self)->for_each_run(
          offset, bytes, [&](char* at, Index done, Index part) {
            std::memcpy(static_cast<char*>(to) + done, at, part);
          });
    };
    unpack = [](const Packer* self, Index offset, Index bytes, const void* from) noexcept {
      static_cast<const RunPacker*>(self)->for_each_run(
          offset, bytes, [&](char* at, Index done, Index part) {
            std::memcpy(at, static_cast<const char*>(from) + done, part);
          });
    };
    find_packed = [](const Packer* self, Index offset, const void** address) noexcept {
      const auto& runs = *static_cast<const RunPacker*>(self);
      *address = runs.data + offset / runs.run_bytes * runs.pitch + offset % runs.run_bytes;
      return runs.run_bytes - offset % runs.run_bytes;
    };
  }

  template <class Copy>
  void for_each_run(Index offset, Index bytes, Copy copy) const {
    // It is asked for whole elements alone.
    EXPECT_EQ(offset % element_bytes, 0);
    EXPECT_EQ(bytes % element_bytes, 0);
    for (Index done = 0, part = 0; done < bytes; done += part) {
      const Index within = (offset + done) % run_bytes;
      part = std::min(bytes - done, run_bytes - within);
      copy(data + (offset + done) / run_bytes * pitch + within, done, part);
    }
  }

  static constexpr Index element_bytes = 4;
  char* data;
  Index run_bytes;
  Index pitch;
};

/// A transfer of a random shape between two blocks with margins, through a ring of a random size.
class RandomCopy {
 public:
  RandomCopy(unsigned seed, Location destination, bool packs) : engine_(seed) {
    const bool is_long = up_to(2) == 1;
    const Index run_bytes = RunPacker::element_bytes * up_to(is_long ? 150000 : 500);
    const Index runs = up_to(is_long ? 4 : 1500);
    const auto pitch = [&] { return run_bytes + (up_to(2) - 1) * up_to(70); };
    Transfer transfer{.destination = destination,
                      .run_bytes = run_bytes,
                      .runs = runs,
                      .to_pitch = pitch(),
                      .from_pitch = pitch()};
    const Index margin = up_to(64);
    from_.resize(runs * transfer.from_pitch);
    for (std::size_t i = 0; i + 4 <= from_.size(); i += 4) {
      const auto word = static_cast<std::uint32_t>(i * 2654435761U + seed);
      std::memcpy(&from_[i], &word, 4);
    }
    expected_ = found_ = Bytes(runs * transfer.to_pitch + 2 * margin, 'm');
    transfer.from = from_.data();
    transfer.to = &expected_[margin];
    copy_runs(transfer);
    transfer.to = &found_[margin];
    if (packs && destination == Location::device) {
      transfer.from = nullptr;
      transfer.packer =
          &packer_.emplace(from_.data(), run_bytes, std::exchange(transfer.from_pitch, run_bytes));
    } else if (packs) {
      transfer.to = nullptr;
      transfer.packer =
          &packer_.emplace(&found_[margin], run_bytes, std::exchange(transfer.to_pitch, run_bytes));
    }
    const Index chunk_bytes = 128 * (200 + up_to(2000));
    link_ = std::make_unique<ThreadLink>(up_to(5), chunk_bytes);
    staged_ = std::make_unique<StagedCopy>(transfer, *link_, link_->buffers, chunk_bytes);
  }

  [[nodiscard]] StagedCopy* staged() const { return staged_.get(); }
  [[nodiscard]] bool has_arrived() const { return found_ == expected_; }

 private:
  Index up_to(Index most) { return 1 + static_cast<Index>(engine_() % most); }

  std::mt19937 engine_;
  Bytes from_;
  Bytes found_;
  Bytes expected_;
  std::optional<RunPacker> packer_;
  std::unique_ptr<ThreadLink> link_;
  std::unique_ptr<StagedCopy> staged_;
};

class StagedCopies : public testing::Test {
 protected:
  void run(const std::vector<StagedCopy*>& copies, unsigned workers) {
    StagedCopy::run(copies, pool_, detail::allowed_cores(), static_cast<int>(workers));
  }

 private:
  detail::ThreadPool pool_{[](int /*started*/) { return true; }};
};

TEST_F(StagedCopies, MoveEveryByteAndNoOther) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomCopy copy(seed, seed % 2 == 0 ? Location::device : Location::host, seed % 4 < 2);
    run({copy.staged()}, seed % 5);
    ASSERT_TRUE(copy.has_arrived()) << seed;
  }
}

TEST_F(StagedCopies, CrossBothWaysAtOnce) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const RandomCopy upload(seed, Location::device, seed % 2 == 0);
    const RandomCopy download(seed + 100, Location::host, seed % 4 < 2);
    run({upload.staged(), download.staged()}, seed % 5);
    ASSERT_TRUE(upload.has_arrived() && download.has_arrived()) << seed;
  }
}

TEST_F(StagedCopies, LeaveNothingRunningWhenTheLinkFails) {
  constexpr Index chunk_bytes = 1 << 17;
  constexpr Index chunks = 8;
  const Bytes from(chunks * chunk_bytes, 'f');
  for (const Location destination : {Location::device, Location::host}) {
    for (Index failing = 0; failing < chunks; ++failing) {
      Bytes to(from.size());
      ThreadLink link(3, chunk_bytes);
      link.chunks_until_failure = failing;
      const auto copy = [&] {
        StagedCopy staged({.destination = destination,
                           .to = to.data(),
                           .from = from.data(),
                           .run_bytes = std::ssize(from),
                           .runs = 1},
                          link, link.buffers, chunk_bytes);
        run({&staged}, 3);
      };
      EXPECT_THROW(copy(), std::runtime_error);
      EXPECT_TRUE(link.is_idle());
      copy();
      EXPECT_TRUE(to == from);
    }
  }
}

}  // namespace
}  // namespace plinalg::gpu
