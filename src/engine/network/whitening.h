// Whitens the gradients of filters across their input channels, before Adam sees them.
//
// A layer's channels are correlated, so a few directions hold most of a gradient. They set the highest rate that is
// stable, and all the others hardly move. With G as a matrix of (filters x taps) rows by channels, and R as the recent
// sum of Gt G scaled to a mean diagonal of 1,
//   G becomes G (R + damping I)^-1
// This is one side of K-FAC's preconditioner (Martens and Grosse, 2015), measured on gradients as Shampoo's is (Gupta,
// Koren and Singer, 2018).
#pragma once

#include "engine/network/parameters.h"

namespace dusknet {

class Whitening {
 public:
  explicit Whitening(const Parameters& parameters);

  // For update number `update`, counted from 1.
  void apply(float* gradients, int update);

  // For each layer in turn, R and then the inverse that is in use.
  std::vector<float> state() const;
  void set_state(std::span<const float> values);
  size_t state_size() const { return floats_; }

 private:
  struct Whitened {
    size_t gradients, matrices;  // offsets
    int channels, rows;
  };

  void refresh_inverses();

  const Backend& backend_;
  std::vector<Whitened> layers_;
  size_t floats_ = 0;
  Buffer<float> state_, transposed_;
  Buffer<int> table_;
  WindowIndex one_cell_;
};

}  // namespace dusknet
