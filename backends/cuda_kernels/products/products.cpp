#include "products.hpp"

#include "product.hpp"
#include "product_plan.hpp"
#include "resident_lists.hpp"
#include "skinny.hpp"

namespace plinalg::kernels {
namespace products {
namespace {

Sizes sizes_of(const Product& product, Index item) {
  const backend::Operand c = product.c.item(item);
  return {c.rows, c.cols, product.a.item(item).cols};
}

Product transposed(const Product& product) {
  Product result = product;
  result.a = product.b.t();
  result.b = product.a.t();
  result.c = product.c.t();
  if (product.part != Part::all) {
    result.part = product.part == Part::lower ? Part::upper : Part::lower;
  }
  return result;
}

/// The kernels write down columns, so a row-major C is computed as its transpose.
Product oriented(const Product& product) {
  const bool by_rows = (product.c.layouts() & backend::layout::transposed) != 0;
  return product.c.is_plain() || !by_rows ? product : transposed(product);
}

void enqueue(const Product& product, const Launch& launch, JobTable table,
             const gpu::Queue& queue) {
  with_element(product.c.type, [&]<class T>(Type<T>) {
    launch_jobs<dtype_of<T>>(product, launch.size, launch.schedule, table, queue);
  });
}

std::vector<Piece> pieces_of(const Product& product, std::span<const Job> jobs) {
  std::vector<Piece> pieces;
  pieces.reserve(jobs.size());
  for (const Job& job : jobs) pieces.push_back(listed_piece_of(job, layouts_of(product, job.item)));
  return pieces;
}

struct RaggedPlan {
  std::vector<Launch> launches;
  /// The pieces of each launch.
  std::vector<gpu::Buffer> lists;
  /// For the one launch whose blocks claim jobs.
  gpu::Buffer claimed;
};

RaggedPlan resident_plan(const Product& product, Index count, const Machine& machine,
                         gpu::Device& device) {
  std::vector<Sizes> items(count);
  for (Index item = 0; item < count; ++item) items[item] = sizes_of(product, item);
  RaggedPlan plan{plan_ragged(items, product.part, machine)};
  for (Launch& launch : plan.launches) {
    const std::vector<Job> jobs = std::move(launch.list);
    plan.lists.push_back(device.upload(pieces_of(product, jobs)));
  }
  plan.claimed = device.upload(std::vector<unsigned>{0});
  return plan;
}

/// False if the product is a batch, or needs tiles.
bool multiply_skinny(const Product& product, const gpu::Queue& queue) {
  if (product.has_tables()) return false;
  const Sizes sizes = sizes_of(product, 0);
  const Kernel kernel =
      kernel_for(sizes, product.c.type, queue.device.properties().single_to_double <= 2);
  const Product upright = sizes.m < sizes.n ? transposed(product) : product;
  if (kernel == Kernel::vector) multiply_vector(upright, queue);
  if (kernel == Kernel::deep) multiply_deep(upright, queue);
  if (kernel == Kernel::tall) multiply_tall(upright, queue);
  return kernel != Kernel::tiles;
}

/// Stacks need no table: an item stride says as much.
Product without_tables(Product product) {
  for (backend::Operand* operand : {&product.a, &product.b, &product.c}) {
    if (operand->table == nullptr) continue;
    const Index step = operand->table->device.step;
    *operand = operand->item(0);
    operand->item_stride = step / size_of(operand->type);
  }
  return product;
}

void multiply(Product given, const backend::Call& call, gpu::Device& device) {
  const Sizes most{given.c.largest().rows, given.c.largest().cols, given.a.largest().cols};
  if (is_tiny(most)) return multiply_tiny(oriented(given), call.count, device.stream());
  if (given.a.is_uniform() && given.b.is_uniform() && given.c.is_uniform())
    given = without_tables(given);
  if (call.count == 1 && multiply_skinny(given, gpu::Queue(device))) return;
  const Product product = oriented(given);
  const gpu::Properties& gpu = device.properties();
  const Machine machine{product.c.type, fitting_tile_shapes(product.c.type, gpu),
                        gpu.multiprocessors};
  if (!product.has_tables()) {
    const Launch launch = plan_uniform(sizes_of(product, 0), call.count, product.part, machine);
    enqueue(product, launch, {}, gpu::Queue(device));
    return;
  }
  // Listing the tiles of small items takes far longer than multiplying them once.
  constexpr Index small_side = 64;
  if (suits_bounded_plan(most) && (call.any(&backend::Operand::is_device_only) ||
                                   (call.is_one_off && std::max(most.m, most.n) <= small_side))) {
    const Sizes bound{product.c.largest().rows, product.c.largest().cols, most.k};
    return enqueue(product, plan_bounded(bound, call.count, product.part, machine), {},
                   gpu::Queue(device));
  }
  if (call.is_one_off && suits_listing_on_device(most, call.count) &&
      !call.any(&backend::Operand::can_change)) {
    const ResidentLists lists = list_on_device(product, call, machine, device);
    const gpu::Lanes lanes(device, std::ssize(lists.launches));
    for (Index i = 0; i < std::ssize(lists.launches); ++i) {
      enqueue(product, lists.launches[i], {lists.pieces[i]}, gpu::Queue(device, lanes, i));
    }
    return;
  }
  const auto plan =
      backend::plan_for(call, [&] { return resident_plan(product, call.count, machine, device); });
  // Without the plan's counter a launch takes one from its workspace, which a graph of the
  // program's has to itself.
  void* claimed = device.program_capture() != 0 ? nullptr : plan->claimed.get();
  const gpu::Lanes lanes(device, std::ssize(plan->launches));
  for (Index i = 0; i < std::ssize(plan->launches); ++i) {
    enqueue(product, plan->launches[i],
            {static_cast<const Piece*>(plan->lists[i].get()), static_cast<unsigned*>(claimed)},
            gpu::Queue(device, lanes, i));
  }
}

}  // namespace
}  // namespace products

void run(const ops::Gemm& op, const backend::Call& call, gpu::Device& device) {
  products::multiply({op.alpha, op.a, op.b, op.beta, op.c}, call, device);
}

void run(const ops::Syrk& op, const backend::Call& call, gpu::Device& device) {
  using products::Part;
  const Part part = op.triangle == Triangle::lower ? Part::lower : Part::upper;
  const backend::Operand mirrored = op.hermitian ? op.a.h() : op.a.t();
  products::multiply({op.alpha, op.a, mirrored, op.beta, op.c, part, op.hermitian}, call, device);
}

}  // namespace plinalg::kernels
