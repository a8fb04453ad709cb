// The formulas of the operations that read by indices. sweep.cuh maps them to threads.
#include "sweep.cuh"

namespace plinalg::gpu {
namespace {

struct BadIndices {
  struct Total {
    Index position = std::numeric_limits<Index>::max();
    Index code = 0;

    __device__ void merge(Total other) {
      if (other.position < position) *this = other;
    }
  };
  Integers indices, limits;
  Scalars<Index> codes;

  __device__ Total gather(const WarpPlace& share) const {
    const Integers::Matrix list = indices.of(share.item);
    const Index limit = limits[share.item];
    Total total;
    sweep(share, {list.words.rows, list.words.cols}, list, [&](Index index, Index row, Index col) {
      if (index < 0 || index >= limit)
        total.merge({row + col * list.words.rows, ops::CheckIndices::code_of(index)});
    });
    return total;
  }
  __device__ void finish(Index item, Total total) const { codes.store(item, total.code); }
};

template <class T>
struct Gathered {
  BatchTable<const T> tables;
  Integers rows, cols;
  bool has_cols;

  __device__ auto of(Index item) const {
    return [this, table = tables[item], down = rows.of(item), across = cols.of(item)](Index i,
                                                                                      Index j) {
      const Index row = down(i, 0);
      const Index col = has_cols ? across(j, 0) : j;
      const bool exists = row >= 0 && row < table.rows && col >= 0 && col < table.cols;
      return exists ? conjugate(table(row, col), tables.conjugated) : not_a_number<T>();
    };
  }
};

struct Places {
  Integers rows, cols;
  ops::Locate::Rule rule;

  __device__ auto of(Index item) const {
    return [this, down = rows.of(item), across = cols.of(item)](Index i, Index j) {
      return rule(down(i, 0), across(j, 0));
    };
  }
};

}  // namespace

void run(const ops::CheckIndices& op, Index count, const Queue& queue) {
  reduce(most_elements(op.indices), count, queue,
         BadIndices{Integers(op.indices), Integers(op.limit), Scalars<Index>(op.code)});
}

void run(const ops::Gather& op, Index count, const Queue& queue) {
  with_device_element(op.table.type, [&]<class T>(Type<T>) {
    assign<T>(op.result, count, queue,
              Gathered<T>{op.table.as_table<const T>(count), Integers(op.rows), Integers(op.cols),
                          op.cols.present()},
              ops::Part::all, lies_by_rows(op.table) && op.result.largest().cols >= 4);
  });
}

void run(const ops::Locate& op, Index count, const Queue& queue) {
  assign<Index>(op.places, count, queue, Places{Integers(op.rows), Integers(op.cols), op.rule()});
}

}  // namespace plinalg::gpu
