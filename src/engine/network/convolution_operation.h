// A convolution as inference runs it.
#pragma once

#include "engine/network/operation.h"

namespace dusknet {

// y = activation(scale * (x * weights) + shift) + residual, in one pass over the output.
class FusedConvolution final : public Operation {
 public:
  FusedConvolution(const Layer& layer, int number, Shape input, Shape output, bool exact)
      : Operation(layer, number),
        options(std::get<ConvolutionOptions>(layer.options())),
        input_(input),
        output_(output),
        exact_(exact) {}

  void prepare(Parameters& parameters) override {
    const bool exact = exact_ || parameters.exact_layers[first] != 0;
    const int algorithm = exact ? 0 : parameters.backend().fastest_algorithm(options.geometry(input_), output_);
    prepared = parameters.convolution(first, {.with_epilogue = true, .algorithm = algorithm});
  }

  void run(LayerState& state, const Pass& /*pass*/) const override {
    prepared->forward(options.geometry(state.x[0], state.index), state.x[0], state.y,
                      state.x.size() > 1 ? state.x[1] : View());
  }

  const ConvolutionOptions options;
  const PreparedConvolution* prepared = nullptr;

 private:
  Shape input_, output_;
  bool exact_;
};

}  // namespace dusknet
