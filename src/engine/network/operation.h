// A step of the forward pass. It stands for one layer, or for several that are fused.
#pragma once

#include "engine/network/parameters.h"

namespace dusknet {

// This class runs one layer as it is written; fusion.cpp derives faster ones for inference.
class Operation {
 public:
  Operation(const Layer& first_layer, int number)
      : first(number), last(number), inputs(first_layer.inputs), layer_(first_layer) {}
  virtual ~Operation() = default;

  // Before the first run, and whenever the parameters have changed.
  virtual void prepare(Parameters& /*parameters*/) {}
  // `state` is the first layer's, but its x and y are the operation's inputs and output.
  virtual void run(LayerState& state, const Pass& pass) const { layer_.forward(state, pass); }

  int first, last;          // the layers that it covers; only the last one's output is stored
  std::vector<int> inputs;  // the layers that it reads

 private:
  const Layer& layer_;
};

// A convolution as inference runs it.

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
