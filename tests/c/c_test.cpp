#include <gmock/gmock.h>
#include <plinalg.h>

#include <complex>
#include <deque>

namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using testing::Pointwise;
using Numbers = std::vector<double>;

class C : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { ASSERT_EQ(plinalg_create_context(GetParam(), &context), PLINALG_OK); }
  void TearDown() override {
    plinalg_destroy_context(context);
    for (plinalg_array* array : arrays_) plinalg_destroy(array);
  }

  plinalg_array** place() { return &arrays_.emplace_back(); }

  /// By rows. Without a count it is a single matrix.
  const plinalg_array* of(Numbers numbers, int64_t rows, int64_t cols, int64_t count = 0) {
    const double* data = numbers_.emplace_back(std::move(numbers)).data();
    plinalg_array** view = place();
    EXPECT_EQ(count > 0 ? plinalg_stack(data, PLINALG_F64, count, rows, cols, PLINALG_ROW_MAJOR,
                                        PLINALG_HOST, view)
                        : plinalg_matrix(data, PLINALG_F64, rows, cols, PLINALG_ROW_MAJOR,
                                         PLINALG_HOST, view),
              PLINALG_OK);
    return *view;
  }

  template <class T = double>
  std::vector<T> read(plinalg_array** array) {
    plinalg_description description{.type = PLINALG_F64};
    EXPECT_EQ(plinalg_describe(*array, &description), PLINALG_OK);
    std::vector<T> numbers(description.elements);
    EXPECT_EQ(plinalg_download(context, *array, numbers.data(), description.type,
                               description.elements, PLINALG_ROW_MAJOR),
              PLINALG_OK);
    return numbers;
  }

  void expect(plinalg_code code, plinalg_array** result, const Numbers& expected) {
    ASSERT_EQ(code, PLINALG_OK) << plinalg_message();
    EXPECT_THAT(read(result), Pointwise(DoubleNear(1e-13), expected));
  }

  static void expect_refusal(plinalg_code code, const char* cause) {
    EXPECT_EQ(code, PLINALG_BAD_ARGUMENT);
    EXPECT_THAT(plinalg_message(), HasSubstr(cause));
  }

  plinalg_context* context = nullptr;

 private:
  std::deque<Numbers> numbers_;
  std::deque<plinalg_array*> arrays_;
};

INSTANTIATE_TEST_SUITE_P(
    , C, testing::Values("cpu", "auto", PLINALG_TEST_PLUGIN_DIR "/plinalg_backend_mock_vendor.so"));

TEST_P(C, HasTheValueFunctions) {
  const plinalg_array* a = of({4, 2, 2, 2}, 2, 2);
  const plinalg_array* d = of({1, 0, 0, 4}, 2, 2);
  const plinalg_array* b = of({8, 6}, 2, 1);
  const auto check = [&](auto call, const Numbers& expected) {
    plinalg_array** x = place();
    expect(call(x), x, expected);
  };
  check([&](auto x) { return plinalg_matmul(context, a, d, x); }, {4, 8, 2, 8});
  check([&](auto x) { return plinalg_solve(context, a, b, x); }, {1, 2});
  check([&](auto x) { return plinalg_solve_spd(context, a, b, PLINALG_UPPER, x); }, {1, 2});
  check([&](auto x) { return plinalg_inverse(context, a, x); }, {0.5, -0.5, -0.5, 1});
  check([&](auto x) { return plinalg_pinv(context, d, 0.5, x); }, {0, 0, 0, 0.25});
  check([&](auto x) { return plinalg_det(context, a, x); }, {4});
  check([&](auto x) { return plinalg_slogdet(context, a, nullptr, x); }, {std::log(4)});
  check([&](auto x) { return plinalg_cholesky(context, a, PLINALG_HERMITIAN, x); }, {2, 0, 1, 1});
  check([&](auto x) { return plinalg_qr(context, d, nullptr, x); }, {1, 0, 0, 4});
  check([&](auto x) { return plinalg_eigh(context, d, PLINALG_LOWER, x, nullptr); }, {1, 4});
  check([&](auto x) { return plinalg_eigh(context, d, PLINALG_LOWER, x, place()); }, {1, 4});
  check([&](auto x) { return plinalg_svd(context, d, nullptr, x, nullptr); }, {4, 1});
  check([&](auto x) { return plinalg_svd(context, d, place(), x, place()); }, {4, 1});
  check([&](auto x) { return plinalg_expm(context, of({0, 3, 0, 0}, 2, 2), x); }, {1, 3, 0, 1});
  check([&](auto x) { return plinalg_powm(context, d, -1, x); }, {1, 0, 0, 0.25});
  check([&](auto x) { return plinalg_logm(context, d, x); }, {0, 0, 0, std::log(4)});
  check([&](auto x) { return plinalg_polar(context, a, nullptr, x); }, {4, 2, 2, 2});
  check([&](auto x) { return plinalg_upload(context, a, x); }, {4, 2, 2, 2});

  plinalg_array** rss = place();
  plinalg_array** rank = place();
  check([&](auto x) { return plinalg_lstsq(context, of({1, 1}, 2, 1), b, -1, x, rss, rank); }, {7});
  expect(PLINALG_OK, rss, {2});
  EXPECT_THAT(read<std::int32_t>(rank), ElementsAre(1));
  plinalg_array** values = place();
  ASSERT_EQ(plinalg_eig(context, d, values, place()), PLINALG_OK);
  EXPECT_THAT(read<std::complex<double>>(values), ElementsAre(1.0, 4.0));
}

TEST_P(C, TakesPackedAndStridedItems) {
  const Numbers numbers{1, 2, 3, 4, 5, 6, 7};
  const std::array<int64_t, 2> rows{1, 2};
  const std::array<int64_t, 2> cols{3, 2};
  plinalg_array** a = place();
  ASSERT_EQ(plinalg_packed(context, numbers.data(), PLINALG_F64, 2, rows.data(), cols.data(),
                           PLINALG_ROW_MAJOR, PLINALG_HOST, a),
            PLINALG_OK);
  plinalg_array** turned = place();
  expect(plinalg_transposed(*a, 0, turned), turned, {1, 2, 3, 4, 6, 5, 7});
  plinalg_array** product = place();
  expect(plinalg_matmul(context, *a, *turned, product), product, {14, 41, 59, 59, 85});
  std::array<int64_t, 2> shape{};
  EXPECT_EQ(plinalg_shape(*turned, 0, shape.data(), &shape[1]), PLINALG_OK);
  EXPECT_THAT(shape, ElementsAre(3, 1));
  plinalg_array** block = place();
  expect(plinalg_strided(numbers.data(), PLINALG_F64, 2, 2, 1, 4, PLINALG_HOST, block), block,
         {1, 5, 2, 6});
}

TEST_P(C, NamesFailures) {
  plinalg_array** x = place();
  EXPECT_EQ(plinalg_inverse(context, of({0}, 1, 1), x), PLINALG_MATRIX_FAILED);
  EXPECT_EQ(*x, nullptr);
  EXPECT_EQ(plinalg_inverse(context, of({2, 0, 0}, 1, 1, 3), x), PLINALG_ITEMS_FAILED);
  EXPECT_THAT(plinalg_message(), HasSubstr("item 1: the matrix is singular"));
  EXPECT_THAT(read(x), ElementsAre(0.5, IsNan(), IsNan()));
  int64_t first = 0;
  int64_t count = 0;
  EXPECT_EQ(plinalg_failed_items(*x, &first, 1, &count), PLINALG_OK);
  EXPECT_EQ(std::pair(first, count), std::pair(int64_t{1}, int64_t{2}));
  plinalg_array** turned = place();
  ASSERT_EQ(plinalg_transposed(*x, 0, turned), PLINALG_OK);
  EXPECT_EQ(plinalg_failed_items(*turned, &first, 1, &count), PLINALG_OK);
  EXPECT_EQ(count, 2);
  ASSERT_EQ(plinalg_set_checks(context, 0), PLINALG_OK);
  EXPECT_EQ(plinalg_inverse(context, of({2, 0}, 1, 1, 2), place()), PLINALG_OK);
}

TEST_P(C, RefusesBadArguments) {
  const plinalg_array* a = of({1, 2}, 1, 2);
  const float single = 1;
  plinalg_array** other = place();
  ASSERT_EQ(plinalg_matrix(&single, PLINALG_F32, 1, 1, PLINALG_COL_MAJOR, PLINALG_HOST, other),
            PLINALG_OK);
  expect_refusal(plinalg_inverse(context, a, place()), "square");
  expect_refusal(plinalg_matmul(context, *other, a, place()), "one type");
  expect_refusal(plinalg_inverse(nullptr, a, place()), "the context is null");
  expect_refusal(plinalg_inverse(context, nullptr, place()), "an input is null");
  expect_refusal(plinalg_inverse(context, a, nullptr), "no place");
  expect_refusal(
      plinalg_matrix(nullptr, PLINALG_F32, 1, 1, PLINALG_COL_MAJOR, PLINALG_HOST, place()), "null");
  expect_refusal(
      plinalg_stack(&single, PLINALG_F32, -1, 1, 1, PLINALG_COL_MAJOR, PLINALG_HOST, place()),
      "-1 items");
  const plinalg_type unknown{};  // NOLINT(bugprone-invalid-enum-default-initialization): as C may
  expect_refusal(plinalg_matrix(&single, unknown, 1, 1, PLINALG_COL_MAJOR, PLINALG_HOST, place()),
                 "0 is no plinalg_type");
  double room = 0;
  expect_refusal(plinalg_download(context, a, &room, PLINALG_F64, 1, PLINALG_COL_MAJOR),
                 "room for 1 of f64, but the array has 2");
  plinalg_context* none = context;
  EXPECT_NE(plinalg_create_context("no-such-backend", &none), PLINALG_OK);
  EXPECT_EQ(none, nullptr);
}

}  // namespace
