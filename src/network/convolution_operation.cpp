#include "network/convolution_operation.h"

namespace dusknet {
namespace {

std::optional<Int16Filters> int16_form(const ConvolutionGeometry& geometry, Shape output) {
  // Rounding a window costs what 8 filters save, and a shallow product is mostly its stores.
  constexpr int kLeastFilters = 32, kLeastDepth = 32;
  // Winograd's filters are four times as many bytes to fetch, which fewer tiles than this do not repay.
  constexpr int kLeastTiles = 9;
  const FilterShape& filters = geometry.filters;
  if (filters.groups > 1 || filters.channels < kPanel || filters.count < kLeastFilters ||
      filters.depth() < kLeastDepth || filters.depth() > kMostInt16Depth)
    return std::nullopt;
  const bool winograd =
      geometry.suits_winograd(output) && divide_up(output.h, 4) * divide_up(output.w, 4) >= kLeastTiles;
  if (winograd && filters.channels < kLeastDepth) return std::nullopt;
  return Int16Filters{filters, winograd};
}

}  // namespace

FusedConvolution::FusedConvolution(const Layer& layer, int number, Shape input, Shape output, bool int16)
    : Operation(layer, number), options(std::get<ConvolutionOptions>(layer.options())) {
  if (int16) int16_ = int16_form(options.geometry(input), output);
}

void FusedConvolution::prepare(Parameters& parameters) {
  using enum Parameters::Packing;
  const Backend& backend = parameters.backend();
  const Weights weights = parameters.of_layer(first, parameters.values());
  filters_ = weights.filters;
  if (parameters.exact_layers.contains(first)) int16_.reset();
  if (int16_) {
    filters_ =
        parameters.packed(first, int16_->winograd ? int16_winograd : int16_direct, int16_->words(), [&](float* to) {
          backend.run(PackInt16{*int16_, weights.filters, to});
        });
  }
  epilogue_ = {.activation = options.activation, .shift = weights.bias};
  if (options.normalized) {
    const size_t row = round_up(options.filters, kPanel);
    epilogue_.scale = parameters.packed(first, folded_norm, 2 * row, [&](float* to) {
      backend.run(FoldNorm{options.filters, weights.gamma, weights.bias, weights.mean, weights.variance, to, to + row});
    });
    epilogue_.shift = epilogue_.scale + row;
  }
  matrix_ = parameters.filter_matrix(first, epilogue_.scale);
}

Kernel FusedConvolution::kernel(const ConvolutionGeometry& geometry, const View& x, const View& y,
                                const View& residual) const {
  const Convolve convolve{geometry, filters_, x, y, epilogue_, residual, matrix_};
  return int16_ ? Kernel(ConvolveInt16{convolve, *int16_}) : convolve;
}

void FusedConvolution::run(LayerState& state, const Pass& pass) const {
  pass.run(
      kernel(options.geometry(state.x[0], state.index), state.x[0], state.y, state.x.size() > 1 ? state.x[1] : View()));
}

}  // namespace dusknet
