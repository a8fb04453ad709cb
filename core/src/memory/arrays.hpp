// Makes matrices and batches, and views of their parts, by rules that treat both alike.
#pragma once

#include <map>

#include "memory/retained.hpp"
#include "routing/router.hpp"
#include "shapes/table.hpp"

namespace plinalg::detail {

/// The shapes of a result, from those of up to two operands.
using ShapeFrom = Shapes (*)(const Shapes& first, const Shapes& second);

inline Shapes same_shape(const Shapes& first, const Shapes& /*second*/) { return first; }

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

/// New arrays are column-major and uninitialised.
class Arrays {
 public:
  Arrays(Engine& engine, Router& router) : engine_(engine), router_(router) {}

  SizePool& sizes() { return sizes_; }
  [[nodiscard]] Memory& memory() const { return *memory_; }
  /// The memory, made ready for transfers. The context must have a device.
  Memory& device_memory();

  Array make(const Spec& spec, Shape shape);
  /// A batch. One of the sides must have a count.
  Array make(const Spec& spec, const Shapes& shapes);
  /// A batch if either operand is one. They must be equally long.
  Array make(const Spec& spec, ShapeFrom rule, const Operand& first, const Operand& second = {});
  std::shared_ptr<Storage> allocate_result(Location location, Index bytes);

  /// Of a list of shapes or matrices.
  template <class Item>
  Shapes shapes_of(std::span<const Item> items) {
    return {sizes_.of(std::ssize(items), [&](Index i) { return items[i].rows; }),
            sizes_.of(std::ssize(items), [&](Index i) { return items[i].cols; })};
  }

  /// What is kept for a graph that the program captures, until an allocation finds it gone.
  Retained& retained_for(std::uint64_t graph) { return program_graphs_[graph]; }

  /// Frees the memory that is kept for later calls.
  void drop_temporaries() { temporaries_.clear(); }

  /// A batch of existing single matrices, alike in location and conjugation.
  Array gather(DType type, std::span<const Operand> items);
  /// The leading block of each item, of the shape that the rule gives for it and the guide's item.
  Array part(const Operand& whole, ShapeFrom rule, const Operand& guide);
  /// The diagonal of each item, as a column.
  Array diagonal(const Operand& whole);
  /// The table of some of the items of an operand that has a table or an item stride.
  std::shared_ptr<const Table> pick(const Operand& batch, std::span<const Index> items);

 private:
  std::shared_ptr<Storage> allocate(const Spec& spec, Index bytes);
  /// For a batch on the GPU, its sizes must be this context's.
  Shapes placed(const Shapes& shapes, Location location);
  Array items_within(const Operand& whole, std::span<const ItemLayout> items);

  Engine& engine_;
  Router& router_;
  SizePool sizes_{engine_};
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  /// The most recently used last. One that nothing else holds is free.
  std::vector<std::shared_ptr<Storage>> temporaries_;
  std::map<std::uint64_t, Retained> program_graphs_;
};

}  // namespace plinalg::detail
