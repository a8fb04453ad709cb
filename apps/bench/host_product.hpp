// Products of square matrices in ordinary host memory.
#pragma once

#include "contest.hpp"

namespace plinalg::bench {

/// Random factors that a case's contenders share.
struct HostFactors {
  using Square = HostMatrix<double>;
  using Multiply = std::function<void(const Square& a, const Square& b, Square& c)>;

  explicit HostFactors(int size);

  [[nodiscard]] std::unique_ptr<Contender> by(Multiply multiply) const;
  [[nodiscard]] std::unique_ptr<Contender> by(Context& context) const;

  std::shared_ptr<const Square> a, b;
};

}  // namespace plinalg::bench
