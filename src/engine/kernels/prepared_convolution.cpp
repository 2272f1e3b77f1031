#include "engine/kernels/backend.h"

namespace dusknet {
namespace {

enum Algorithm { kFloat32, kInt16Direct, kInt16Winograd, kInt16Training };

class Int16Convolution final : public PreparedConvolution {
 public:
  Int16Convolution(const Backend& backend, const Int16Filters& layout)
      : PreparedConvolution(backend, layout.shape), layout_(layout) {}

  void forward(const ConvolutionGeometry& geometry, const View& x, const View& y, const View& residual) const override {
    backend_.run(ConvolveInt16{{geometry, words_.data(), x, y, epilogue_, residual}, layout_});
  }

 private:
  void pack() override { backend_.run(PackInt16{layout_, filters_, words_.reserve(backend_, layout_.words())}); }

  Int16Filters layout_;
  Buffer<float> words_;
};

}  // namespace

void PreparedConvolution::load(const float* filters, const Epilogue& epilogue) {
  filters_ = filters;
  epilogue_ = epilogue;
  pack();
}

void PreparedConvolution::forward(const ConvolutionGeometry& geometry, const View& x, const View& y,
                                  const View& residual) const {
  backend_.run(Convolve{geometry, filters_, x, y, epilogue_, residual, may_round_});
}

void PreparedConvolution::input_gradient(const ConvolutionGeometry& geometry, const View& dy, const Sink& dx) const {
  backend_.run(
      ConvolveBackward{.geometry = geometry, .weights = filters_, .dy = dy, .dx = dx, .may_round = may_round_});
}

void PreparedConvolution::add_filter_gradient(const ConvolutionGeometry& geometry, const View& x, const View& dy,
                                              float* d_filters) const {
  backend_.run(FilterGradient{.geometry = geometry, .x = x, .dy = dy, .d_weights = d_filters, .may_round = may_round_});
}

int Backend::fastest_algorithm(const ConvolutionGeometry& geometry, Shape output) const {
  // Winograd's filters are four times as many bytes to fetch, which fewer tiles than this do not repay.
  constexpr int kLeastTiles = 9;
  const FilterShape& filters = geometry.filters;
  if (!int16() || !suits_int16(filters)) return kFloat32;
  if (!geometry.suits_winograd(output) || divide_up(output.h, 4) * divide_up(output.w, 4) < kLeastTiles)
    return kInt16Direct;
  return filters.channels < kLeastInt16Depth ? kFloat32 : kInt16Winograd;
}

int Backend::training_algorithm() const { return int16() ? kInt16Training : kFloat32; }

std::unique_ptr<PreparedConvolution> Backend::prepare(const FilterShape& shape, int algorithm) const {
  if (algorithm == kFloat32 || algorithm == kInt16Training)
    return std::make_unique<PreparedConvolution>(*this, shape, /*may_round=*/algorithm == kInt16Training);
  return std::make_unique<Int16Convolution>(*this,
                                            Int16Filters{.shape = shape, .winograd = algorithm == kInt16Winograd});
}

}  // namespace dusknet
