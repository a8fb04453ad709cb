// Released plugins were compiled with these numbers, so none may change. A list may grow at its
// end.
#include <gmock/gmock.h>

#include <bit>
#include <plinalg/backend/ops/every.hpp>

namespace plinalg::backend {
namespace {

using testing::ElementsAre;

/// The offset and the size of each field.
using Layout = std::vector<std::pair<std::size_t, std::size_t>>;

template <class Struct, class... Fields>
Layout layout_of(Fields Struct::*... fields) {
  static_assert(std::is_standard_layout_v<Struct> && std::is_trivially_copyable_v<Struct>);
  const Struct object{};
  const auto address = [](const auto& part) { return reinterpret_cast<const char*>(&part); };
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  return {{address(object.*fields) - address(object), sizeof(Fields)}...};
}

std::vector<int> numbers(auto... constants) { return {static_cast<int>(constants)...}; }

TEST(Abi, KeepsTheLayoutOfOperands) {
  using O = Operand;
  EXPECT_EQ(layout_of(&O::data, &O::rows, &O::cols, &O::row_stride, &O::col_stride, &O::item_stride,
                      &O::table, &O::owner, &O::number, &O::type, &O::kind, &O::location,
                      &O::transposed, &O::conjugated, &O::reserved),
            (Layout{{0, 8},
                    {8, 8},
                    {16, 8},
                    {24, 8},
                    {32, 8},
                    {40, 8},
                    {48, 8},
                    {56, 8},
                    {64, 16},
                    {80, 4},
                    {84, 4},
                    {88, 4},
                    {92, 1},
                    {93, 1},
                    {94, 2}}));
  using T = ShapeTable;
  EXPECT_EQ(layout_of(&T::count, &T::sides, &T::most_stride, &T::all_column_major,
                      &T::all_row_major, &T::is_uniform, &T::is_device_only, &T::device, &T::host,
                      &T::prepare_host, &T::is_fixed, &T::fixed_rows, &T::fixed_cols),
            (Layout{{0, 8},
                    {8, 80},
                    {88, 8},
                    {96, 1},
                    {97, 1},
                    {98, 1},
                    {99, 1},
                    {104, 96},
                    {200, 96},
                    {296, 8},
                    {304, 1},
                    {312, 16},
                    {328, 16}}));
  EXPECT_EQ(layout_of(&Length::arrays, &Length::cap, &Length::least, &Length::most),
            (Layout{{0, 16}, {16, 8}, {24, 8}, {32, 8}}));
  using I = ItemLayouts;
  EXPECT_EQ(layout_of(&I::starts, &I::step, &I::rows, &I::cols, &I::row_stride, &I::col_stride,
                      &I::row_shift, &I::col_shift),
            (Layout{{0, 8}, {8, 8}, {16, 16}, {32, 16}, {48, 16}, {64, 16}, {80, 8}, {88, 8}}));
  // Arrays of these state no element size, so this struct may not even grow.
  EXPECT_EQ(sizeof(Operand), 96);
}

TEST(Abi, KeepsTheLayoutOfCalls) {
  using C = Call;
  EXPECT_EQ(layout_of(&C::size, &C::operation, &C::type, &C::extent, &C::operand_count,
                      &C::option_count, &C::operands, &C::options, &C::count, &C::flops, &C::bytes,
                      &C::plan, &C::largest_flops, &C::largest_bytes, &C::is_one_off),
            (Layout{{0, 4},
                    {4, 4},
                    {8, 4},
                    {16, 8},
                    {24, 4},
                    {28, 4},
                    {32, 8},
                    {40, 8},
                    {48, 8},
                    {56, 8},
                    {64, 8},
                    {72, 8},
                    {80, 8},
                    {88, 8},
                    {96, 1}}));
  using O = Offer;
  EXPECT_EQ(layout_of(&O::size, &O::answer, &O::seconds, &O::max_extent, &O::reason, &O::repack,
                      &O::waits),
            (Layout{{0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 8}, {32, 4}, {36, 1}}));
  using T = Transfer;
  EXPECT_EQ(
      layout_of(&T::size, &T::destination, &T::to, &T::from, &T::run_bytes, &T::runs, &T::to_pitch,
                &T::from_pitch, &T::after, &T::packer, &T::may_be_queued, &T::is_all_zero),
      (Layout{{0, 4},
              {4, 4},
              {8, 8},
              {16, 8},
              {24, 8},
              {32, 8},
              {40, 8},
              {48, 8},
              {56, 8},
              {64, 8},
              {72, 1},
              {80, 8}}));
  EXPECT_EQ(layout_of(&Packer::pack, &Packer::unpack, &Packer::find_packed),
            (Layout{{0, 8}, {8, 8}, {16, 8}}));
}

TEST(Abi, KeepsTheLayoutOfStarting) {
  using P = Plugin;
  EXPECT_EQ(layout_of(&P::major, &P::minor, &P::name, &P::domain, &P::priority, &P::startup_seconds,
                      &P::transfer_bytes_per_second, &P::start),
            (Layout{{0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 4}, {32, 8}, {40, 8}, {48, 8}}));
  using S = StartOptions;
  EXPECT_EQ(
      layout_of(&S::size, &S::ordinal, &S::context, &S::stream, &S::math, &S::adopt_stream,
                &S::guard_bytes, &S::wrap_ordinal, &S::memory_limit, &S::threads),
      (Layout{
          {0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 4}, {28, 1}, {32, 8}, {40, 1}, {48, 8}, {56, 4}}));
  using I = Identity;
  EXPECT_EQ(
      layout_of(&I::size, &I::ordinal, &I::description, &I::advice, &I::stream, &I::allocations),
      (Layout{{0, 4}, {4, 4}, {8, 8}, {16, 8}, {24, 8}, {32, 8}}));
  EXPECT_EQ(abi_major, 2);
  EXPECT_STREQ(entry_point_name, "plinalg_plugin");
}

TEST(Abi, KeepsTheOrderOfTheVirtualTable) {
  // In the Itanium C++ ABI a pointer to a virtual function begins with its offset, or that plus 1.
  const auto slot = [](auto function) {
    return std::bit_cast<std::array<std::size_t, 2>>(function)[0] / sizeof(void*);
  };
  const auto slots = [&](auto... functions) { return std::vector{slot(functions)...}; };
  using B = LinAlgBackend;
  EXPECT_THAT(
      slots(&B::destroy, &B::identify, &B::last_error, &B::allocate, &B::release, &B::transfer,
            &B::offer, &B::run, &B::wait, &B::record_event, &B::seconds_between, &B::begin_capture,
            &B::end_capture, &B::replay, &B::discard, &B::locate, &B::mark, &B::exchange,
            &B::program_capture, &B::graph_lives),
      ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19));
}

TEST(Abi, KeepsTheNumbersOfEnumerations) {
  using ops::NormKind;
  using ops::Part;
  using ops::ProbeStep;
  for (const std::vector<int>& in_order :
       {numbers(Code::ok, Code::unsupported, Code::unavailable, Code::out_of_memory, Code::failed,
                Code::lost),
        numbers(Answer::unknown, Answer::declined, Answer::accepted),
        numbers(0, DType::f32, DType::f64, DType::c64, DType::c128, DType::i32, DType::i64),
        numbers(OperandKind::absent, OperandKind::number, OperandKind::memory),
        numbers(MemoryKind::device, MemoryKind::pinned), numbers(Location::host, Location::device),
        numbers(Triangle::lower, Triangle::upper), numbers(Side::left, Side::right),
        numbers(Diagonal::stored, Diagonal::unit), numbers(Vectors::none, Vectors::compute),
        numbers(Apply::plain, Apply::transpose, Apply::adjoint),
        numbers(Math::full, Math::tf32, Math::emulated, Math::always_emulated),
        numbers(Part::all, Part::lower, Part::upper),
        numbers(NormKind::one, NormKind::infinity, NormKind::frobenius, NormKind::max,
                NormKind::absolute_sum),
        numbers(ProbeStep::uniform, ProbeStep::signs, ProbeStep::peak, ProbeStep::alternating),
        numbers(status::ok, -status::not_finite, -status::not_converged)}) {
    for (int i = 0; i < std::ssize(in_order); ++i)
      EXPECT_EQ(in_order[i], i) << testing::PrintToString(in_order);
  }
}

/// Lists operands by name, and options by their default.
struct Signature {
  void operator()(const Operand& /*operand*/, const ops::Slot& slot) { (text += slot.name) += ','; }
  void operator()(auto option) { text += std::to_string(static_cast<Index>(option)) + ','; }

  std::string text;
};

template <class... Ops>
std::vector<std::string> signatures(ops::List<Ops...> /*list*/) {
  const auto signature_of = []<class Op>(Op op) {
    Signature signature{std::to_string(Op::id) + ' ' + Op::name + ' '};
    op.fields(signature);
    signature.text.pop_back();
    return signature.text;
  };
  return {signature_of(Ops{})...};
}

TEST(Abi, KeepsTheNumbersAndArgumentsOfOperations) {
  EXPECT_THAT(
      signatures(ops::Every{}),
      testing::IsSupersetOf({
          "1 copy the source,the destination,0",
          "2 fill value,diagonal,A",
          "3 add alpha,A,beta,B,C",
          "4 multiply alpha,A,B,C,0",
          "5 poison status,A",
          "6 laswp A,pivots,0",
          "7 probe x,0",
          "8 bound_sizes the given sizes,the sizes,the bad size,0",
          "9 least_sizes the first sizes,the second sizes,the result",
          "10 sum_sizes the first sizes,the second sizes,the result",
          "11 select X,Y,A,B,C,0",
          "13 map A,the parameter,the result,0",
          "14 random A,0,0,1",
          "15 distances X,Y,the result,0,the range,the variance,the nugget",
          "16 gather the table,the list of rows,the list of columns,the result",
          "17 locate the list of rows,the list of columns,the offsets,the columns,the places,0,0",
          "18 add_rows the values,the places,the table,0",
          ("19 group_terms the targets,the terms' rows,the terms' columns,the targets' rows,the "
           "targets' columns,the order,the codes,the runs"),
          "31 check_indices the indices,the limit,the code",
          "32 sum_columns A,B,the result,0",
          ("33 sum_terms beta,the terms,the starts,the order,the first term,the number of "
           "terms,C,0,0"),
          "34 deviation the squares,the rows,the columns,the rank,the result",
          "12 drop_values the values,A,the fraction,the divisors",
          "20 dot x,y,the result",
          "21 norm A,the result,2",
          "22 iamax x,the result",
          "23 check_finite A,status,0",
          "24 column_scales A,the scales",
          ("25 determinant the factor,pivots,status,the logarithm,the sign,the "
           "determinant,tau,the outcome"),
          "26 check_hermitian A,status,0",
          "27 check_range A,the limit,status,-5,0",
          "28 map_values the values,the exponent,the results,status",
          "29 truncate the values,the starts,the cutoff,the ranks,the discarded weights,0,1",
          "30 cg_step q,the weights,p,r,x,the state,0",
          "40 gemm alpha,A,B,beta,C,0",
          "41 symm alpha,A,B,beta,C,0,0,0",
          "42 syrk alpha,A,beta,C,0,0",
          "43 syr2k alpha,A,B,beta,C,0,0",
          "44 trmm alpha,A,B,0,0,0",
          "45 trsm alpha,A,B,0,0,0",
          "50 spmm alpha,A,A,X,beta,Y,0,0,0,0",
          "60 potrf A,status,0",
          "61 potrs the factor,B,status,0",
          "62 posv A,B,status,the log-determinant,0",
          "63 getrf A,pivots,status",
          "64 getrs the factor,pivots,B,status,0",
          "65 gesv A,pivots,B,status",
          "66 geqrf A,tau,status,0",
          "67 orgqr A,tau",
          "68 ormqr the factor,tau,C,0,0",
          "69 refined_posv A,B,X,status,the backward error,the steps,the factor,0",
          "70 geqp3 A,the columns,tau,status",
          "80 syevd A,the values,status,0,1",
          "81 gesvd A,the values,U,Vh,status",
          "82 geev A,the values,the vectors,status",
          "100 solve A,B,X,status,0,0",
          "101 det A,status,the logarithm,the sign,the determinant,0",
          "102 cholesky A,the factor,the diagonal,the determinant,status,0",
          "103 judge_cholesky the factor,the diagonal,the determinant,status,the verdict",
          "104 lstsq A,B,X,status,the rank,the cutoff,the factor,the scales,the squares",
          "105 screen_rows A,the copy,the scales,status,the norm,the probes",
          "106 screen_lu the factor,the scales,the probes,status",
          ("107 keep_undecided A,the factor,the screen,the copy,status,the failure,the "
           "unit,the norm"),
          "108 judge_qr the factor,status,the verdict,0",
          "109 eig A,the values,the vectors,status",
          "110 expm A,the result,status",
          "111 solve_cholesky the factor,B,the diagonal,the verdict,X,status",
          "112 screened_getrf A,the factor,pivots,the screen,status,the norm",
          "113 settle_lu A,the factor,pivots,status",
          "120 eigh A,the values,the vectors,status,0,0",
          "121 svd A,the values,U,Vh,status",
          "122 qr A,the factor,tau,status,the screen",
          "123 form_q Q,the factor,tau,status",
          "124 upper_factor the factor,status,the result",
      }));
}

}  // namespace
}  // namespace plinalg::backend
