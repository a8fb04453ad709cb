// Brings operands to where a backend works, in a layout that it takes, and back.
#pragma once

#include "calls/engine.hpp"

namespace plinalg::detail {

/// Copies between two operands of the same shapes and type, wherever each is and however it lies.
/// It has finished with the host's side when it returns. For `after`, see `backend::Transfer`.
void transfer(Engine& engine, const char* operation, const Operand& from, const Operand& to,
              void* after = nullptr);
/// The same from single matrices to the items of a batch.
void transfer(Engine& engine, const char* operation, std::span<const Operand> items,
              const Operand& batch);
/// The same from the items of a batch to matrices on the host.
void transfer(Engine& engine, const char* operation, const Operand& batch,
              std::span<const Operand> items);

/// The copy between the host and the device, if it needs no rearranging on either side.
std::optional<backend::Transfer> direct_transfer(const Operand& from, const Operand& to,
                                                 void* after);

/// A request whose operands are stand-ins, wherever the user's own will not do.
class StagedRequest {
 public:
  /// Bit i of `repack` asks for operand i as a plain column-major matrix.
  StagedRequest(Engine& engine, const Request& original, Location location, std::uint32_t repack);

  [[nodiscard]] const Request& request() const { return staged_; }
  /// Copies what the call wrote to the user's operands.
  void write_back() const;

 private:
  Engine& engine_;
  const Request& original_;
  Request staged_;
  std::array<Array, max_operands> stand_ins_;
};

}  // namespace plinalg::detail
