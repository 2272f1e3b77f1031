// Rewrites a NetworkSpec as a graph. Between these calls a layer may read any earlier layers; routed() brings it back
// to the order that a cfg needs.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

// The shape of the input, and of each layer's output.
class LayerShapes {
 public:
  explicit LayerShapes(Shape input, const NetworkSpec& spec = {});
  Shape operator[](int layer) const { return shapes_[layer + 1]; }
  // Adds the next layer's shape. Throws if its inputs do not suit it.
  void add(const Section& layer);

 private:
  std::vector<Shape> shapes_;
};

inline Activation activation_of(const Section& layer) { return make_lone_layer(layer)->activation(); }
// A depthwise 1x1 convolution, which scales and shifts each channel.
Section affine_layer(std::vector<float> scales, std::vector<float> shifts);
// How many times the layers read the network's input.
int input_readers(const NetworkSpec& spec);

// Every layer that read `layer`, which may be the network's input, now reads the added layer.
void insert_after(NetworkSpec& spec, int layer, Section added);
// Layers read past each [route] that only names another layer.
void bypass_routes(NetworkSpec& spec);
// Drops all that `ends` do not need, and folds activations and affine layers into the layers before them.
void simplify(NetworkSpec& spec, const std::vector<int>& ends);
// Puts a [route] before each layer whose first input is not the layer before it.
NetworkSpec routed(NetworkSpec spec);

}  // namespace dusknet
