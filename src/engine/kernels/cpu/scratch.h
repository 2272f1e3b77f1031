// Working memory for tuned kernels. Each thread keeps its own, and it only grows.
#pragma once

#include <array>

#include "engine/core/memory.h"
#include "engine/core/platform/per_thread.h"

namespace dusknet {

// Uses that can be alive at the same time. A kernel's caller may lend any of its own to the pool's other threads,
// provided that no task asks for the same use.
enum class Scratch {
  zeros,             // what padded taps read
  reversed_filters,  // of an input gradient; and, as integers, its taps
  rounded_filters,   // in training
  partial_sums,      // one set for each slice of a reduction
  transformed,       // Winograd's filters or gradients
  inputs,            // a task's own copy of its input: transformed tiles, rounded windows, or pooled columns
  products,          // the results or the right operand of a matrix product
  border_windows,    // rows of windows that cross a border, pieced together
  scales,            // of the columns that are being rounded
  row_pointers,      // an indirect product's table
  indices,           // output pixels, tap offsets, or winners
  attention,         // one head's packed keys and values, and a few rows of its softmax
  band,              // the tensors inside a chain of layers, in turn
  next_band,
  count
};

template <class T = float>
T* scratch(Scratch use, std::size_t count) {
  static const Memory host;
  auto& buffers = per_thread<std::array<Buffer<T>, static_cast<std::size_t>(Scratch::count)>>();
  return buffers[static_cast<std::size_t>(use)].reserve(host, count);
}

// What padded taps point at. Nothing writes to it.
inline const float* zeros(std::size_t count) { return scratch(Scratch::zeros, count); }

}  // namespace dusknet
