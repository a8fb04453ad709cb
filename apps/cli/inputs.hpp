// The files and folders that a computing command reads, paired into problems.
#pragma once

#include <map>

#include "job.hpp"

namespace plinalg::cli {

/// A stack's items are named by their indices: "7", or "2_1".
std::string name_in_stack(const std::vector<Index>& stack_shape, std::size_t item);

/// What one argument names.
struct Input {
  std::string path;
  bool folder = false;
  /// The files that were read, and what each holds.
  std::vector<std::string> files;
  std::vector<FileInfo> infos;
  FileBatch<AnyMatrix> items;
  /// Why an item of a folder could not be read.
  std::map<std::size_t, std::string> failures;
  /// Set in place of `items` for one matrix, which every problem shares.
  std::shared_ptr<AnyMatrix> shared;
  /// The item of each problem. Empty if they come in the problems' order.
  std::vector<std::size_t> order;

  [[nodiscard]] bool is_batch() const { return folder || infos.front().items; }
  [[nodiscard]] bool is_stack() const { return !items.stack_shape.empty(); }
  [[nodiscard]] std::string name_of(std::size_t item) const {
    return is_stack() ? name_in_stack(items.stack_shape, item) : items.names[item];
  }
};

class Inputs {
 public:
  /// Reads everything. With `sparse`, A stays sparse and is no part of the problems' inputs.
  Inputs(const ComputeOptions& options, bool sparse);

  [[nodiscard]] const std::vector<Input>& all() const { return inputs_; }
  /// The input that gives the problems their names and their order: the first batch, or else A.
  [[nodiscard]] const Input& leader() const { return inputs_[leader_]; }
  [[nodiscard]] bool batch() const { return leader().is_batch(); }
  [[nodiscard]] std::size_t size() const { return batch() ? leader().items.matrices.size() : 1; }
  /// The one type that holds all the values.
  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] bool has_unreadable_items() const;
  /// What may be wrong if the shapes do not suit the command, to end the message with.
  [[nodiscard]] std::string shape_advice() const;

  /// These give their matrices away.
  std::vector<Problem> take_problems(std::size_t first, std::size_t count);
  AnyCoo take_sparse() { return std::move(sparse_); }

 private:
  void read(Input& input, ReadAs as, const ReadOptions& reading);
  void pair_with_leader(Input& input) const;
  void refuse_split_vectors() const;

  const ComputeOptions& options_;
  std::vector<Input> inputs_;
  std::size_t leader_ = 0;
  DType type_ = DType::f32;
  AnyCoo sparse_;
};

}  // namespace plinalg::cli
