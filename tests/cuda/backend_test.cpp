// The CUDA backend against the CPU. It runs on the stand-in, and on a real GPU under `make check-gpu`.

#include <thread>

#include "dusknet/dusknet.h"
#include "engine/formats/safetensors.h"
#include "support/folder.h"
#include "support/own_layers.h"
#include "support/rig.h"
#include "tools/model/builtin_models.h"

namespace dusknet {
namespace {

void check_gpu(const Case& tested) {
  INFO(tested.input.n, " of ", to_string(tested.input), ": ", tested.layers);
  TestNetwork found(tested, gpu), expected(tested, portable_backend);
  check_same(found, expected, 1e-4);
  const Values x = found.random_input(5);
  for (int replay = 0; replay < 2; ++replay) CHECK(difference(found.predict(x), expected.predict(x)) <= 1e-4);
}

TEST_SUITE_BEGIN("cuda");

// scripts/check-gpu reads this line.
TEST_CASE("the device names itself") {
  const std::string name = cuda_backend(0, false)->name();
  CHECK(name.ends_with(", float32"));
  if (!name.starts_with("stand-in")) std::printf("device: %s\n", name.c_str());
}

TEST_CASE("aligned convolutions, which move in vectors and fuse their epilogues, and by the plain path") {
  for (const bool plain : {false, true}) {
    if (plain) setenv("DUSKNET_CUDA_PLAIN", "1", 1);
    for (const char* activation : {"linear", "relu", "leaky"}) {
      const std::string block = formatted("batch_normalize=1 activation={}", activation);
      check_gpu(
          {{2, 8, 9, 7},
           formatted(
               "[conv] filters=12 size=3 pad=1 {0} [conv] filters=12 size=1 {0} [shortcut] from=0 [route] layers=-1,0 "
               "[route] layers=-1 groups=3 group_id=1 [conv] filters=4 size=3 stride=2 activation={1}",
               block, activation)});
    }
  }
  unsetenv("DUSKNET_CUDA_PLAIN");
}

TEST_CASE("aligned convolutions in tf32, which training takes by default") {
  const Case tested{{2, 16, 9, 7},
                    "[conv] filters=16 size=3 activation=linear [conv] filters=8 size=1 activation=tanh"};
  TestNetwork found(tested, [](ThreadPool&) { return cuda_backend(0, true); }), expected(tested, portable_backend);
  check_same(found, expected, 1e-2);
}

TEST_CASE("the built-in models on the GPU") {
  for (const BuiltinModel& model : builtin_models()) {
    INFO(model.name);
    const auto outputs = [&](MakeBackend make) {
      TestNetwork net(Blueprint(model.spec()), {1, 3, 32, 32}, make, 1);
      return net.predict(net.random_input());
    };
    CHECK(difference(outputs(gpu), outputs(cpu_backend)) < 1e-3);
  }
}

TEST_CASE("a user's own layer and loss run on the host, between the GPU's layers") {
  const auto results = [](const char* device) {
    Network network = Network::from_text(cfg_text(kOwnNetwork), {.device = device, .layers = own_layers()});
    const Tensor x{{2, 3, 6, 5}, random_values(180, 1)};
    network.forward(x, Mode::training);
    Values all{static_cast<float>(network.backward_from_targets({{2, 2, 1, 1}, Values{0, 1, 1, 0}}))};
    for (const std::string& name : network.parameter_names())
      std::ranges::copy(network.gradient(name).values, std::back_inserter(all));
    // A prediction that was replayed would leave the host's part out.
    for (const int seed : {2, 3, 4})
      std::ranges::copy(network.forward(Tensor{x.shape, random_values(180, seed)})[0].values, std::back_inserter(all));
    return all;
  };
  CHECK(difference(results("cuda"), results("cpu")) < 1e-4);
}

TEST_CASE("every layer case, on the GPU") {
  for (const Case& tested : layer_cases()) check_gpu(tested);
}

TEST_CASE("every layer case, with the portable switch") {
  setenv("DUSKNET_CUDA_PORTABLE", "1", 1);
  for (const Case& tested : layer_cases()) check_gpu(tested);
  unsetenv("DUSKNET_CUDA_PORTABLE");
}

TEST_CASE("the GPU's gradients match finite differences") {
  for (const Case& tested : layer_cases()) check_gradients(tested, gpu);
}

TEST_CASE("random convolutions, views, and long sums on the GPU") {
  Random random = seeded(1);
  for (int i = 0; i < 60; ++i) check_gpu(random_convolution(random, i));
  for (const Case& tested : view_cases()) check_gpu(tested);
  check_gpu({{3, 4, 37, 41},
             "[conv] filters=4 groups=4 size=3 batch_normalize=1 activation=tanh [avgpool] [scale_channels] from=0"});
}

#ifdef DUSKNET_STAND_IN
constexpr bool kOnStandIn = true;
#else
constexpr bool kOnStandIn = false;
#endif

// The stand-in would take hours, and its workspace is small.
TEST_CASE("whole networks on the GPU, and windows that overflow its workspace" *
          doctest::skip(kOnStandIn || whole_networks() == nullptr)) {
  check_whole_networks(gpu, cpu_backend);
  const Case large{{2, 32, 1030, 1000}, "[conv] filters=2 size=3 activation=linear"};
  TestNetwork found(large, gpu), expected(large, cpu_backend);
  check_same(found, expected, 1e-4);
}

#ifndef DUSKNET_STAND_IN
}  // namespace
namespace cuda {
void* find_in_cublas(const char* name);
}
namespace {

TEST_CASE("cuBLAS loads, with or without a GPU") {
  for (const char* name : {"cublasCreate_v2", "cublasLtMatmul"}) CHECK(cuda::find_in_cublas(name) != nullptr);
  CHECK_FAILS(cuda::find_in_cublas("cublasNothing"), "has no cublasNothing");
}
#endif

// The layers of YOLOv4-tiny, for two classes.
std::string yolov4_tiny() {
  const auto conv = [](int filters, int size, int stride = 1) {
    return formatted("[conv] filters={} size={} stride={} pad=1 batch_normalize=1 activation=leaky ", filters, size,
                     stride);
  };
  const auto head = [](const char* mask) {
    return formatted(
        "[conv] filters=21 activation=linear [yolo] classes=2 num=6 mask={} "
        "anchors=8,8,16,16,32,32,48,48,64,64,128,128 iou_loss=ciou ",
        mask);
  };
  std::string words = "[net] width=416 height=416 channels=3 " + conv(32, 3, 2) + conv(64, 3, 2);
  for (const int width : {64, 128, 256}) {
    words += conv(width, 3) + "[route] layers=-1 groups=2 group_id=1 " + conv(width / 2, 3) + conv(width / 2, 3) +
             "[route] layers=-1,-2 " + conv(width, 1) + "[route] layers=-6,-1 [maxpool] size=2 stride=2 ";
  }
  return cfg_text(words + conv(512, 3) + conv(256, 1) + conv(512, 3) + head("3,4,5") + "[route] layers=-4 " +
                  conv(128, 1) + "[upsample] stride=2 [route] layers=-1,23 " + conv(256, 3) + head("0,1,2"));
}

// Each layer's gradients after one pass of a network's own losses.
std::vector<Values> gradients_of(const std::string& cfg, Shape input, MakeBackend make) {
  TestNetwork net(parsed(cfg), input, make, 0);
  // With random weights, and half of every layer's values cut off, a deep network is chaotic: any rounding grows until
  // it is as large as a fault. Here few are cut off.
  for (const ParameterTensor& tensor : net.parameters.tensors()) {
    if (tensor.part == ParameterTensor::Part::bias && net.blueprint.weights(tensor.layer).normalized)
      net.parameters.set(tensor, net.parameters.values(), Values(tensor.count(), 2.5F));
  }
  Targets targets;
  for (int sample = 0; sample < input.n; ++sample) {
    targets.values.resize(targets.values.size() + net.blueprint.classes());
    targets.values.back() = 1;
    targets.truths.insert(targets.truths.end(), {{0, {0.6F, 0.5F, 0.5F, 0.8F}}, {0, {0.2F, 0.3F, 0.1F, 0.2F}}});
    targets.first_truth.push_back(static_cast<int>(targets.truths.size()));
  }
  Runner network(net.parameters, {.training = true});
  network.resize(input);
  network.set_input_channels_first(random_values(input.count(), 1, 0, 1));
  network.forward();
  network.set_targets(targets);
  network.backward();
  std::vector<Values> layers(net.blueprint.size());
  for (const ParameterTensor& tensor : net.parameters.tensors())
    std::ranges::copy(net.parameters.get(tensor, network.gradients()), std::back_inserter(layers[tensor.layer]));
  return layers;
}

// Rounding moves values across the kinks of activations and pools, and each that crosses changes its gradient by a
// share of itself. So the error in L2 goes as the square root of the rounding's, whereas a wrong kernel's is near 1.
// The stand-in takes minutes, so there it runs only on request.
TEST_CASE("real networks' gradients on the GPU" * doctest::skip(kOnStandIn && whole_networks() == nullptr)) {
  std::map<std::string, std::string> cfgs{{"yolov4-tiny", yolov4_tiny()}};
  for (const BuiltinModel& model : builtin_models()) cfgs[model.name] = model.cfg;
  const Shape input{4, 3, 96, 96};
  for (const auto& [name, cfg] : cfgs) {
    const std::vector<Values> expected = gradients_of(cfg, input, cpu_backend);
    for (const bool tf32 : {false, true}) {
      const std::vector<Values> found =
          gradients_of(cfg, input, tf32 ? [](ThreadPool&) { return cuda_backend(0, true); } : gpu);
      double worst = 0;
      for (size_t layer = 0; layer < found.size(); ++layer) {
        const double squares = dot(expected[layer], expected[layer]);
        const double error = dot(found[layer], found[layer]) - 2 * dot(found[layer], expected[layer]) + squares;
        if (error != 0 && !(error / squares <= worst)) worst = error / squares;
        if (std::isnan(worst)) break;
      }
      std::printf("%s in %s: the worst layer's gradient is off by %.2g\n", name.c_str(), tf32 ? "tf32" : "float32",
                  std::sqrt(worst));
      CHECK(std::sqrt(worst) < (tf32 ? 0.3 : 0.03));
    }
  }
}

TEST_CASE("the losses and their gradients on the GPU") {
  const Targets boxes{{}, {{1, {0.6F, 0.5F, 0.3F, 0.8F}}, {0, {0.2F, 0.3F, 0.1F, 0.2F}}}, {0, 2, 2}},
      classes{random_values(420, 3, 0, 1)};
  for (const char* head :
       {"[yolo] classes=2 num=2 anchors=1,1,2,3 iou_loss=ciou", "[yolo] classes=2 num=2 anchors=1,1,2,3 new_coords=1",
        "[activation] activation=logistic [yolo] classes=2 num=2 anchors=1,1,2,3 new_coords=1 scale_x_y=2 loss=matched",
        "[yolo] classes=2 num=2 anchors=1,1,2,3 scale_x_y=4 loss=dynamic",
        "[anchor_free] classes=2 bins=3 objectness=0", "[region] classes=2 num=2 anchors=1,1,2,3 softmax=1",
        "[softmax] groups=2", "[softmax] spatial=1", "[cost] type=smooth"}) {
    INFO(head);
    const Case tested{{2, 14, 3, 5}, head};
    TestNetwork found(tested, gpu), expected(tested, portable_backend);
    const Targets& targets = found.blueprint.is_detector() ? boxes : classes;
    const Values x = found.random_input();
    Loss a, b;
    CHECK(difference(found.predict(x), expected.predict(x)) < 1e-4);
    CHECK(difference(found.learn(x, targets, &a), expected.learn(x, targets, &b)) < 1e-4);
    CHECK(a.total() == doctest::Approx(b.total()).epsilon(1e-4));
  }
}

TEST_CASE("the loss on outlines on the GPU") {
  TestNetwork found(outlines_case(), gpu), expected(outlines_case(), portable_backend);
  const Values x = found.random_input();
  Loss a, b;
  CHECK(difference(found.learn(x, outlines_targets(), &a), expected.learn(x, outlines_targets(), &b)) < 1e-4);
  CHECK(a.total() == doctest::Approx(b.total()).epsilon(1e-4));
}

TEST_CASE("the loss on masks, and the heads that only predict, on the GPU") {
  for (const auto& [channels, layers] :
       {std::pair(3, "[cost]"), {1, "[activation] activation=logistic [cost]"}, {3, "[softmax] spatial=1"}}) {
    const Case tested{{2, channels, 1, 3}, layers};
    TestNetwork found(tested, gpu), expected(tested, portable_backend);
    const Targets targets{.masks = {0, 1, kIgnoredPixel, 1, 1, 0}};
    Loss a, b;
    CHECK(difference(found.learn(found.random_input(), targets, &a),
                     expected.learn(found.random_input(), targets, &b)) < 1e-4);
    CHECK(a.total() == doctest::Approx(b.total()).epsilon(1e-4));
  }
  for (const Case& tested : std::vector<Case>{{{2, 7, 3, 5}, "[anchor_free] classes=2 objectness=1"},
                                              {{2, 11, 3, 5}, "[Gaussian_yolo] classes=2 anchors=2,3"}}) {
    TestNetwork found(tested, gpu), expected(tested, portable_backend);
    CHECK(difference(found.predict(found.random_input()), expected.predict(found.random_input())) < 1e-4);
  }
}

TEST_CASE("a resized network on the GPU equals a fresh one, and older graphs outlive a larger workspace") {
  const std::string layers =
      "[conv] filters=5 size=3 pad=1 batch_normalize=1 activation=mish [maxpool] size=2 stride=2 [padding] padding=1";
  TestNetwork resized({{1, 3, 4, 4}, layers}, gpu);
  for (const Shape shape : {Shape{1, 3, 4, 4}, {3, 3, 9, 14}, {2, 3, 5, 2}}) {
    TestNetwork fresh({shape, layers}, gpu);
    resized.input = shape;
    for (int run = 0; run < 3; ++run)
      CHECK(resized.predict(fresh.random_input(run)) == fresh.predict(fresh.random_input(run)));
    Runner larger(resized.parameters, {{0}});
    larger.resize({shape.n + 1, 3, shape.h, shape.w});
    larger.forward();
    CHECK(resized.predict(fresh.random_input()) == fresh.predict(fresh.random_input()));
  }
}

TEST_CASE("a short training follows the CPU's, repeats exactly, and resumes on the other device") {
  const Folder folder;
  bool averaged = false;
  std::string layer = "layers.0.weights";
  SUBCASE("Adam") { folder.add_detector("adam=1 eps=.01"); }
  SUBCASE("the modern recipe") {
    folder.add_modern_detector("eps=.01 whiten_gradients=1");
    averaged = true;
  }
  SUBCASE("outlines") { folder.add_outliner("eps=.01"); }
  SUBCASE("kept outputs") {
    folder.add_classifier();
    folder.write(
        "net.cfg",
        cfg_text(
            "[net] width=8 height=8 channels=3 batch=4 max_batches=9 learning_rate=.1 kept_views=2 "
            "[conv] filters=4 size=3 [empty] stopbackward=1 [conv] filters=2 activation=linear [avgpool] [softmax]"));
    layer = "layers.2.weights";
  }
  SUBCASE("numbers") { folder.add_regressor("adam=1 eps=.01"); }
  SUBCASE("masks") { folder.add_segmenter("adam=1 eps=.01"); }
  const auto run = [&](const char* out, const char* device, int steps, bool resume = false) {
    train(folder / "net.cfg", folder / "data", {.out = folder / out, .resume = resume, .steps = steps},
          {.device = device, .precision = "float32"});
    auto tensors = read_safetensors(folder / out + "/last.ckpt").tensors;
    Values both = tensors[layer].values;
    std::ranges::copy(tensors[layer + ".average"].values, std::back_inserter(both));
    CHECK((both.size() > tensors[layer].values.size()) == averaged);
    return both;
  };
  const Values on_gpu = run("a", "cuda", 4);
  REQUIRE(!on_gpu.empty());
  CHECK(run("b", "cuda", 4) == on_gpu);
  CHECK(difference(run("c", "cpu", 4), on_gpu) < 1e-4);
  run("d", "cpu", 1);
  run("d", "cuda", 3, true);
  CHECK(difference(run("d", "cpu", 4, true), on_gpu) < 1e-4);
}

TEST_CASE("threads share a model on the GPU") {
  const Model model = Model::from_memory(cfg_text("[net] width=9 height=7 channels=2 [maxpool] size=3 [avgpool]"), {},
                                         {.device = "cuda"});
  const Tensor input{{1, 2, 7, 9}, random_values(126, 1)};
  const Values expected = model.forward(input)[0].values;
  std::atomic<int> same = 0;
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 10; ++i) same += model.forward(input)[0].values == expected ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(same == 40);
}

TEST_CASE("a GPU that is missing or full is a clear error, after which it still works") {
  CHECK_FAILS(cuda_backend(99, false), "there is no cuda:99");
  const std::unique_ptr<Backend> backend = cuda_backend(0, false);
  Buffer<float> buffer;
  CHECK_FAILS(buffer.reserve(*backend, size_t{1} << 38), "1048576 MB more are needed");
  float value = 1;
  backend->download(&value, buffer.reserve(*backend, 1), sizeof value);
  CHECK(value == 0);
}

TEST_SUITE_END();

}  // namespace
}  // namespace dusknet
