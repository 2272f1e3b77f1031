#include "dusknet/dusknet.h"
#include "engine/core/file.h"
#include "engine/network/weights_file.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/safetensors_writer.h"

namespace dusknet {
namespace {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void load(TestNetwork& net, const std::string& bytes) {
  InputFile file("w.weights", std::as_bytes(std::span(bytes)));
  load_weights(net.parameters, file, ignore_warning);
}

TEST_CASE("every header version is read, and blocks are in Darknet's order") {
  // Bias, gamma, mean, variance, then [filter][channel][row][column].
  const std::string blocks = bytes_of<float>({1, 2, 3, 4 - 1e-5F, 1, 10, 100, 1000, 0, 0, 0, 5});
  for (const std::vector<int>& header : {std::vector{0, 1, 0, 9}, {0, 2, 0, 9, 0}, {0, 2, 5, 9, 0}, {1, 0, 0, 9, 0}}) {
    TestNetwork net({{1, 2, 2, 2}, "[conv] size=2 batch_normalize=1 activation=linear"});
    load(net, bytes_of(header) + blocks);
    CHECK(net.predict({1, 2, 3, 4, 9, 9, 9, 1})[0] == doctest::Approx((4326 - 3) * 2 / 2.0 + 1));
  }
}

TEST_CASE("the oldest files hold [connected] transposed") {
  TestNetwork net({{1, 3, 1, 1}, "[connected] output=2 activation=linear"});
  load(net, bytes_of<float>({0.01F, 0.9F, 0.0005F, 0, 0, 0, 1, 2, 3, 4, 5, 6}));
  CHECK(net.predict({1, 10, 100}) == Values{531, 642});
}

TEST_CASE("weights that are written come back the same") {
  const Folder folder;
  for (const Case& tested : layer_cases()) {
    TestNetwork saved(tested), loaded(tested);
    if (saved.parameters.floats() == 0) continue;
    loaded.parameters.initialize(123);
    save_weights(saved.parameters, folder / "w", 5, saved.blueprint.size());
    load(loaded, folder.read("w"));
    CHECK(loaded.predict(saved.random_input()) == saved.predict(saved.random_input()));
  }
}

TEST_CASE("a state dict loads by the cfg's names, behind a layer that normalises") {
  const Folder folder;
  const auto tensor = [](const char* name, const std::vector<size_t>& shape, const Values& values) {
    return TensorSource{name, shape, [values] { return values; }};
  };
  write_safetensors(
      folder / "m", {},
      {tensor("conv.weight", {1, 2, 1, 1}, {1, 10}), tensor("conv.bias", {1}, {3}), tensor("bn.weight", {1}, {4}),
       tensor("bn.bias", {1}, {5}), tensor("bn.running_mean", {1}, {2}), tensor("bn.running_var", {1}, {4})});
  const auto network = [](const std::string& names) {
    return Network::from_text(
        cfg_text("[net] width=1 height=1 channels=2 [conv] filters=2 activation=linear input_mean=1,2 input_std=.5,4 "
                 "[conv] batch_normalize=1 activation=linear " +
                 names + " [conv]"));
  };
  Network named = network("pytorch_names=conv,bn");
  CHECK(named.load_weights(folder / "m") == std::vector{2});
  named.forward(Tensor{{1, 2, 1, 1}, {2, 6}});
  CHECK(named.output(1).values[0] == doctest::Approx((2 + 10 + 3 - 2) / 2.0 * 4 + 5));
  CHECK_FAILS(network("pytorch_names=stem,bn").load_weights(folder / "m"), "its 'stem.weight' is missing");
  CHECK_FAILS(network("").load_weights(folder / "m"), "pytorch_names=conv1,bn1");
}

TEST_CASE("weights that do not fit") {
  const Folder folder;
  const auto with_classes = [](int classes) {
    return Case{{1, 1, 1, 1}, formatted("[conv] filters=2 [conv] filters={} [softmax]", classes)};
  };
  TestNetwork three(with_classes(3)), five(with_classes(5));
  save_weights(three.parameters, folder / "w", 77, 3);
  const std::string bytes = folder.read("w");
  CHECK_FAILS(load(five, bytes), "w.weights: has 72 bytes, but net.cfg needs 96");
  CHECK_FAILS(load(three, bytes + "more"), "has 76 bytes, but net.cfg needs 72");
  CHECK_FAILS(load(three, bytes.substr(0, 36)), "only the first 1 layers");
  CHECK_FAILS(load(three, ""), "too few");
  CHECK_FAILS(load(three, "<!DOCTYPE html><html></html>"), "not a Darknet weights file");
  CHECK_FAILS(load(three, bytes.substr(0, 68) + bytes_of<float>({NAN})), "layers.1.weights holds NaN");

  InputFile misfit(folder / "w");
  CHECK_FAILS(load_some_weights(five.parameters, misfit, five.blueprint, Warnings().collect(), false),
              "does not end at a layer");
  for (const TestNetwork* trained_with : {&three, &five}) {
    InputFile file(folder / "w");
    Warnings warnings;
    const LoadedWeights loaded =
        load_some_weights(five.parameters, file, trained_with->blueprint, warnings.collect(), /*lenient=*/true);
    CHECK(loaded.fresh_layers == std::vector{1});
    CHECK(loaded.images_seen == 77);
    CHECK(warnings.text.empty() == (trained_with == &three));
  }
}

}  // namespace
}  // namespace dusknet
