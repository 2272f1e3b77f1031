// A training loop and a loss of your own: a small network learns sin(3x).

#include <dusknet/dusknet.h>

#include <cmath>
#include <cstdio>

constexpr const char* kCfg = R"(
[net]
inputs=1
learning_rate=0.02
adam=1
decay=0

[connected]
output=16
activation=tanh

[connected]
output=1
activation=linear
)";

int main() {
  try {
    constexpr int kPoints = 41;
    dusknet::Tensor x{{kPoints, 1, 1, 1}, {}};
    for (int i = 0; i < kPoints; ++i) x.values.push_back(static_cast<float>(i) / 20 - 1);

    auto network = dusknet::Network::from_text(kCfg);
    float loss = 0;
    for (int step = 1; step <= 500; ++step) {
      dusknet::Tensor error = network.forward(x, dusknet::Mode::training)[0];
      loss = 0;
      for (int i = 0; i < kPoints; ++i) {
        error.values[i] -= std::sin(3 * x.values[i]);  // the gradient of error^2 / 2
        loss += error.values[i] * error.values[i] / kPoints;
      }
      network.backward(std::vector{error});
      network.update();
      if (step % 100 == 0) std::printf("step %d: mean squared error %.5f\n", step, loss);
    }
    return loss < 0.01F ? 0 : 1;
  } catch (const dusknet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
