#pragma once

#include <plinalg/status.hpp>

#include "contest.hpp"
#include "operand.hpp"
#include "vendor_routines.hpp"

namespace plinalg::bench {

/// The operands of a case's factorizations, and their check.
class Factorizer : public Contender {
 public:
  void restore() override;
  double error() override;

 protected:
  /// The operands are batches of `context`, or laid out for the vendor if that is null.
  Factorizer(Routine routine, Gpu& gpu, Context* context, std::vector<Problem> problems,
             bool v_transposed);

  Routine routine_;
  Gpu& gpu_;
  std::vector<Problem> problems_;
  bool v_transposed_;
  Operand<double> a_, b_, values_, u_, v_;
  /// One column, with an entry per item.
  Operand<double> logdets_;
  Operand<std::int32_t> pivots_;
};

class OurFactorizer final : public Factorizer {
 public:
  OurFactorizer(Routine routine, Gpu& gpu, Context& context, std::vector<Problem> problems)
      : Factorizer(routine, gpu, &context, std::move(problems), true), context_(context) {}

  void run() override;
  double error() override;

 private:
  void factor(const auto& view_of);

  Context& context_;
  Status status_;
};

/// A call for each group that `vendor` can batch and for each other item, dealt over streams.
class VendorFactorizer final : public Factorizer {
 public:
  VendorFactorizer(Routine routine, Gpu& gpu, std::vector<Problem> problems,
                   const VendorRoutine& vendor, Launchers launchers);

  void run() override;

 private:
  void add_job(const VendorRoutine& vendor, const Group& group);

  std::shared_ptr<int> info_;
  Jobs jobs_;
};

}  // namespace plinalg::bench
