#include "divide.cuh"

namespace plinalg::kernels::divide {
namespace {

constexpr Index application_bytes = 128;
static_assert(sizeof(reflectors::Application<double>) <= application_bytes);

/// A slot, and for each set its triangles and its application.
Index bytes_each(const Problem& problem, int blocks) {
  return SlotLayout(problem, blocks).end +
         problem.sets *
             (reflectors::triangle_bytes(problem.type, problem.cols) + application_bytes);
}

}  // namespace

Rounds::Rounds(const Operands& operands, bool is_hermitian, std::span<const Bucket> buckets,
               gpu::Device& device)
    : operands_(operands) {
  if (buckets.empty()) return;
  const Shape most = operands.a.largest();
  const int sets = (operands.u.present() ? 1 : 0) + (operands.v.present() ? 1 : 0);
  double needed = 0;
  double allowed = 0;
  for (const Bucket& bucket : buckets) {
    const auto rows = static_cast<int>(bucket.extent);
    const auto cols = static_cast<int>(std::min({bucket.extent, most.rows, most.cols}));
    shares_.push_back({bucket.first, {operands.a.type, is_hermitian, rows, cols, sets}});
    needed += ops::volume(bucket.count, bytes_each(shares_.back().problem, 1));
    allowed += 3 * ops::volume(bucket.least_elements, size_of(operands.a.type));
  }
  allowed += 0x1p20 * 240;
  Index bytes = 0;
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    Share& share = shares_[i];
    const Index count = buckets[i].count;
    share.per_round = items_per_round(
        count, 1, static_cast<Index>(std::min(1.0, allowed / needed) * static_cast<double>(count)));
    share.blocks =
        reduction_blocks(share.problem, share.per_round, device.properties().multiprocessors);
    share.offset =
        std::exchange(bytes, bytes + share.per_round * bytes_each(share.problem, share.blocks));
  }
  workspace_ = static_cast<char*>(device.workspace(bytes, 0, 1));
}

void Rounds::launch(const Members& bucket, const gpu::Queue& queue) const {
  const Share& share = *std::ranges::find(shares_, bucket.first, &Share::first_member);
  const Problem& problem = share.problem;
  const SlotLayout at(problem, share.blocks);
  char* const first = workspace_ + share.offset;
  char* const applications = first + share.per_round * at.end;
  char* const triangles = applications + share.per_round * problem.sets * application_bytes;
  for_each_round(bucket, share.per_round, [&](const Members& members) {
    const Slots slots{problem, at, first, members.count};
    load(operands_, members, slots, applications, queue.stream);
    reduce(slots, share.blocks, queue);
    merge(slots, operands_.status, members, queue.stream);
    if (problem.sets == 0) return;
    multiply_merges(slots, queue);
    const Index most_cols = std::max(operands_.u.largest().cols, operands_.v.largest().cols);
    reflectors::apply(problem.type,
                      {applications, members.count * problem.sets, problem.cols,
                       std::min<Index>(most_cols, problem.rows)},
                      triangles, queue.stream);
  });
}

}  // namespace plinalg::kernels::divide
