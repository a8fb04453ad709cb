// The operations that the CUDA plugins are compiled with. It needs no GPU. tests/planning pins
// those that cuda-kernels has beyond the shared ones.
#include <gmock/gmock.h>

#include <cuda/vendor/operations.hpp>
#include <cuda_device/device_backend.hpp>

namespace plinalg::test {
namespace {

template <class... Ops>
std::vector<std::string> names_where(backend::ops::List<Ops...> /*list*/, auto holds) {
  std::vector<std::string> names;
  ((holds(Type<Ops>{}) ? names.push_back(Ops::name) : void()), ...);
  return names;
}

TEST(CudaOperations, BothPluginsHaveTheElementWiseOnesAndReductions) {
  EXPECT_THAT(names_where(backend::ops::Every{}, []<class Op>(Type<Op>) { return gpu::Glue<Op>; }),
              testing::IsSupersetOf({"copy", "fill", "add", "multiply", "poison", "laswp", "probe",
                                     "dot", "norm", "iamax", "check_finite", "column_scales",
                                     "determinant", "check_hermitian"}));
}

TEST(CudaOperations, TheVendorsPluginHasEveryDenseOne) {
  EXPECT_EQ(
      names_where(backend::ops::All{},
                  []<class Op>(Type<Op>) { return !gpu::Glue<Op> && !cuda::OnVendor<Op>; }),
      CUSOLVER_VERSION >= 11701 ? std::vector<std::string>{} : std::vector<std::string>{"geev"});
}

}  // namespace
}  // namespace plinalg::test
