// What the shadow mode asks of libplinalg_verify, which the core opens when that mode is on.
#pragma once

#include <functional>
#include <optional>
#include <plinalg/detail/submit.hpp>
#include <string>

namespace plinalg::detail {

/// A call's options by their kind. Each is set if the operation has it.
struct Settings {
  const char* operation = "";
  std::optional<Side> side;
  std::optional<Triangle> triangle;
  std::optional<Diagonal> diagonal;
  std::optional<Apply> apply;
  std::optional<Vectors> vectors;
  /// The part of its matrices that an element-wise operation is confined to.
  std::optional<ops::Part> part;
  /// Whether the triangle is that of the last operand, to which beta applies.
  bool is_rank_update = false;
  /// That of a sparse matrix, whose two arrays are the first matrix operands.
  std::optional<Shape> sparse_shape;
};

/// One item of a call, in host memory: before it, after it, and after the CPU has run it instead.
/// Both left the same status.
struct Evidence {
  Request given;
  Request found;
  Request reference;
  /// The operands after the CPU has run the call on the magnitudes of its inputs. For a sum of
  /// products that gives the weight to which its rounding errors are proportional.
  std::function<Request()> weights;
  /// The first operand that is no scalar.
  Operand lead;
  Settings settings;
  bool failed = false;
  Math math = Math::full;
};

struct ShadowJudge {
  /// What is wrong with the item, or nothing.
  std::string (*judge)(const Evidence& evidence);
  /// Writes a .npy file per input. Throws `FileError`.
  void (*save_inputs)(const Request& item, const std::string& folder);
};

/// The name of the function `const ShadowJudge* ()` that the library exports.
inline constexpr const char* shadow_judge_symbol = "plinalg_shadow_judge";

template <class Op>
Op decode(const Request& request) {
  return ops::decode<Op>({.operand_count = request.operand_count,
                          .option_count = request.option_count,
                          .operands = request.operands.data(),
                          .options = request.options.data()});
}

/// An element of a number, or of a host matrix of any type that is not conjugated.
PLINALG_API std::complex<double> element_of(const Operand& matrix, Index row, Index col);

}  // namespace plinalg::detail
