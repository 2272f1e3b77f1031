// A convolution that a backend has made ready. It owns its algorithm and whatever that derives from the filters.
#pragma once

#include "engine/kernels/portable/convolution.h"

namespace dusknet {

class Backend;

// This class reads the filters as they lie, and a backend may derive one that repacks them. Any number of threads may
// run one at once, on any input whose filters and algorithm are the same.
class PreparedConvolution {
 public:
  // With `may_round`, the kernels may round the filters and their other operands at every call.
  PreparedConvolution(const Backend& backend, const FilterShape& shape, bool may_round = false)
      : backend_(backend), shape_(shape), may_round_(may_round) {}
  virtual ~PreparedConvolution() = default;

  // Before the first run, and whenever these have changed. What it packs keeps its address.
  void load(const float* filters, const Epilogue& epilogue);

  // y = epilogue(x * filters) + residual
  virtual void forward(const ConvolutionGeometry& geometry, const View& x, const View& y, const View& residual) const;
  // For one that was loaded with no epilogue.
  virtual void input_gradient(const ConvolutionGeometry& geometry, const View& dy, const Sink& dx) const;
  void add_filter_gradient(const ConvolutionGeometry& geometry, const View& x, const View& dy, float* d_filters) const;

 protected:
  virtual void pack() {}

  const Backend& backend_;
  FilterShape shape_;
  bool may_round_;
  const float* filters_ = nullptr;
  Epilogue epilogue_;
};

}  // namespace dusknet
