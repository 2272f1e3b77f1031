// engine_alone CFG WEIGHTS runs a network on a grey picture, and needs only dusknet::engine.
#include <dusknet/network.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::puts("usage: engine_alone CFG WEIGHTS");
    return 2;
  }
  dusknet::Network network = dusknet::Network::from_file(argv[1]);
  network.load_weights(argv[2]);

  // One picture, channels first, as RGB from 0 to 1. Your program decodes and resizes its own.
  dusknet::Tensor picture{.shape = network.input_shape()};
  picture.values.assign(static_cast<size_t>(picture.shape[1]) * picture.shape[2] * picture.shape[3], 0.5F);
  for (const dusknet::Tensor& output : network.forward(picture))
    std::printf("%d x %d x %d values, from %g\n", output.shape[1], output.shape[2], output.shape[3], output.values[0]);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
