// A context as Python uses it. Every call releases the GIL while the library works.
#pragma once

#include <deque>
#include <mutex>
#include <plinalg/sparse.hpp>

#include "arrays.hpp"

namespace plinalg::python {

/// The row offsets, the columns and the values, on the host.
using Csr = std::array<Tensor, 3>;

class PythonContext {
 public:
  /// `stream_owner` is whatever must live as long as the stream is used.
  PythonContext(const std::string& backend, std::optional<int> device,
                std::optional<std::uintptr_t> stream, nb::object stream_owner,
                Delivery::Wrapper wrapper);

  /// Gives the results and the failed items, or the place of an input that must be copied.
  nb::object call(std::string_view name, const std::vector<Tensor>& inputs,
                  const std::vector<SideList>& sides, const std::vector<double>& options,
                  bool as_batch, bool checks, bool by_rows);

  /// Gives the solution, the iterations, and why it failed or None. `b_and_guess` are matrices.
  nb::tuple iterate(bool is_cg, const Csr& a, const std::optional<Csr>& preconditioner,
                    const std::array<Tensor, 2>& b_and_guess, double tolerance,
                    std::optional<Index> max_iterations, Index restart, bool jacobi,
                    const std::optional<SideList>& blocks, bool by_rows);

  void wait();

 private:
  /// The library warns from within a call, where there is no GIL.
  struct Warnings {
    std::mutex mutex;
    std::vector<std::string> messages;
  };

  [[nodiscard]] Delivery delivery_for(const Tensor& input, bool by_rows) const;
  void raise_warnings();

  nb::object stream_owner_;
  Delivery::Wrapper wrapper_;
  std::shared_ptr<Warnings> warnings_ = std::make_shared<Warnings>();
  Context context_;
  /// While they live, equal sizes find their plans again.
  std::deque<Sizes> recent_sizes_;
};

}  // namespace plinalg::python
