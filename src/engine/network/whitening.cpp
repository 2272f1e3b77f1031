#include "engine/network/whitening.h"

#include <bit>

#include "engine/core/thread_pool.h"

namespace dusknet {
namespace {

// The product costs the square of the channels, and the inverse their cube.
constexpr int kMostChannels = 512;
constexpr float kDamping = 0.03F;
constexpr int kSampleEvery = 4, kRefreshEvery = 256;
constexpr float kKeptShare = 0.25F;  // of R, at each refresh

// Gauss-Jordan elimination, in place. A positive definite matrix needs no pivoting.
void invert(float* matrix, size_t side) {
  std::vector<float> pivot_row(side);
  for (size_t pivot = 0; pivot < side; ++pivot) {
    float* own = matrix + pivot * side;
    const float reciprocal = 1 / std::exchange(own[pivot], 1.0F);
    for (size_t j = 0; j < side; ++j) pivot_row[j] = own[j] * reciprocal;
    for (float* row = matrix; row != matrix + side * side; row += side) {
      const float factor = std::exchange(row[pivot], 0.0F);
      for (size_t j = 0; j < side; ++j) row[j] -= factor * pivot_row[j];
    }
    std::ranges::copy(pivot_row, own);
  }
}

void refresh(float* products, float* inverse, size_t side) {
  float mean = 1e-30F;
  for (size_t i = 0; i < side; ++i) mean += products[i * side + i] / static_cast<float>(side);
  for (size_t i = 0; i < side * side; ++i) {
    inverse[i] = products[i] / mean;
    products[i] *= kKeptShare;
  }
  for (size_t i = 0; i < side; ++i) inverse[i * side + i] += kDamping;
  invert(inverse, side);
}

}  // namespace

Whitening::Whitening(const Parameters& parameters) : backend_(parameters.backend()) {
  const int first_unfrozen = parameters.blueprint().first_unfrozen();
  size_t largest = 0;
  for (const ParameterTensor& tensor : parameters.tensors()) {
    const int channels = tensor.filters.channels;
    if (tensor.part != ParameterTensor::Part::filters || tensor.layer < first_unfrozen || tensor.filters.groups > 1 ||
        channels == 1 || channels > kMostChannels)
      continue;
    layers_.push_back({.gradients = tensor.offset,
                       .matrices = floats_,
                       .channels = channels,
                       .rows = static_cast<int>(tensor.stored() / channels)});
    floats_ += size_t{2} * channels * channels;
    largest = std::max(largest, tensor.stored());
  }
  state_.reserve(backend_, floats_);
  transposed_.reserve(backend_, largest);
  const AxisTable table = AxisTable::identity(1);
  const AxisIndex index = table.index(table_.assign(backend_, table.words()));
  one_cell_ = {.c = index, .y = index, .x = index};
}

// In memory, G is the filters of a 1x1 convolution, and a matrix with a row for each channel is a batch of 1x1 images.
// So both products are gradients of that convolution, which every backend has tuned. They may not round: the inverse
// removes G's largest part, but would leave that part's rounding error.
void Whitening::apply(float* gradients, int update) {
  const bool refreshes = std::has_single_bit(static_cast<unsigned>(update)) || update % kRefreshEvery == 0;
  const auto geometry = [&](const Whitened& layer) {
    return ConvolutionGeometry{.filters = {.count = layer.rows, .channels = layer.channels}, .index = one_cell_};
  };
  const auto matrix = [&](const Whitened& layer, size_t number) {
    return dense_view({.n = layer.channels, .c = layer.channels, .h = 1, .w = 1},
                      state_.data() + layer.matrices + number * layer.channels * layer.channels);
  };
  const auto transposed = [&](const Whitened& layer, bool clears) {
    const View to = dense_view({.n = layer.channels, .c = layer.rows, .h = 1, .w = 1}, transposed_.data());
    backend_.run(TransposeFilters{.filters = gradients + layer.gradients, .to = to, .clears = clears});
    return to;
  };
  if (refreshes || update % kSampleEvery == 0) {
    for (const Whitened& layer : layers_) {
      backend_.run(ConvolveBackward{.geometry = geometry(layer),
                                    .weights = gradients + layer.gradients,
                                    .dy = transposed(layer, false),
                                    .dx = {matrix(layer, 0), true}});
    }
  }
  if (refreshes) refresh_inverses();
  for (const Whitened& layer : layers_) {
    backend_.run(FilterGradient{.geometry = geometry(layer),
                                .x = matrix(layer, 1),
                                .dy = transposed(layer, true),
                                .d_weights = gradients + layer.gradients});
  }
}

void Whitening::refresh_inverses() {
  std::vector<float> values = state();
  const auto refresh_layer = [&](int i) {
    const size_t side = layers_[i].channels;
    float* products = &values[layers_[i].matrices];
    refresh(products, products + side * side, side);
  };
  if (ThreadPool* pool = backend_.threads()) {
    pool->for_each(static_cast<int>(layers_.size()), refresh_layer);
  } else {
    for (int i = 0; i < std::ssize(layers_); ++i) refresh_layer(i);
  }
  set_state(values);
}

std::vector<float> Whitening::state() const {
  std::vector<float> values(floats_);
  if (floats_ > 0) backend_.download(values.data(), state_.data(), floats_ * sizeof(float));
  return values;
}

void Whitening::set_state(std::span<const float> values) { state_.assign(backend_, values); }

}  // namespace dusknet
