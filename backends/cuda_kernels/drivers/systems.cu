// Sends each size class of `Solve` and `Det` to its kernel.
#include "../tiny/tiny.hpp"
#include "systems.cuh"

namespace plinalg::kernels {
namespace drivers {
namespace {

void screen(const Systems& systems, const backend::Call& call, gpu::Device& device) {
  if (tiny::holds(systems.a)) return launch_tiny(systems, call.count, device.stream());
  const solvers::Classifier classify(call.count, call.extent, device.properties().multiprocessors);
  const Buckets buckets = buckets_of(systems.a, call, device, [&](const ShapeBounds& shape_of) {
    return std::max(8, classify(shape_of(systems.a), 0).rows);
  });
  const auto is_blocked = [&](int rows, Index extent) {
    return std::min<Index>(rows, extent) > most_register_side(call.type);
  };
  const auto bytes_each = [&](int rows) {
    return blocked_bytes(call.type, std::min(rows, static_cast<int>(call.extent)));
  };
  Index bytes = 0;
  for (const Bucket& bucket : buckets.list) {
    if (is_blocked(bucket.size_class, bucket.extent))
      bytes += bucket.count * bytes_each(bucket.size_class);
  }
  const gpu::Buffer memory =
      bytes > 0 ? device.temporary(bytes + sizeof(Index) * call.count) : nullptr;
  char* const first = static_cast<char*>(memory.get());
  Index used = 0;
  launch_buckets(buckets, device, [&](int rows, const Members& members, const gpu::Queue& queue) {
    if (!is_blocked(rows, members.extent))
      return launch_in_groups(systems, rows, members, queue.stream);
    launch_blocked(systems, rows, members, call.count,
                   {first + used, reinterpret_cast<Index*>(first + bytes)}, queue);
    used += members.count * bytes_each(rows);
  });
}

}  // namespace
}  // namespace drivers

void run(const ops::Solve& op, const backend::Call& call, gpu::Device& device) {
  const drivers::Systems systems{.a = op.a,
                                 .b = op.b,
                                 .x = op.x,
                                 .status = op.status,
                                 .allows_near_singular = op.allows_near_singular};
  if (!op.only_undecided) drivers::screen(systems, call, device);
  drivers::solve_with_care(systems, call.count, device);
}

void run(const ops::Det& op, const backend::Call& call, gpu::Device& device) {
  const drivers::Systems systems{op.a, {}, {}, op.status, op.log_abs, op.sign, op.value};
  if (!op.only_undecided) drivers::screen(systems, call, device);
  drivers::find_determinants_with_care(systems, call.count, device);
}

}  // namespace plinalg::kernels
