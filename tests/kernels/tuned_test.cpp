// The tuned kernels against the portable ones, on every instruction set that this machine has.

#include "support/rig.h"

namespace dusknet {
namespace {

void check_tuned(const Case& tested, double tolerance, int threads = 3) {
  INFO(tested.input.n, " of ", to_string(tested.input), ": ", tested.layers);
  TestNetwork portable(tested, portable_backend);
  const Behaviour expected(portable);
  on_each_instruction_set([&] {
    TestNetwork tuned(tested, cpu_backend, threads);
    check_same(tuned, expected, tolerance);
  });
}

std::string random_window(Random& random) {
  if (random.below(4) == 0) {
    constexpr const char* kModes[] = {"constant", "replicate", "reflect", "circular"};
    return formatted("[padding] mode={} pad_left={} pad_right={} pad_top={} pad_bottom={}", kModes[random.below(4)],
                     random.below(4) - 1, random.below(4) - 1, random.below(3), random.below(3));
  }
  const int wide = 1 + random.below(3), high = 1 + random.below(3);
  return formatted(
      "{} size_x={} size_y={} stride_x={} stride_y={} pad_left={} pad_right={} pad_top={} pad_bottom={} "
      "ceil_mode={} count_include_pad={}",
      random.coin() ? "[maxpool]" : "[local_avgpool]", wide, high, 1 + random.below(3), 1 + random.below(3),
      random.below(wide), random.below(wide), random.below(high), random.below(high), random.below(2), random.below(2));
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE("every layer case") {
  for (const Case& tested : layer_cases()) check_tuned(tested, 1e-4);
}

TEST_CASE("random convolutions") {
  Random random = seeded(1);
  for (int i = 0; i < 60; ++i) check_tuned(random_convolution(random, i), 1e-4, 1 + i % 4);
}

TEST_CASE("each division of Winograd's work") {
  for (const auto& [input, filters] :
       {std::pair{Shape{3, 17, 29, 22}, 19}, {{2, 70, 13, 10}, 43}, {{1, 70, 9, 6}, 83}, {{3, 130, 3, 5}, 150}}) {
    for (const int padding : {0, 1, 3})
      check_tuned({input, formatted("[conv] filters={} size=3 padding={} activation=tanh", filters, padding)}, 1e-4,
                  1 + padding);
  }
}

TEST_CASE("random attention, deconvolution and bilinear enlarging") {
  Random random = seeded(4);
  for (int i = 0; i < 12; ++i) {
    const int heads = 1 + random.below(3), keys = 1 + random.below(20), values = 1 + random.below(20),
              stride = 1 + random.below(3);
    Shape input = random_shape(random, 20);
    check_tuned({input, formatted("[deconv] filters={} size={} stride={} padding={} output_padding={} activation=tanh",
                                  values, 3 + random.below(2), stride, random.below(2), random.below(stride))},
                1e-4);
    check_tuned({input, formatted("[upsample] mode=bilinear stride={} align_corners={}", stride, i % 2)}, 1e-5);
    input.c = heads * (2 * keys + values);
    check_tuned({input, formatted("[attention] heads={} key_channels={} interleaved={} scale={}", heads, keys, i % 2,
                                  i % 3 == 0 ? 30 : 1)},
                1e-4, 1 + i % 4);
  }
}

TEST_CASE("attention in int16 stays close, and the exact GELU is within 1e-6") {
  const Case tested{{1, 256, 11, 13}, "[attention] heads=2 key_channels=32 scale=2"};
  TestNetwork portable(tested, portable_backend);
  const Values x = portable.random_input(), expected = portable.predict(x);
  const Case gelu{{1, 1000, 1, 1}, "[activation] activation=exact_gelu"};
  const Values sweep = random_values(1000, 1, -8, 8), curve = TestNetwork(gelu, portable_backend).predict(sweep);
  on_each_instruction_set([&] {
    CHECK(difference(TestNetwork(tested, cpu_int16_backend).predict(x), expected) < 1e-3);
    CHECK(8 * difference(TestNetwork(gelu).predict(sweep), curve) < 1e-6);
  });
}

TEST_CASE("views of wider tensors, and gradients that add") {
  for (const Case& tested : view_cases()) check_tuned(tested, 1e-4);
}

TEST_CASE("random pooling and padding: tuned equals portable, and backward is forward's adjoint") {
  Random random = seeded(2);
  for (int i = 0; i < 200; ++i) {
    const Case tested{random_shape(random, 37), random_window(random)};
    check_tuned(tested, 1e-6);
    TestNetwork net(tested);
    const Values x = net.random_input(), dy = random_values(net.predict(x).size(), i);
    const Results results = net.train(x, dy);
    CHECK(dot(results.y, dy) == doctest::Approx(dot(x, results.dx)).epsilon(1e-4));
    net.input = random_shape(random, 1);
    net.input.c = tested.input.c;
    TestNetwork fresh({net.input, tested.layers});
    check_same(net, fresh, 0);
  }
}

TEST_CASE("max pooling picks the same winners among ties, infinities and NaNs") {
  Random random = seeded(3);
  for (const char* window : {"size=2 stride=2", "size=3 stride=2", "size=5", "size=13", "size=0"}) {
    const Case tested{{2, 19, 11, 14}, formatted("[maxpool] {}", window)};
    constexpr float kRare[] = {NAN, INFINITY, -INFINITY, 2};
    Values x(tested.input.count());
    for (float& value : x) value = random.below(30) == 0 ? kRare[random.below(4)] : static_cast<float>(random.below(3));
    const Results expected = TestNetwork(tested, portable_backend).train(x);
    on_each_instruction_set([&] {
      CHECK(difference_with_nans(TestNetwork(tested).predict(x), expected.y) == 0);
      CHECK(difference(TestNetwork(tested).train(x).dx, expected.dx) < 1e-6);
    });
  }
}

TEST_CASE("activations keep NaN, and stay right far from 0") {
  const Values x{-1e4F, -90, -20, -1e-6F, 0, 1e-6F, 20, 90, 1e4F, NAN};
  for (const char* name : {"leaky", "relu", "logistic", "swish", "mish", "relu6", "hard_swish", "hard_sigmoid"}) {
    const Case tested{{1, 10, 1, 1}, formatted("[activation] activation={}", name)};
    const Values ones(x.size(), 1);
    const Results expected = TestNetwork(tested, portable_backend).train(x, ones);
    on_each_instruction_set([&] {
      const Results found = TestNetwork(tested).train(x, ones);
      for (size_t i = 0; i < x.size(); ++i) {
        // Each value against its own size. Below 1e-30, the tuned exponential stops falling.
        const auto agree = [](float a, float b) { return std::abs(a - b) < 1e-30F || difference({a}, {b}) < 1e-6; };
        CHECK_MESSAGE(
            (std::isnan(x[i]) ? std::isnan(found.y[i]) && std::isnan(expected.y[i]) : agree(found.y[i], expected.y[i])),
            name, " of ", x[i]);
        if (!std::isnan(x[i])) CHECK_MESSAGE(agree(found.dx[i], expected.dx[i]), name, "'s slope at ", x[i]);
      }
    });
  }
}

TEST_CASE("whole networks at their own size" * doctest::skip(whole_networks() == nullptr)) {
  check_whole_networks(cpu_backend, portable_backend);
}

TEST_SUITE_END();

}  // namespace
}  // namespace dusknet
