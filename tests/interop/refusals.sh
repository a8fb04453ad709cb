#shellcheck shell = bash
#What would dangle or be misread does not compile, and the message says why.
source "$(dirname " $0 ")/../support/script.sh"

    cat > mistakes.cpp << 'EOF'
#include <plinalg/interop/dlpack.hpp>
#include <plinalg/interop/eigen.hpp>
#include <plinalg/interop/mdspan.hpp>
#include "mdspan_like.hpp"
              using namespace plinalg;
using namespace plinalg::test::like;
using Span = mdspan<double, extents<int, 2, 2>, layout_left>;
struct Scaled : Span {
  using reference = double;
};
void mistakes(Context& ctx, Eigen::MatrixXd& m, const HostMatrix<double>& fixed, Scaled scaled,
              mdspan<double, extents<int, 2, 2, 2>, layout_left> cube) {
  from_eigen(m + m);                          // has no elements in memory
  from_eigen(Eigen::MatrixXd(2, 2));          // the view would outlive
  from_mdspan(cube);                          // rank must be 1 or 2
  from_mdspan(scaled);                        // accessor computes its elements
  to_mdspan<Span>(HostMatrix<double>(2, 2));  // the mdspan would outlive
  (void)to_dlpack(ctx, fixed);                // can say that its elements are read-only
}
EOF "$CXX" - std = c++ 20 - fsyntax - only - I "$SOURCE/core/include" -
                       I
                       "$SOURCE/tests/interop"
                       "$@" mistakes.cpp 2 >
                   errors&& fail "the mistakes compiled" while read - r message;
do expect "error: static.*$message" cat errors done < < (sed - n 's|.*// ||p' mistakes.cpp)
