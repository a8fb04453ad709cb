// Lays a trial's arguments out in one block of memory, with guard cells round each, so that a trial
// costs one transfer each way and any stray write is seen.
#pragma once

#include <map>
#include <plinalg/context.hpp>

#include "conformance/problem.hpp"

namespace plinalg::conformance {

class Arena {
 public:
  /// `problems` give the shapes; in a longer batch they repeat.
  Arena(Context& context, std::span<const Problem> problems);

  /// One per argument that is not returned.
  [[nodiscard]] std::span<const detail::Operand> operands() const { return operands_; }
  /// The arguments' layouts, in words.
  [[nodiscard]] std::string describe() const;

  void upload(std::span<const Problem> problems);
  /// Throws `Wrong` if anything but the outputs has changed, or with `outputs_too` anything at all.
  void download(bool outputs_too = false);
  /// Fills in what was found in the outputs of item `item`.
  void read(Index item, Problem& problem) const;

 private:
  enum class Spacing { aligned, packed, misaligned, strided };

  struct Style {
    Spacing spacing = Spacing::aligned;
    bool by_rows = false;
  };

  /// Where one argument lies.
  struct Region {
    const char* name;
    DType type;
    Role role;
    Style style;
    bool conjugated = false;
    /// Whether `items` is one vector with an entry per item.
    bool across_items = false;
    /// In bytes, guards included.
    Index begin = 0;
    Index end = 0;
    std::vector<ItemLayout> items;
    /// For `Form::blocks`, the shape of the stack's items. Each block begins in the second row.
    Shape slot;

    [[nodiscard]] bool written() const { return role == Role::updated || role == Role::result; }
    [[nodiscard]] ItemLayout item(Index i) const;
    void append(Shape shape, Style how);
  };

  static Style pick_style(Views views, Role role, Spacing common, Random& random);
  void plan(std::span<const Problem> problems, std::size_t argument, Spacing common,
            Random& random);
  /// Sizes that are read from memory like the arena's. Equal ones are the same.
  Sizes resident_sizes(const Region& region, Index ItemLayout::*side);
  detail::Array batch_of(const Region& region, std::span<const detail::Operand> views);
  [[noreturn]] void blame(Index byte) const;

  Context& context_;
  const Trial& trial_;
  std::vector<Region> regions_;
  detail::Array memory_;
  std::vector<detail::Array> tables_;
  std::map<std::vector<std::int32_t>, Sizes> sizes_;
  std::vector<detail::Operand> operands_;
  std::vector<std::int32_t> before_;
  std::vector<std::int32_t> after_;
};

}  // namespace plinalg::conformance
