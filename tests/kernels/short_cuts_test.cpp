// The short cuts: int16 products, and chains of layers that run in bands.

#include "support/rig.h"
#include "tools/model/uneven_layers.h"

namespace dusknet {
namespace {

std::unique_ptr<Backend> portable_int16(ThreadPool& pool) {
  struct Int16 final : Backend {
    explicit Int16(ThreadPool& threads) : portable(portable_backend(threads)) {}
    void run(const Kernel& kernel) const override { portable->run(kernel); }
    bool int16() const override { return true; }
    std::string name() const override { return "portable int16"; }
    std::unique_ptr<Backend> portable;
  };
  return std::make_unique<Int16>(pool);
}

double relative_error(const Values& found, const Values& expected) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(static_cast<double>(found.at(i)) - expected[i], 2);
    norm += std::pow(static_cast<double>(expected[i]), 2);
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

// The portable form, and the tuned one for each instruction set that has it.
void with_each_int16(const Case& tested, const std::function<void(TestNetwork&)>& check) {
  INFO(to_string(tested.input), ": ", tested.layers);
  TestNetwork portable(tested, portable_int16);
  check(portable);
  on_each_instruction_set([&] {
    TestNetwork tuned(tested, cpu_int16_backend);
    if (tuned.backend->int16()) check(tuned);
  });
}

void set_all(TestNetwork& net, ParameterTensor::Part part, float value) {
  for (const ParameterTensor& tensor : net.parameters.tensors()) {
    if (tensor.part == part) net.parameters.set(tensor, net.parameters.values(), Values(tensor.count(), value));
  }
}

TEST_SUITE_BEGIN("kernels");

void check_training_is_near(const Case& tested, double tolerance) {
  INFO(tested.layers);
  TestNetwork portable(tested, portable_backend);
  const Values x = portable.random_input();
  const Results expected = portable.train(x);
  on_each_instruction_set([&] {
    TestNetwork net(tested, cpu_int16_backend), exact(tested);
    const Results found = net.train(x), float32 = exact.train(x);
    for (const auto part : {&Results::y, &Results::dx, &Results::d_parameters}) {
      CHECK(relative_error(found.*part, expected.*part) < tolerance);
      CHECK((found.*part != float32.*part) == net.backend->int16());
    }
  });
}

TEST_CASE("int16: training's outputs and gradients are near the portable ones without being them") {
  // Odd pixels and channels, several bands and blocks of filters, gradients that add to a slice of a wider tensor, and
  // strides, one of which leaves some inputs unread.
  for (const Case& tested :
       std::vector<Case>{{{1, 33, 13, 11}, "[conv] filters=35 batch_normalize=1 activation=swish"},
                         {{3, 70, 9, 12}, "[conv] filters=531 activation=linear"},
                         {{2, 32, 9, 9},
                          "[conv] filters=96 activation=swish [route] layers=-1 groups=2 group_id=1 [conv] filters=48 "
                          "activation=swish [shortcut] from=-2 activation=linear"},
                         {{2, 33, 17, 19}, "[conv] filters=37 size=3 stride=2 pad=1 activation=linear"},
                         {{2, 35, 17, 19}, "[conv] filters=33 size=1 stride=2 activation=linear"},
                         {{1, 32, 12, 13}, "[conv] filters=32 size=3 dilation=2 pad=1 activation=linear"}})
    check_training_is_near(tested, 5e-4);
}

TEST_CASE("int16: so are Winograd's, whose transforms magnify the rounding") {
  check_training_is_near({{3, 33, 18, 21}, "[conv] filters=35 size=3 pad=1 activation=linear"}, 2e-3);
  check_training_is_near({{12, 50, 13, 11}, "[conv] filters=66 size=3 activation=linear"}, 2e-3);
}

TEST_CASE("int16: a filter's gradient cannot overflow, and each channel keeps its own scale") {
  constexpr int kChannels = 32, kPixels = 128;
  const Case tested{{1, kChannels, 1, kPixels}, "[conv] filters=32 activation=linear"};
  Values x(size_t{kChannels} * kPixels);
  for (size_t i = 0; i < x.size(); ++i) x[i] = std::ldexp(1.0F, 3 * static_cast<int>(i / kPixels) - 60);
  on_each_instruction_set([&] {
    TestNetwork net(tested, cpu_int16_backend);
    const Values all = net.train(x, Values(x.size(), -3)).d_parameters;
    const std::span found = std::span(all).last(size_t{kChannels} * kChannels);  // after the biases
    for (size_t i = 0; i < found.size(); ++i)
      CHECK(found[i] / x[i % kChannels * kPixels] == doctest::Approx(-3 * kPixels));
  });
}

TEST_CASE("int16: tuned equals portable, and is near float32 without being it") {
  for (const Case& tested :
       std::vector<Case>{{{2, 33, 5, 7}, "[conv] filters=83 size=1 batch_normalize=1 activation=leaky"},
                         {{1, 17, 9, 6}, "[conv] filters=35 size=3 stride=2 pad=1 activation=mish"},
                         {{1, 19, 6, 7}, "[conv] filters=32 size=3 dilation=2 pad=1 activation=relu"},
                         {{3, 21, 2, 3}, "[connected] output=70 activation=linear"},
                         {{1, 33, 9, 10}, "[conv] filters=33 size=3 pad=1 activation=leaky"}}) {
    TestNetwork exact(tested);
    const Values x = exact.random_input(), float32 = exact.predict(x);
    Values defined;
    with_each_int16(tested, [&](TestNetwork& net) {
      const Values y = net.predict(x);
      if (defined.empty()) defined = y;
      // They differ only where a value lies within rounding of a half.
      CHECK(relative_error(y, defined) < relative_error(defined, float32) / 3);
      CHECK(relative_error(y, float32) < 2e-3);
      CHECK(relative_error(y, float32) > 1e-5);
    });
  }
}

TEST_CASE("int16: no input overflows or vanishes, and NaN stays NaN") {
  for (const Case& tested : std::vector<Case>{{{1, 1100, 1, 2}, "[conv] filters=32 size=1 activation=linear"},
                                              {{1, 32, 9, 9}, "[conv] filters=32 size=3 pad=1 activation=linear"}}) {
    const size_t count = tested.input.count();
    const auto scaled = [&](float factor) { return random_values(count, 1, -factor, factor); };
    Values one_hot(count), broken = scaled(1);
    one_hot[1] = -3;
    broken[0] = NAN;
    // With equal weights, an equal input is the worst case of Cauchy-Schwarz.
    for (const bool aligned : {false, true}) {
      const auto prepare = [&](TestNetwork& net) {
        set_all(net, ParameterTensor::Part::bias, 0);
        if (aligned) set_all(net, ParameterTensor::Part::filters, -0.5F);
      };
      TestNetwork exact(tested);
      prepare(exact);
      with_each_int16(tested, [&](TestNetwork& net) {
        if (net.backend->threads() == nullptr && tested.input.h > 1)
          return;  // its portable form is too slow for so many
        prepare(net);
        for (const Values& x : {scaled(1e30F), scaled(1e-28F), Values(count), Values(count, 7), one_hot})
          CHECK(relative_error(net.predict(x), exact.predict(x)) < 5e-3);
        CHECK(std::isnan(net.predict(broken)[0]));
      });
    }
  }
}

TEST_CASE("int16 filters are packed again when the weights change, and training on a few pixels stays in float32") {
  const Case tested{{1, 32, 3, 3}, "[conv] filters=32 size=1 activation=linear"};
  TestNetwork net(tested, cpu_int16_backend), exact(tested);
  const Values x = net.random_input();
  CHECK(net.train(x).dx == exact.train(x).dx);
  CHECK(net.forward(x) == exact.forward(x));
  net.predict(x);
  for (TestNetwork* each : {&net, &exact}) set_all(*each, ParameterTensor::Part::filters, 0.25F);
  CHECK(relative_error(net.predict(x), exact.predict(x)) < 1e-3);
}

TEST_CASE("the first layer's own kernel") {
  for (const char* keys :
       {"size=3 filters=5 stride=2 pad=1 activation=leaky", "size=3 filters=16 pad=1 activation=mish",
        "size=3 filters=43 stride=2 activation=relu6", "size=3 filters=32 padding=2 activation=relu",
        "size=6 filters=16 stride=2 padding=2 activation=swish", "size=7 filters=20 stride=2 pad=1",
        "size=5 filters=9 padding=4 activation=swish"}) {
    const Case tested{{2, 3, 7, 19}, formatted("[conv] batch_normalize=1 {}", keys)};
    TestNetwork portable(tested, portable_backend);
    const Values x = portable.random_input();
    on_each_instruction_set(
        [&] { CHECK_MESSAGE(difference(TestNetwork(tested).predict(x), portable.predict(x)) < 1e-5, keys); });
  }
}

TEST_CASE("swish in the products' stores, with a residual after it") {
  for (const char* keys : {"size=1", "size=3 pad=1", "size=3 pad=1 groups=43",
                           "size=4 groups=43 stride=1 padding=2 [maxpool] size=2 stride=1 padding=0"}) {
    const Case tested{
        {2, 43, 9, 11},
        formatted("[conv] filters=43 size=1 [conv] filters=43 activation=swish {} [shortcut] from=0", keys)};
    TestNetwork portable(tested, portable_backend);
    const Values x = portable.random_input();
    on_each_instruction_set(
        [&] { CHECK_MESSAGE(difference(TestNetwork(tested).predict(x), portable.predict(x)) < 1e-5, keys); });
  }
}

TEST_CASE("a layer whose channels differ a thousandfold stays in float32") {
  const Case tested{{1, 8, 12, 12},
                    "[conv] filters=64 size=1 activation=leaky [conv] filters=64 size=1 activation=linear"};
  for (const float scale : {1.0F, 1000.0F}) {
    TestNetwork rounded(tested, cpu_int16_backend), exact(tested);
    for (TestNetwork* net : {&rounded, &exact}) {
      Parameters& parameters = net->parameters;
      for (const ParameterTensor& tensor : parameters.tensors()) {
        Values values = parameters.get(tensor, parameters.values());
        const size_t per_filter = values.size() / 64;
        for (size_t i = 0; i < values.size(); ++i) {
          if (tensor.layer == 0 && i / per_filter % 8 == 0) values[i] *= scale;
          if (tensor.layer == 1 && per_filter > 1 && i % 8 == 0) values[i] /= scale;
        }
        parameters.set(tensor, parameters.values(), values);
      }
    }
    keep_uneven_layers_exact(rounded.parameters);
    CHECK(rounded.parameters.exact_layers == std::vector{0, scale > 1 && rounded.backend->int16() ? 1 : 0});
    const Values x = exact.random_input();
    CHECK(relative_error(rounded.predict(x), exact.predict(x)) < 5e-4);
    CHECK(relative_error(rounded.train(x).y, exact.train(x).y) < 5e-4);
  }
}

TEST_CASE("so does training through filters that differ a thousandfold under batch norm") {
  const Case tested{{1, 32, 12, 12}, "[conv] filters=32 size=1 batch_normalize=1 activation=linear"};
  TestNetwork rounded(tested, cpu_int16_backend), exact(tested);
  for (TestNetwork* net : {&rounded, &exact}) {
    Parameters& parameters = net->parameters;
    for (const ParameterTensor& tensor : parameters.tensors()) {
      Values values = parameters.get(tensor, parameters.values());
      for (size_t i = 0; i < values.size(); ++i) {
        if (tensor.part == ParameterTensor::Part::filters && i / 32 % 2 == 0) values[i] *= 1e3F;
        if (tensor.part == ParameterTensor::Part::variance && i % 2 == 0) values[i] *= 1e6F;
      }
      parameters.set(tensor, parameters.values(), values);
    }
  }
  keep_uneven_layers_exact(rounded.parameters);
  CHECK(rounded.parameters.exact_layers[0] == 0);  // which would only slow inference
  keep_uneven_layers_exact(rounded.parameters, /*for_training=*/true);
  const Values x = exact.random_input();
  CHECK(relative_error(rounded.train(x).dx, exact.train(x).dx) < 5e-4);
}

TEST_CASE("chains run in bands, with the bytes that single layers give on any number of threads") {
  const std::string leaky = "batch_normalize=1 activation=leaky";
  for (const Case& tested : std::vector<Case>{
           {{2, 8, 43, 47},
            formatted(
                "[conv] filters=8 size=1 [conv] filters=72 size=1 {0} [conv] filters=72 groups=72 size=3 pad=1 {0} "
                "[conv] filters=8 size=1 activation=linear [shortcut] from=0",
                leaky)},
           {{1, 32, 53, 41},
            formatted("[conv] filters=96 size=1 {0} [conv] filters=96 groups=96 size=5 stride=2 pad=1 activation=relu6",
                      leaky)},
           {{1, 16, 74, 416},
            "[conv] filters=16 size=3 pad=1 [conv] filters=64 size=2 stride=2 [maxpool] size=2 stride=2"},
           {{1, 3, 91, 77}, formatted("[conv] filters=16 size=3 pad=1 {} [maxpool] size=2 stride=2", leaky)},
           {{1, 32, 45, 51}, formatted("[conv] filters=70 size=3 pad=1 {} [maxpool] size=2 stride=2", leaky)},
           {{1, 32, 46, 51},
            formatted("[conv] filters=48 size=1 {0} [conv] filters=32 size=3 pad=1 {0} [shortcut] from=-2 [maxpool] "
                      "size=3 stride=2",
                      leaky)},
           {{1, 32, 46, 51},
            formatted("[conv] filters=48 size=1 {0} [conv] filters=48 size=3 pad=1 {0} [maxpool] size=3 stride=2",
                      leaky)}}) {
    INFO(tested.layers);
    for (const MakeBackend make : {cpu_backend, cpu_int16_backend}) {
      TestNetwork banded(tested, make, 1);
      const Values x = banded.random_input(), y = banded.predict(x);
      const auto operations = [&](int threads) {
        Banding banding = banded.backend->banding();
        banding.threads = threads;
        return make_plan(banded.blueprint, tested.input, {{banded.last()}}, {banding}).operations.size();
      };
      CHECK((operations(1) < operations(32)) == (tested.layers.find("from=-2") == std::string::npos));
      for (const int threads : {2, 7, 32}) CHECK(difference(TestNetwork(tested, make, threads).predict(x), y) == 0);
    }
  }
}

TEST_CASE("Winograd gives the same bytes however its work is cut") {
  for (const Case& tested : std::vector<Case>{{{1, 70, 21, 23}, "[conv] filters=150 size=3 pad=1"},
                                              {{1, 130, 50, 45}, "[conv] filters=80 size=3 pad=1"}}) {
    for (const MakeBackend make : {cpu_backend, cpu_int16_backend}) {
      TestNetwork alone(tested, make, 1), exact(tested);
      const Values x = alone.random_input(), y = alone.predict(x);
      CHECK(relative_error(y, exact.predict(x)) < 2e-3);
      for (const int threads : {3, 32}) CHECK(difference(TestNetwork(tested, make, threads).predict(x), y) == 0);
    }
  }
}

TEST_CASE("tensors of any shape go in and come out channels first") {
  for (const Shape shape : std::vector<Shape>{
           {2, 3, 77, 73}, {1, 3, 1, 1}, {3, 1, 1, 1}, {2, 1, 5, 7}, {2, 2, 3, 6}, {1, 16, 4, 4}, {2, 255, 13, 11}}) {
    INFO(to_string(shape));
    on_each_instruction_set([&] {
      TestNetwork net({shape, "[maxpool] size=1 stride=1"}),
          portable({shape, "[maxpool] size=1 stride=1"}, portable_backend);
      const Values x = net.random_input();
      CHECK(net.predict(x) == x);
      const auto stored = [&](const TestNetwork& each) {
        Values storage;
        const View y = each.predicting.copy_output(0, storage);
        return Values(y.data, y.data + y.count());
      };
      portable.predict(x);
      CHECK(stored(net) == stored(portable));
    });
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace dusknet
