// Views of the program's memory, and copies to and from it.
#include <plinalg/detail/raw_arrays.hpp>

#include "calls.hpp"

using namespace plinalg;
using c::given;
using c::guarded;
using detail::Array;
using detail::Operand;

namespace {

DType type_of(const plinalg_type& type) {
  return static_cast<DType>(c::known(type, PLINALG_F32, PLINALG_I32, "plinalg_type"));
}
Order order_of(const plinalg_order& order) {
  return static_cast<Order>(c::known(order, PLINALG_COL_MAJOR, PLINALG_ROW_MAJOR, "plinalg_order"));
}
Location location_of(const plinalg_location& location) {
  return static_cast<Location>(
      c::known(location, PLINALG_HOST, PLINALG_DEVICE, "plinalg_location"));
}

/// An item that has failed in the `source` has failed in the result too.
template <class Make>
plinalg_code create(plinalg_array** result, const Make& make,
                    const plinalg_array* source = nullptr) {
  return guarded([&] {
    given(result, "the place for the result") = nullptr;
    *result = new plinalg_array{make(), source != nullptr ? source->status : nullptr};
  });
}

Array matrix(const void* data, DType type, Shape shape, Order order, Location location) {
  const bool by_rows = order == Order::row_major;
  return {.operand = detail::borrow(data, type, shape, by_rows ? shape.cols : 1,
                                    by_rows ? 1 : shape.rows, location)};
}

Index count_of(const Operand& a) { return a.table != nullptr ? a.table->count : 1; }

/// Every batch here lies back to back.
Index elements_of(const Operand& a) {
  return a.table != nullptr ? detail::flat(a).rows : a.elements();
}

}  // namespace

void plinalg_destroy(plinalg_array* array) { delete array; }

plinalg_code plinalg_matrix(const void* data, plinalg_type type, int64_t rows, int64_t cols,
                            plinalg_order order, plinalg_location location, plinalg_array** view) {
  return create(view, [&] {
    return matrix(data, type_of(type), {rows, cols}, order_of(order), location_of(location));
  });
}

plinalg_code plinalg_strided(const void* data, plinalg_type type, int64_t rows, int64_t cols,
                             int64_t row_stride, int64_t col_stride, plinalg_location location,
                             plinalg_array** view) {
  return create(view, [&] {
    return Array{.operand = detail::borrow(data, type_of(type), {rows, cols}, row_stride,
                                           col_stride, location_of(location))};
  });
}

plinalg_code plinalg_stack(const void* data, plinalg_type type, int64_t count, int64_t rows,
                           int64_t cols, plinalg_order order, plinalg_location location,
                           plinalg_array** view) {
  return create(view, [&] {
    return detail::packed(data, type_of(type), {count, rows}, cols, order_of(order),
                          location_of(location));
  });
}

plinalg_code plinalg_packed(plinalg_context* context, const void* data, plinalg_type type,
                            int64_t count, const int64_t* rows, const int64_t* cols,
                            plinalg_order order, plinalg_location location, plinalg_array** view) {
  return create(view, [&] {
    Context& own = given(context, "the context").context;
    return detail::packed(data, type_of(type), own.sizes(col_major(rows, count, 1)),
                          own.sizes(col_major(cols, count, 1)), order_of(order),
                          location_of(location));
  });
}

plinalg_code plinalg_transposed(const plinalg_array* a, int conjugate, plinalg_array** view) {
  return create(
      view,
      [&] {
        Array turned = given(a, "A").array;
        turned.operand = conjugate != 0 ? turned.operand.h() : turned.operand.t();
        return turned;
      },
      a);
}

plinalg_code plinalg_upload(plinalg_context* context, const plinalg_array* a,
                            plinalg_array** copy) {
  return create(
      copy,
      [&] {
        Context& own = given(context, "the context").context;
        const Operand& source = given(a, "A").array;
        Array result =
            source.table == nullptr
                ? detail::raw::allocate(own, own.location(), source.type, source.shape())
                : detail::raw::allocate_batch(own, own.location(), source.type,
                                              detail::rows_of(source), detail::rows_of(source.t()));
        detail::raw::copy(own, source, result);
        return result;
      },
      a);
}

plinalg_code plinalg_download(plinalg_context* context, const plinalg_array* a, void* data,
                              plinalg_type type, int64_t capacity, plinalg_order order) {
  return guarded([&] {
    const Operand& source = given(a, "A").array;
    if (type_of(type) != source.type || capacity < elements_of(source)) {
      throw ArgumentError("download: there is room for " + std::to_string(capacity) + " of " +
                          name_of(type_of(type)) + ", but the array has " +
                          std::to_string(elements_of(source)) + " of " + name_of(source.type));
    }
    const Array destination =
        source.table == nullptr
            ? matrix(data, source.type, source.shape(), order_of(order), Location::host)
            : detail::packed(data, source.type, detail::rows_of(source),
                             detail::rows_of(source.t()), order_of(order), Location::host);
    detail::raw::copy(given(context, "the context").context, source, destination);
  });
}

plinalg_code plinalg_describe(const plinalg_array* a, plinalg_description* description) {
  return guarded([&] {
    const Operand& operand = given(a, "A").array;
    given(description, "the place for the description") = {
        count_of(operand), elements_of(operand), operand.data,
        static_cast<plinalg_type>(operand.type), static_cast<plinalg_location>(operand.location)};
  });
}

plinalg_code plinalg_shape(const plinalg_array* a, int64_t item, int64_t* rows, int64_t* cols) {
  return guarded([&] {
    const Operand& operand = given(a, "A").array;
    if (operand.table == nullptr && item != 0)
      throw ArgumentError("a matrix has no item " + std::to_string(item));
    const Operand found = operand.table != nullptr ? detail::checked_item(operand, item) : operand;
    given(rows, "the place for the rows") = found.rows;
    given(cols, "the place for the columns") = found.cols;
  });
}

plinalg_code plinalg_failed_items(const plinalg_array* result, int64_t* items, int64_t capacity,
                                  int64_t* count) {
  return guarded([&] {
    int64_t& found = given(count, "the place for the count") = 0;
    if (!given(result, "the result").status) return;
    const std::vector<ItemStatus> all = result->status->read();
    for (Index i = 0; i < std::ssize(all); ++i) {
      if (all[i].ok()) continue;
      if (found < capacity) (&given(items, "the place for the items"))[found] = i;
      ++found;
    }
  });
}
