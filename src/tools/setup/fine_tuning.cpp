#include "tools/setup/run_plan.h"

#include <algorithm>
#include <cmath>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "engine/kernels/portable/matched_loss.h"
#include "tools/data/anchors.h"
#include "tools/model/open_model.h"
#include "tools/onnx/rewrite.h"
#include "tools/train/loader.h"

namespace dusknet {
namespace {

struct SumStatistics {
  std::vector<float> mean, variance;  // for each filter
};

// Measures the sums of `layers`, before their activations. One thread does it, so that --threads changes nothing.
std::vector<SumStatistics> measure_sums(NetworkSpec spec, const std::vector<int>& layers, const Blueprint& sized,
                                        const Split& split) {
  constexpr int kSamples = 16;
  std::vector<int> outputs;
  for (const int layer : layers) {
    const int number = outputs.emplace_back(layer + static_cast<int>(outputs.size()));
    spec.layers[number].set({{"activation", "linear"}});
    insert_after(spec, number,
                 {.name = "activation", .keys = {{"activation", activation_name(sized.layer(layer).activation())}}});
  }
  Engine engine(sized.rebuilt(spec), {.precision = "float32", .threads = 1});
  engine.parameters.load(spec);
  Runner network(engine.parameters, {.outputs = outputs});

  Split unlabelled = split;  // a classifier's classes are still the start's
  for (Example& example : unlabelled.examples) example.class_id = 0;
  Loader loader(unlabelled, sized, sized.training(), 1, engine.pool);
  std::vector<std::vector<double>> sums(layers.size()), squares(layers.size());
  std::vector<float> storage;
  for (int sample = 0; sample < kSamples; ++sample) {
    loader.start({.step = sample, .images_seen = static_cast<std::uint64_t>(sample)});
    const Minibatch& minibatch = loader.take();
    network.resize(minibatch.shape);
    network.set_input(minibatch.pixels);
    network.forward();
    for (size_t i = 0; i < layers.size(); ++i) {
      const View z = network.copy_output(outputs[i], storage);
      sums[i].resize(z.c);
      squares[i].resize(z.c);
      const double share = 1.0 / kSamples / z.pixels();
      for (int pixel = 0; pixel < z.pixels(); ++pixel) {
        for (int c = 0; c < z.c; ++c) {
          sums[i][c] += share * z.row(pixel)[c];
          squares[i][c] += share * z.row(pixel)[c] * z.row(pixel)[c];
        }
      }
    }
  }
  std::vector<SumStatistics> statistics(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    for (size_t c = 0; c < sums[i].size(); ++c) {
      statistics[i].mean.push_back(static_cast<float>(sums[i][c]));
      statistics[i].variance.push_back(static_cast<float>(std::max(squares[i][c] - sums[i][c] * sums[i][c], 0.0)));
    }
  }
  return statistics;
}

// A filter w with bias b gives sums of mean m and variance v. As w / n, where n is its norm, its sums have a mean of
// (m - b) / n and a variance of v / n^2, and gamma = n sqrt(v / n^2 + eps) and beta = m bring them back. Filters of
// one norm all learn at one pace under Adam.
void restore_batch_norm(Section& layer, const SumStatistics& sums) {
  std::vector<float>&weights = layer.tensors["weights"], &bias = layer.tensors["bias"];
  const size_t depth = weights.size() / bias.size();
  for (size_t f = 0; f < bias.size(); ++f) {
    const std::span filter(&weights[f * depth], depth);
    float squares = 1e-12F;
    for (const float weight : filter) squares += weight * weight;
    const float norm = std::sqrt(squares), variance = sums.variance[f] / squares;
    for (float& weight : filter) weight /= norm;
    layer.tensors["rolling_mean"].push_back((sums.mean[f] - bias[f]) / norm);
    layer.tensors["rolling_variance"].push_back(variance);
    layer.tensors["gamma"].push_back(norm / inverse_deviation(variance));
    bias[f] = sums.mean[f];
  }
  layer.set({{"batch_normalize", 1}});
}

// A 1x1 convolution on some branches, which are joined along their channels.
struct HeadOutputs {
  std::vector<int> branches;
  std::vector<float> weights, bias;
};

// An [anchor_free] head reads a 1x1 convolution on each of a few branches. This one convolution gives the same.
HeadOutputs joined_outputs(const NetworkSpec& spec, const LayerShapes& shapes, int head) {
  const int input = spec.layers[head].inputs[0];
  const std::vector<int> parts = spec.layers[input].name == "route" ? spec.layers[input].inputs : std::vector{input};
  HeadOutputs joined;
  std::map<int, size_t> first_channels;
  size_t depth = 0;
  for (const int part : parts) {
    const Section& own = spec.layers[part];
    const int branch = own.inputs[0];
    if (!own.tensors.contains("weights") || activation_of(own) != Activation::linear ||
        own.tensors.at("weights").size() != own.tensors.at("bias").size() * shapes[branch].c)
      fail(ErrorKind::cfg, {},
           "this model cannot be trained, since an [anchor_free] head reads more than linear 1x1 convolutions");
    if (!first_channels.try_emplace(branch, depth).second) continue;
    joined.branches.push_back(branch);
    depth += shapes[branch].c;
  }

  for (const int part : parts) {
    const Section& own = spec.layers[part];
    const std::vector<float>&weights = own.tensors.at("weights"), &bias = own.tensors.at("bias");
    for (size_t f = 0, length = weights.size() / bias.size(); f < bias.size(); ++f) {
      joined.weights.resize(joined.weights.size() + depth);
      std::copy_n(&weights[f * length], length,
                  &joined.weights[joined.bias.size() * depth + first_channels[own.inputs[0]]]);
      joined.bias.push_back(bias[f]);
    }
  }
  return joined;
}

Section output_convolution(const HeadOutputs& outputs) {
  return {.name = "convolutional",
          .keys = {{"filters", outputs.bias.size()}, {"size", 1}, {"activation", "linear"}},
          .tensors = {{"weights", outputs.weights}, {"bias", outputs.bias}}};
}

bool has_anchor_free_heads(const Blueprint& blueprint) {
  return blueprint.is_detector() && blueprint.head(blueprint.heads()[0]).is_anchor_free();
}

// Appends a head that reads one convolution for each [anchor_free] head, and returns their numbers. YOLOX's become
// [yolo] heads, which Darknet has, with one square anchor of 4 cells. From the old outputs r, the logits t are:
//   a centre is  4 logistic(t) - 3/2,  or about 1/2 + t,  cells from the corner, and was r,   so t = r - 1/2
//   a side is    4 e^t cells,  and was e^r,                                                    so t = r - log 4
std::vector<int> add_trainable_heads(NetworkSpec& spec, const Blueprint& sized) {
  constexpr int kAnchorCells = 4;
  const LayerShapes shapes(sized.input(), spec);
  std::vector<int> heads = sized.heads(), added;
  std::ranges::stable_sort(heads, std::greater(), [&](int head) { return shapes[head].w; });
  std::string anchors;
  for (const int head : heads)
    anchors += formatted("{0}{1},{1}", anchors.empty() ? "" : ", ", kAnchorCells * sized.input().w / shapes[head].w);
  for (const int head : heads) {
    HeadOutputs outputs = joined_outputs(spec, shapes, head);
    Section own{.name = "anchor_free", .keys = spec.layers[head].keys};
    if (const Head old = sized.head(head).head({}, nullptr); old.bins == 0 && old.has_objectness) {
      for (int entry = 0; entry < kObjectness; ++entry)
        outputs.bias[entry] -= entry < 2 ? 0.5F : std::log(float{kAnchorCells});
      own = {.name = "yolo",
             .keys = {{"classes", sized.classes()},
                      {"num", heads.size()},
                      {"mask", added.size()},
                      {"anchors", anchors},
                      {"scale_x_y", 4},
                      {"loss", "dynamic"}}};
    }
    spec.add({.name = "route", .inputs = outputs.branches});
    spec.add(output_convolution(outputs));
    added.push_back(spec.add(own));
  }
  // The coefficients go in the heads' new order.
  for (Section& layer : spec.layers) {
    const std::vector<int> maps = layer.inputs;
    for (size_t i = 0; i < heads.size() && layer.name == "outlines"; ++i)
      layer.inputs[1 + i] = maps[1 + (std::ranges::find(sized.heads(), heads[i]) - sized.heads().begin())];
  }
  return added;
}

}  // namespace

bool is_for_inference(const Blueprint& blueprint) {
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.weights(layer).normalized || blueprint.layer(layer).is_custom || blueprint.owner(layer) != layer ||
        (blueprint.layer(layer).inputs.size() > 2 && blueprint.layer(layer).kind != "route" &&
         blueprint.layer(layer).kind != "outlines"))
      return false;
  }
  return blueprint.training().schedule.max_batches == 0 || has_anchor_free_heads(blueprint);
}

ModelFiles made_trainable(const ModelFiles& files, const Blueprint& sized, const Dataset& data, int frozen_stride) {
  const OpenModel original(files,
                           {.precision = "float32", .threads = 1, .width = sized.input().w, .height = sized.input().h});
  NetworkSpec spec = original.engine.parameters.spec();
  spec.net = sized.spec().net;
  for (int layer = 0; layer < sized.size(); ++layer) spec.layers[layer].name = sized.layer(layer).kind;  // not an alias
  const auto first_late = [&] {
    const LayerShapes shapes(sized.input(), spec);
    int layer = 0;
    while (layer < std::ssize(spec.layers) &&
           (shapes[layer].w * frozen_stride >= sized.input().w || shapes[layer].pixels() == 1))
      ++layer;
    return layer;
  };

  // A layer that gives the classes never had batch norm, and a map of one cell has too few values for statistics.
  const std::vector<LayerInfo> infos = sized.infer_shapes(sized.input());
  const std::vector<int> class_layers = sized.class_layers();
  std::vector<int> normalized;
  for (int layer = first_late(); layer < sized.size(); ++layer) {
    if (!sized.stores_weights(layer) || std::ranges::count(class_layers, layer) > 0) continue;
    spec.layers[layer].set({{"learning_rate", 0.6}});  // of the new heads' rate
    if (infos[layer].output.pixels() > 1 && std::holds_alternative<ConvolutionOptions>(sized.layer(layer).options()))
      normalized.push_back(layer);
  }
  const std::vector<SumStatistics> statistics = measure_sums(spec, normalized, sized, data.train);

  bypass_routes(spec);
  std::vector<int> ends =
      sized.is_detector() ? sized.outputs() : std::vector{sized.size() - 1};  // which may be a [cost]
  if (has_anchor_free_heads(sized)) ends = add_trainable_heads(spec, sized);
  for (size_t i = 0; i < normalized.size(); ++i) {
    restore_batch_norm(spec.layers[normalized[i]], statistics[i]);
    // A few windows have statistics of their own, which would upset all that the network knows.
    if (sized.is_detector()) spec.layers[normalized[i]].set({{"fixed_statistics", 1}});
  }
  for (int layer = 0; layer < sized.size() && data.has_outlines; ++layer) {
    if (spec.layers[layer].name == "outlines") ends.push_back(layer);
  }
  simplify(spec, ends);

  // stopbackward=1 freezes its own layer too, but runs it as in training. So it goes on a [route] that computes
  // nothing.
  if (const int late = first_late(); late > 0 && late < std::ssize(spec.layers))
    insert_after(spec, late - 1, {.name = "route", .keys = {{"stopbackward", 1}}});

  spec.net.origin.above = formatted("# From {}.\n\n", split(Path(spec.file).filename().string(), "\r\n")[0]);
  ModelFiles made = files;
  made.spec = routed(std::move(spec));
  made.weights.clear();
  made.has_tensors = true;
  return made;
}

}  // namespace dusknet
