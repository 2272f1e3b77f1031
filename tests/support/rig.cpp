#include "support/rig.h"

#include "engine/core/text.h"
#include "support/folder.h"

namespace dusknet {

std::string cfg_text(std::string words) {
  std::ranges::replace(words, ' ', '\n');
  return words;
}

Blueprint blueprint_of(const std::string& words, const Warn& warn) { return parsed(cfg_text(words), warn); }

TestNetwork::TestNetwork(const Case& tested, MakeBackend make, int threads)
    : TestNetwork(blueprint_of(formatted("[net] width={} height={} channels={} {}", tested.input.w, tested.input.h,
                                         tested.input.c, tested.layers)),
                  tested.input, make, threads) {}

TestNetwork::TestNetwork(Blueprint network, Shape shape, MakeBackend make, int threads)
    : input(shape),
      blueprint(std::move(network)),
      pool(threads),
      backend(make(pool)),
      parameters(blueprint, *backend),
      predicting(parameters, {{last()}}),
      training(parameters, {.outputs = {last()}, .training = true, .input_gradient = true}) {
  parameters.initialize(7);
  int seed = 0;
  for (const ParameterTensor& tensor : parameters.tensors()) {
    using enum ParameterTensor::Part;
    const float middle = tensor.part == gamma || tensor.part == variance ? 1 : 0;
    if (tensor.part != filters)
      parameters.set(tensor, parameters.values(), random_values(tensor.count(), ++seed, middle - 0.4F, middle + 0.4F));
  }
}

namespace {

Values run_forward(Runner& network, Shape input, const Values& x, int layer) {
  network.resize(input);
  network.set_input_channels_first(x);
  network.forward();
  Values y;
  network.read_output(layer, y);
  return y;
}

}  // namespace

Values TestNetwork::predict(const Values& x) { return run_forward(predicting, input, x, last()); }

Values TestNetwork::forward(const Values& x) { return run_forward(training, input, x, last()); }

Results TestNetwork::train(const Values& x, Values dy) {
  Results results{forward(x), {}, {}};
  if (dy.empty()) dy = random_values(results.y.size(), 99);
  training.set_output_gradient(last(), dy);
  training.backward();
  training.read_input_gradient(results.dx);
  for (const ParameterTensor& tensor : parameters.tensors()) {
    const Values gradients = parameters.get(tensor, training.gradients());
    results.d_parameters.insert(results.d_parameters.end(), gradients.begin(), gradients.end());
    parameters.set(tensor, training.gradients(), Values(tensor.count()));
  }
  return results;
}

Values TestNetwork::learn(const Values& x, const Targets& targets, Loss* loss, std::uint64_t images_seen) {
  Runner network(parameters, {.training = true, .input_gradient = true});
  network.resize(input);
  network.set_input_channels_first(x);
  network.forward({.images_seen = images_seen});
  network.set_targets(targets);
  network.backward();
  const Loss found = network.take_loss();
  if (loss != nullptr) *loss = found;
  Values dx;
  network.read_input_gradient(dx);
  return dx;
}

Behaviour::Behaviour(TestNetwork& net)
    : before(net.predict(net.random_input())),
      trained(net.train(net.random_input())),
      after(net.predict(net.random_input())) {}

void check_same(TestNetwork& found, const Behaviour& expected, double tolerance) {
  const Behaviour seen(found);
  CHECK(difference(seen.before, expected.before) <= tolerance);
  CHECK(difference(seen.trained.y, expected.trained.y) <= tolerance);
  CHECK(difference(seen.trained.dx, expected.trained.dx) <= tolerance);
  // Layer by layer, so that one with small gradients cannot hide behind another. Within a layer, a bias before batch
  // norm has a true gradient of 0, which has no scale of its own.
  for (ptrdiff_t first = 0, layer = 0; layer < found.blueprint.size(); ++layer) {
    ptrdiff_t end = first;
    for (const ParameterTensor& tensor : found.parameters.tensors(static_cast<int>(layer)))
      end += static_cast<ptrdiff_t>(tensor.count());
    const auto own = [&](const Values& all) { return Values(all.begin() + first, all.begin() + end); };
    CHECK_MESSAGE(difference(own(seen.trained.d_parameters), own(expected.trained.d_parameters)) <= tolerance, "layer ",
                  layer);
    first = end;
  }
  CHECK(difference(seen.after, expected.after) <= tolerance);
}

void check_whole_networks(MakeBackend tested, MakeBackend reference) {
  for (const std::string_view path : split(whole_networks(), ":")) {
    INFO(std::string(path));
    const auto run = [&](MakeBackend backend, int batch) {
      Blueprint blueprint = Blueprint::load(std::string(path));
      const Shape input = blueprint.input(batch);
      TestNetwork net(std::move(blueprint), input, backend, 0);
      Runner network(net.parameters, {net.blueprint.raw_outputs()});
      network.resize(input);
      network.set_input_channels_first(net.random_input());
      network.forward();
      std::vector<Values> outputs;
      for (const int layer : net.blueprint.raw_outputs()) network.read_output(layer, outputs.emplace_back());
      return outputs;
    };
    const std::vector<Values> expected = run(reference, 3);
    for (const int batch : {1, 3}) {
      const std::vector<Values> found = run(tested, batch);
      for (size_t i = 0; i < found.size(); ++i) {
        Values wanted = expected[i];
        wanted.resize(wanted.size() / 3 * batch);
        CHECK(difference(found[i], wanted) < 1e-4);
      }
    }
  }
}

Shape random_shape(Random& random, int most_channels) {
  return {1 + random.below(3), 1 + random.below(most_channels), 3 + random.below(12), 3 + random.below(12)};
}

Case random_convolution(Random& random, int turn) {
  Shape input = random_shape(random, 20);
  const int kind = turn % 3, groups = kind == 0 ? 1 : kind == 1 ? input.c : 2, size = 1 + random.below(5);
  if (kind == 2) input.c *= 2;
  return {input, formatted("[conv] filters={} groups={} size={} stride_x={} stride_y={} pad=1 dilation={} "
                           "batch_normalize={} activation=swish",
                           kind == 1 ? groups : groups * (1 + random.below(40)), groups, size, 1 + random.below(3),
                           1 + random.below(3), size % 2 == 1 ? 1 + random.below(2) : 1, random.below(2))};
}

Case outlines_case(const std::string& keys) {
  const std::string head =
      "[yolo] classes=1 anchors=2,2 scale_x_y=4 loss=dynamic iou_normalizer=0 obj_normalizer=0 cls_normalizer=0 ";
  return {{2, 24, 4, 6},
          "[empty] [route] layers=0 groups=4 group_id=0 " + head + "[route] layers=1 [local_avgpool] size=2 stride=2 " +
              head +
              "[route] layers=0 groups=4 group_id=1 [local_avgpool] size=2 stride=2 "
              "[route] layers=0 groups=12 group_id=6 [upsample] [outlines] from=6,7 shape=2 " +
              keys};
}

Targets outlines_targets() {
  return {.truths = {{0, {0.5F, 0.5F, 0.7F, 0.9F}},
                     {0, {0.2F, 0.3F, 0.3F, 0.35F}},
                     {0, {0.8F, 0.3F, 0.3F, 0.4F}},
                     {0, {0.4F, 0.6F, 0.5F, 0.5F}}},
          .first_truth = {0, 3, 4},
          .points = {{7, 8, {0.12F, 0.03F}, {0.12F, 0.13F}, 0},
                     {4, 3, {0.05F, 0.1F}, {0.1F, 0.15F}, 56},
                     {},
                     {5, 5, {0.1F, 0.3F}, {0.13F, 0.14F}, 68}},
          .inside = noise(93, 1, 1, 4, 0, 2).bytes};
}

std::vector<Case> view_cases() {
  std::vector<Case> cases;
  for (const char* layer : {"[conv] filters=18 size=3 pad=1", "[conv] filters=18", "[conv] filters=18 groups=3",
                            "[conv] filters=18 groups=18 size=3 pad=1", "[maxpool] size=3", "[local_avgpool] size=2",
                            "[batchnorm]", "[layernorm]", "[deconv] filters=18 size=3 pad=1", "[attention] heads=2",
                            "[upsample] mode=bilinear stride=1"}) {
    cases.push_back({{2, 36, 7, 9},
                     formatted("[empty] [route] layers=0 groups=2 group_id=1 {} [shortcut] from=1 "
                               "[route] layers=1,3,0 [activation] activation=tanh",
                               layer)});
  }
  return cases;
}

std::vector<Case> layer_cases() {
  const Shape odd{2, 5, 7, 9}, even{2, 8, 6, 4}, deep{2, 19, 7, 6};
  const std::string mix = "[conv] filters=8 activation=tanh ";
  std::vector<Case> cases{
      {odd, "[conv] filters=7 size=3 pad=1 activation=linear"},
      {odd, "[conv] filters=18 size=3 stride=2 pad=1 batch_normalize=1 activation=leaky"},
      {odd, "[conv] filters=3 size=2 stride_x=3 stride_y=1 padding=2 activation=swish"},
      {odd, "[conv] filters=4 size=3 dilation=2 pad=1 activation=mish"},
      {odd, "[conv] filters=5 groups=5 size=5 stride=2 pad=1 batch_normalize=1 activation=linear"},
      {odd, "[conv] filters=10 groups=5 size=3 activation=logistic"},
      {even, "[conv] filters=6 groups=2 size=3 pad=1 activation=linear"},
      {deep, "[conv] filters=21 size=3 pad=1 batch_normalize=1 activation=mish"},
      {deep, "[conv] filters=33 activation=linear"},
      {deep, "[conv] filters=19 batch_normalize=1 fixed_statistics=1 activation=swish"},
      {even, mix + mix + "share_index=0"},
      {odd, "[connected] output=11 activation=tanh"},
      {{6, 3, 2, 5}, "[connected] output=4 batch_normalize=1 activation=linear"},
      {odd, "[batchnorm]"},
      {odd, "[layernorm]"},
      {deep, "[conv] filters=37 activation=linear [layernorm] epsilon=.1 [conv] filters=3 activation=exact_gelu"},
      {odd, "[deconv] filters=7 size=2 stride=2 activation=linear"},
      {odd, "[deconv] filters=18 size=3 stride=2 pad=1 output_padding=1 batch_normalize=1 activation=swish"},
      {odd, "[deconv] filters=5 groups=5 size=4 stride=2 padding=1"},
      {even, "[deconv] filters=6 groups=2 size=2 stride=3 output_padding=2 activation=tanh"},
      {deep, "[deconv] filters=17 size=3 activation=linear"},
      {{2, 18, 3, 4}, "[attention] heads=2"},
      {deep, "[conv] filters=42 activation=linear [attention] heads=2 key_channels=2 interleaved=1 scale=1.5"},
      {{1, 57, 10, 11}, "[attention] key_channels=20"},
      {{3, 6, 1, 1}, "[attention]"},
      {odd, "[tokens] side=4"},
      {odd, mix + "[tokens] side=3 [attention] key_channels=2 [cells] from=0"},
      {deep, "[tokens] side=9 [layernorm]"},
      {odd, "[upsample] mode=bilinear"},
      {deep, "[upsample] mode=bilinear stride=3 align_corners=1"},
      {odd, mix + "[conv] filters=3 stride=3 [upsample] mode=bilinear from=0 [route] layers=-1,0"},
      {odd, mix + "[avgpool] [upsample] mode=bilinear align_corners=1 from=0"},
      {odd, "[softmax] noloss=1 spatial=1 temperature=.5"},
      {odd, "[softmax] noloss=1 groups=5 temperature=.2 [upsample] stride=1 scale=20"},
      {odd, "[dropout] probability=.4"},
      {odd, "[maxpool] size=2 stride=2"},
      {deep, "[maxpool] size=5 stride=1"},
      {odd, "[maxpool] size_x=3 size_y=2 stride=2 pad_left=1 pad_bottom=1 ceil_mode=1"},
      {odd, "[maxpool] size=2 stride=2 size_c=2 stride_c=1"},
      {odd, "[maxpool] size_x=0 size_y=1"},
      {deep, "[avgpool]"},
      {odd, "[local_avgpool] size=3 stride=2"},
      {odd, "[local_avgpool] size=3 stride=2 size_c=3 pad_top=2 pad_right=1 count_include_pad=1 ceil_mode=1"},
      {odd, "[padding] padding=2 value=3"},
      {odd, "[padding] pad_left=3 pad_bottom=2 pad_top=-1 mode=replicate"},
      {odd, "[padding] padding=4 mode=reflect"},
      {odd, "[padding] padding=7 mode=circular"},
      {odd, "[upsample] stride=3 scale=.5"},
      {even, "[upsample] stride=-2"},
      {even, "[reorg] stride=2"},
      {even, "[reorg3d] stride=2"},
      {even, "[reorg] stride=2 reverse=1"},
      {odd, "[crop] crop_width=5 crop_height=4 flip=1"},
      {odd, mix + "[conv] filters=3 activation=tanh [route] layers=-1,0,-1"},
      {odd, mix + "[route] layers=-1 groups=2 group_id=1 [conv] filters=6 size=3 pad=1 [route] layers=-1,0 groups=2"},
      {even, "[empty] " + mix + "[dropout] [shortcut] from=0"},
      {odd, mix + mix + mix + "[shortcut] from=0,1 activation=swish"},
      {odd, mix + "[conv] filters=3 [shortcut] from=0 " + mix + "[shortcut] from=1"},
      {even, mix + "[conv] filters=9 stride=2 [shortcut] from=0 alpha=.5 beta=2"},
      {even, "[conv] filters=3 stride=2 [upsample] [shortcut] from=0"},
      {odd, mix + "[avgpool] [scale_channels] from=0"},
      {odd, mix + "[conv] filters=1 [scale_channels] from=0 scale_wh=1 activation=tanh"},
      {odd, mix + mix + "[sam] from=0"},
      // A depthwise block between 1x1 convolutions, and a convolution before a pool.
      {even,
       "[empty] [conv] filters=24 batch_normalize=1 activation=swish [conv] filters=24 groups=24 size=3 pad=1 "
       "batch_normalize=1 activation=tanh [conv] filters=8 activation=linear [shortcut] from=0"},
      {{1, 3, 9, 11}, "[conv] filters=16 size=3 pad=1 batch_normalize=1 activation=leaky [maxpool] size=2 stride=2"},
      {{1, 16, 10, 14}, "[conv] filters=24 size=3 pad=1 activation=mish [maxpool] size=2 stride=2"},
  };
  for (int i = 0; i < static_cast<int>(Activation::count); ++i) {
    // The weights spread the input over every piece of the function.
    cases.push_back({odd, formatted("[empty] [upsample] stride=1 scale=7 [activation] activation={}",
                                    activation_name(static_cast<Activation>(i)))});
  }
  return cases;
}

}  // namespace dusknet
