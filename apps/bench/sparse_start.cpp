// A sparse matrix's first products, with the making of it, in the default format and in each other.
#include <plinalg/sparse.hpp>

#include "runner.hpp"
#include "sparse_matrices.hpp"

namespace plinalg::bench {
namespace {

class FirstProducts final : public Contender {
 public:
  FirstProducts(std::shared_ptr<const HostCsr> a, SparseFormat format, Context& context)
      : a_(std::move(a)), format_(format), context_(context) {}

  void run() override {
    const auto matrix = SparseMatrix<double>::from_csr(
        context_, {a_->rows(), a_->rows()}, a_->offsets, a_->columns, a_->values, format_);
    for (int i = 0; i < SparseStart::products; ++i) spmm(context_, 1, matrix, x_, 0, y_);
    context_.wait();
  }

  double error() override {
    return product_error(*a_, given_, {y_.to_host().data(), given_.size()});
  }

 private:
  std::shared_ptr<const HostCsr> a_;
  SparseFormat format_;
  Context& context_;
  std::vector<double> given_ = random_vector(a_->rows());
  Matrix<double> x_ = context_.upload(col_major(given_.data(), a_->rows(), 1));
  Matrix<double> y_ = context_.zeros<double>(a_->rows(), 1);
};

}  // namespace

void enter(const SparseStart& work, Context& context, Contest& contest) {
  const auto a = std::make_shared<const HostCsr>(generate(work.matrix));
  const auto in = [&](SparseFormat format) {
    return [&, format] { return std::make_unique<FirstProducts>(a, format, context); };
  };
  contest.allow_allocations();
  contest.ours(in(SparseFormat::automatic)());
  contest.peer("CSR", in(SparseFormat::csr));
  contest.peer("ELL", in(SparseFormat::ell));
}

}  // namespace plinalg::bench
