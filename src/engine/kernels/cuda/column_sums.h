// Sums down the columns of a table, in stages and in a fixed order, so that results repeat. Neighbouring threads take
// neighbouring columns, which are channels and so neighbours in memory.
//
// A table has cell(row, column), which gives a Pair, and put(column, a, b), which takes a column's two totals.
#pragma once

#include "engine/kernels/cuda/device.h"

namespace dusknet::cuda {

struct Pair {
  float a, b;
};

struct StoredPairs {
  Pair* pairs;
  int columns;

  DUSK_PORTABLE Pair& cell(int row, int column) const { return pairs[static_cast<size_t>(row) * columns + column]; }
};

template <class Table>
struct SumSlices {
  Table table;
  int rows, slices;
  StoredPairs sums;

  size_t count() const { return static_cast<size_t>(slices) * sums.columns; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int column = static_cast<int>(i) % sums.columns;
    Pair sum{0, 0};
    for (size_t row = i / sums.columns; row < static_cast<size_t>(rows); row += slices) {
      const Pair cell = table.cell(static_cast<int>(row), column);
      sum = {sum.a + cell.a, sum.b + cell.b};
    }
    sums.pairs[i] = sum;
  }
};

template <class Table>
struct PutTotals {
  Table table;
  int slices;
  StoredPairs sums;

  size_t count() const { return sums.columns; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int column = static_cast<int>(i);
    double a = 0, b = 0;
    for (int slice = 0; slice < slices; ++slice) {
      a += sums.cell(slice, column).a;
      b += sums.cell(slice, column).b;
    }
    table.put(column, a, b);
  }
};

template <class Table>
void sum_columns(const Table& table, int rows, int columns, Device& device) {
  constexpr int kThreads = 1 << 18, kMostSlices = 4096, kLastSlices = 64;
  const int slices = clamped(std::min(rows / 8, kThreads / columns), 1, kMostSlices),
            last = std::min(slices, kLastSlices);
  auto* pairs = reinterpret_cast<Pair*>(device.workspace(Workspace::sums, size_t{2} * (slices + last) * columns));
  const StoredPairs first{pairs, columns}, second{pairs + static_cast<size_t>(slices) * columns, columns};
  device.launch(SumSlices<Table>{table, rows, slices, first});
  if (slices > last) device.launch(SumSlices<StoredPairs>{first, slices, last, second});
  device.launch(PutTotals<Table>{table, last, slices > last ? second : first});
}

}  // namespace dusknet::cuda
