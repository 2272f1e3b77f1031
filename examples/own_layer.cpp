// Builds a classifier in code around a layer of your own, checks the layer, trains it and scores it:
//   own_layer DATA CLASSES RUN

#include <dusknet/dusknet.h>

#include <cstdio>

#include "gem_pooling.h"

int main(int argc, char** argv) {
  if (argc != 4) return std::fputs("usage: own_layer DATA CLASSES RUN\n", stderr), 2;
  try {
    dusknet::check_gradients(GemPooling(3), {{.shape = {1, 2, 1, 3}, .values = {0.1F, 0.7F, 0.4F, 1.5F, 0.2F, 0.9F}}});

    dusknet::NetworkSpec spec;
    spec.net.set({{"width", 32}, {"height", 32}, {"channels", 3}, {"batch", 16}, {"max_batches", 600}});
    spec.net.set({{"optimizer", "adamw"}, {"learning_rate", 0.005}, {"policy", "cosine"}, {"max_ratio", 1}});
    for (const int filters : {16, 32, 64}) {
      spec.add({"convolutional", {{"filters", filters}, {"size", 3}, {"stride", 2}, {"pad", 1}}});
      spec.layers.back().set({{"batch_normalize", 1}, {"activation", "relu"}});
    }
    spec.add({"gem", {{"power", 3}}});
    spec.add({"connected", {{"output", argv[2]}, {"activation", "linear"}}});
    spec.add({"softmax"});

    dusknet::Options options;
    options.layers["gem"] = [](const dusknet::LayerKeys& keys) {
      return std::make_shared<GemPooling>(keys.number("power", 3));
    };
    dusknet::train(spec, argv[1], {.out = argv[3]}, options);

    std::printf("top1 %.3f, with a power of %.2f\n", dusknet::Model::load(argv[3], options).evaluate(argv[1]).top1,
                dusknet::Network::load(argv[3], options).parameter("layers.3.power").values[0]);
  } catch (const dusknet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
