// Window geometry, and the index tables through which convolution, pooling and padding read and return values.
#pragma once

#include <vector>

#include "dusknet/pooling.h"
#include "engine/core/portable.h"

namespace dusknet {

constexpr int kMaxSide = 1 << 20;  // of a window, stride, padding or network input

// Along one axis, tap t of output o reads position o * stride - before + t * dilation.
struct Axis {
  int size = 1, stride = 1, before = 0, after = 0, dilation = 1;
  bool ceil_mode = false;

  int outputs(int inputs) const;
};

// Resolves a whole-axis size, and refuses geometry in which some window holds no real cell.
Axis pool_axis(PoolAxis axis, bool ceil_mode, int inputs, const char* name);

// Refuses amounts that the mode cannot fill.
int padded_length(PadAxis axis, PadMode mode, int inputs, const char* name);

// One axis's table as kernels see it. An entry is a pair (output, tap), numbered output * taps + tap.
struct AxisIndex {
  int taps = 1;
  const int* sources = nullptr;       // per entry: the input position that it reads, or -1 for padding
  const int* divisors = nullptr;      // per output: the cells that an average divides by
  const int* first_reader = nullptr;  // per input, and one more: where its run in `readers` begins
  const int* readers = nullptr;       // the inverse of `sources`: entries, grouped by the input that they read

  DUSK_PORTABLE int source(int output, int tap = 0) const { return sources[output * taps + tap]; }
};

struct WindowIndex {
  AxisIndex c, y, x;
};

// As PyTorch resizes. `linear` and `cubic` line up the outer edges, and `aligned` the centres of the corner cells.
enum class Resampling { linear, aligned, cubic };

// Builds an AxisIndex as one run of integers, which can be copied to a device.
class AxisTable {
 public:
  static AxisTable window(const Axis& axis, int inputs, bool count_padding = false);
  static AxisTable padding(PadAxis axis, PadMode mode, int inputs);
  static AxisTable repeat(int times, int inputs);
  // Appends each entry's weight to `weights`.
  static AxisTable resampling(Resampling kind, int inputs, int outputs, std::vector<float>& weights);
  static AxisTable identity(int inputs) { return repeat(1, inputs); }

  int outputs() const { return outputs_; }
  const std::vector<int>& words() const { return words_; }
  AxisIndex index() const { return index(words_.data()); }
  // The index into a copy of words().
  AxisIndex index(const int* words) const;

 private:
  AxisTable(int inputs, int taps, std::vector<int> sources, const std::vector<int>& divisors);

  int inputs_, outputs_, taps_;
  std::vector<int> words_;
};

}  // namespace dusknet
