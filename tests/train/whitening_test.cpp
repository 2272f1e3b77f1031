#include "engine/network/whitening.h"

#include "support/rig.h"

namespace dusknet {
namespace {

// G as [row][channel], from a tensor's [filter][channel][tap].
std::vector<Values> rows_of(const Values& tensor, const FilterShape& shape) {
  std::vector<Values> rows(static_cast<size_t>(shape.count) * shape.taps(), Values(shape.channels));
  for (size_t i = 0; i < tensor.size(); ++i)
    rows[i / shape.depth() * shape.taps() + i % shape.taps()][i / shape.taps() % shape.channels] = tensor[i];
  return rows;
}

TEST_CASE("a whitened gradient, times the damped products of its channels, is the gradient") {
  for (const MakeBackend make : {portable_backend, cpu_backend, gpu}) {
#ifdef _WIN32  // which has no stand-in for the GPU
    if (make == gpu) continue;
#endif
    for (const auto& [channels, layers] : {std::pair(5, "[conv] filters=7 size=3 pad=1"), {37, "[conv] filters=50"}}) {
      TestNetwork net({.input = {.n = 1, .c = channels, .h = 4, .w = 4}, .layers = layers}, make);
      const ParameterTensor& tensor = net.parameters.tensors().back();
      float* gradients = net.training.gradients();
      Whitening whitening(net.parameters);
      // Update 3 uses the inverse of update 2, in which update 1 counts a quarter.
      std::vector<Values> products(channels, Values(channels));
      std::vector<Values> plain;
      for (const auto& [update, share] : {std::pair(1, 0.25F), {2, 1.0F}, {3, 0.0F}}) {
        const Values values = random_values(tensor.count(), update, -1, 3);
        net.parameters.set(tensor, gradients, values);
        whitening.apply(gradients, update);
        plain = rows_of(values, tensor.filters);
        for (const Values& row : plain) {
          for (int i = 0; i < channels * channels; ++i)
            products[i / channels][i % channels] += share * row[i / channels] * row[i % channels];
        }
      }
      double mean = 0;
      for (int c = 0; c < channels; ++c) mean += products[c][c] / static_cast<float>(channels);
      for (size_t i = 0; const Values& row : rows_of(net.parameters.get(tensor, gradients), tensor.filters)) {
        Values restored(channels);
        for (int c = 0; c < channels; ++c)
          restored[c] = static_cast<float>(dot(row, products[c]) / mean + 0.03 * row[c]);
        CHECK(difference(restored, plain[i++]) < 1e-3);
      }
    }
  }
}

TEST_CASE("whitening leaves depthwise filters alone, and a gradient of 0 at 0") {
  TestNetwork net(
      {.input = {.n = 1, .c = 4, .h = 4, .w = 4}, .layers = "[conv] filters=4 [conv] filters=4 groups=4 size=3"});
  const ParameterTensor &plain = net.parameters.tensors(0).back(), &depthwise = net.parameters.tensors(1).back();
  const Values values = random_values(depthwise.count(), 1);
  net.parameters.set(depthwise, net.training.gradients(), values);
  Whitening(net.parameters).apply(net.training.gradients(), 1);
  CHECK(net.parameters.get(depthwise, net.training.gradients()) == values);
  CHECK(net.parameters.get(plain, net.training.gradients()) == Values(plain.count()));
}

TEST_CASE("whitening needs AdamW") {
  const Blueprint blueprint = blueprint_of("[net] inputs=1 whiten_gradients=1 [empty]");
  REQUIRE(blueprint.training_notes().errors.size() == 1);
  CHECK_HAS(blueprint.training_notes().errors[0].what(), "needs optimizer=adamw");
}

}  // namespace
}  // namespace dusknet
