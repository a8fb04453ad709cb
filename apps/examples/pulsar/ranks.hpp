// All that the example needs of MPI. Without a launcher, or without MPI, there is one rank.
#pragma once

#include <span>

namespace pulsar {

class Ranks {
 public:
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  [[nodiscard]] int mine() const { return mine_; }
  [[nodiscard]] int count() const { return count_; }

  /// Replaces each value with its sum over the ranks. All of them must call it.
  void sum(std::span<double> values) const;
  /// Ends every rank if there are others, since they would wait for this one for ever.
  void abort_all(int status) const;

 private:
  bool launched_ = false;
  int mine_ = 0;
  int count_ = 1;
};

}  // namespace pulsar
