// Makes matrices and batches, and views of their parts, by rules that treat both alike.
#pragma once

#include <map>

#include "memory/layout_cache.hpp"
#include "memory/retained.hpp"
#include "routing/router.hpp"

namespace plinalg::detail {

/// An item's shape from those of the same item in up to two operands.
using ShapeFrom = Shape (*)(Shape first, Shape second);
/// A part of an item, given the shape of the same item in a guide.
using PartFrom = Operand (*)(const Operand& item, Shape guide);

inline Shape same_shape(Shape first, Shape /*second*/) { return first; }

enum class Lifetime {
  result,
  /// Memory that is kept for the next call, so that an in-place call allocates nothing once warm.
  temporary,
};

struct Spec {
  /// The function that the user called, for messages.
  const char* operation;
  Location location;
  DType type;
  Lifetime lifetime = Lifetime::result;
};

/// New arrays are column-major and uninitialised. Tables made by a rule are remembered.
class Arrays {
 public:
  Arrays(Router& router, LayoutCache& cache) : router_(router), cache_(cache) {}

  [[nodiscard]] Memory& memory() const { return *memory_; }
  /// The memory, made ready for transfers. The context must have a device.
  Memory& device_memory();

  Array make(const Spec& spec, Shape shape);
  Array make(const Spec& spec, std::span<const Shape> shapes);
  /// A batch if either operand is one. They must be equally long.
  Array make(const Spec& spec, ShapeFrom rule, const Operand& first, const Operand& second = {});
  /// Packs host matrices and their table into one allocation, with one transfer.
  Array upload(DType type, std::span<const Operand> items);

  /// What is kept for a graph that the program captures, until an allocation finds it gone.
  Retained& retained_for(std::uint64_t graph) { return program_graphs_[graph]; }

  /// Frees the memory that is kept for later calls.
  void drop_temporaries() { temporaries_.clear(); }

  /// A batch of existing single matrices, alike in location and conjugation.
  Array gather(DType type, std::span<const Operand> items);
  Array part(const Operand& whole, PartFrom rule, const Operand& guide = {});
  /// The table of some of the items of an operand that has a table or an item stride.
  std::shared_ptr<const Table> pick(const Operand& batch, std::span<const Index> items);

 private:
  Array pack_and_upload(DType type, std::span<const Operand> items);
  std::shared_ptr<Storage> allocate(const Spec& spec, Index bytes);
  std::shared_ptr<Storage> allocate_result(Location location, Index bytes);
  std::shared_ptr<const Table> table_for(const Spec& spec, ShapeFrom rule, const Operand& first,
                                         const Operand& second);
  Array over(const Spec& spec, std::shared_ptr<const Table> table);
  std::shared_ptr<Table> placed(std::shared_ptr<Table> table, Location location);
  std::shared_ptr<Table> table_of_views(std::vector<ItemLayout> layouts, DType type,
                                        Location location);
  std::shared_ptr<Table> table_within(const Operand& whole, std::vector<ItemLayout> layouts);

  Router& router_;
  LayoutCache& cache_;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  /// The most recently used last. One that nothing else holds is free.
  std::vector<std::shared_ptr<Storage>> temporaries_;
  std::map<std::uint64_t, Retained> program_graphs_;
};

}  // namespace plinalg::detail
