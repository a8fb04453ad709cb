#include <array>
#include <memory>

#include "libraries.hpp"

namespace plinalg::cpu {
namespace {

struct Block {
  std::unique_ptr<std::byte[]> memory;
  Index bytes = 0;
};
using Blocks = std::array<Block, static_cast<std::size_t>(Scratch::matrix) + 1>;

// A static context may still compute after this thread's objects have been destroyed, so the
// blocks hang on a plain pointer.
thread_local Blocks* blocks = nullptr;

struct ReleaseAtThreadExit {
  ~ReleaseAtThreadExit() { release_scratch(); }
};

}  // namespace

void* scratch_bytes(Scratch purpose, Index bytes) {
  thread_local const ReleaseAtThreadExit release;
  if (blocks == nullptr) blocks = new Blocks;
  Block& block = blocks->at(static_cast<std::size_t>(purpose));
  if (bytes > block.bytes) {
    block = {};
    block = {std::make_unique_for_overwrite<std::byte[]>(bytes), bytes};
  }
  return block.memory.get();
}

Operand scratch_like(Operand a, Scratch purpose) {
  const Index spare = a.cols > 1 ? a.rows : 1;
  a.data = scratch_bytes(purpose, (a.elements() + spare) * size_of(a.type));
  a.row_stride = 1;
  a.col_stride = a.rows;
  return a;
}

Operand scratch_copy(const Operand& a, Scratch purpose) {
  const Operand copy = scratch_like(a, purpose);
  run(ops::Copy{a, copy});
  return copy;
}

Operand padded(const Operand& operand, Scratch purpose) {
  return is_complex(operand.type) && !operand.empty() ? scratch_copy(operand, purpose) : operand;
}

void unpad(const Operand& copy, const Operand& operand) {
  if (copy.data != operand.data) run(ops::Copy{copy, operand});
}

void release_scratch() { delete std::exchange(blocks, nullptr); }

}  // namespace plinalg::cpu
