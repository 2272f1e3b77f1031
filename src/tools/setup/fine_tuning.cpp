#include "tools/setup/fine_tuning.h"

#include <algorithm>
#include <cmath>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "engine/kernels/portable/matched_loss.h"
#include "tools/data/anchors.h"
#include "tools/train/loader.h"

namespace dusknet {
namespace {

// Each activation is a layer of its own, so that a convolution's sums can be read. `places` gets each layer's output.
Draft draft_of(const Parameters& parameters, std::vector<int>& places) {
  const Blueprint& blueprint = parameters.blueprint();
  const std::vector<LayerInfo> infos = blueprint.infer_shapes(blueprint.input());
  Draft draft;
  draft.add({.section = "input", .output = blueprint.input()});
  for (int number = 0; number < blueprint.size(); ++number) {
    const Layer& layer = blueprint.layer(number);
    DraftLayer own{.section = std::string(layer.kind), .output = infos[number].output};
    for (const int source : layer.inputs) own.inputs.push_back(source == kNetworkInput ? 0 : places[source]);
    for (const Option& option : blueprint.sections()[number + 1].options) {
      if (option.key != "layers" && option.key != "from" && option.key != "activation")
        own.keys += formatted("{}={}\n", option.key, option.value);
    }
    for (const ParameterTensor& tensor : parameters.tensors(number)) {
      std::vector<float>& values = tensor.part == ParameterTensor::Part::bias ? own.bias : own.weights;
      values = parameters.get(tensor, parameters.values());
    }
    bool only_renames = own.section == "route" && own.inputs.size() == 1 && own.keys.empty();
    only_renames |= own.section == "activation";
    int place = only_renames ? own.inputs[0] : draft.add(std::move(own));
    if (const Activation activation = layer.activation(); activation != Activation::linear)
      place = draft.add(
          {.section = "activation", .inputs = {place}, .output = infos[number].output, .activation = activation});
    places.push_back(place);
  }
  return draft;
}

std::string net_section(const Blueprint& blueprint) {
  std::string text = "[net]\n";
  for (const Option& option : blueprint.sections()[0].options) text += formatted("{}={}\n", option.key, option.value);
  return text;
}

// Sets the `mean` and `variance` of those layers' sums. It runs on one thread, so that they are the same for any
// number.
void measure_sums(Draft& draft, const std::vector<int>& layers, const Blueprint& sized, const Split& split) {
  constexpr int kSamples = 16;
  ModelFiles files{.cfg_name = sized.file(), .tensors = NamedTensors()};
  std::vector<int> numbers, outputs;
  files.cfg = net_section(sized) + draft.sections(*files.tensors, numbers);
  for (const int layer : layers) outputs.push_back(numbers[layer]);
  OpenModel model(files, {.width = sized.input().w, .height = sized.input().h}, {.threads = 1, .precision = "float32"},
                  ignore_warning);
  Runner network(model.engine.parameters, {.outputs = outputs});
  const TrainConfig config = train_config(sized);
  Split unlabelled = split;  // a classifier's classes are still the start's
  for (Example& example : unlabelled.examples) example.class_id = 0;
  Loader loader(unlabelled, sized, config, 1, model.engine.pool);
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
  for (size_t i = 0; i < layers.size(); ++i) {
    for (size_t c = 0; c < sums[i].size(); ++c) {
      draft[layers[i]].mean.push_back(static_cast<float>(sums[i][c]));
      draft[layers[i]].variance.push_back(static_cast<float>(std::max(squares[i][c] - sums[i][c] * sums[i][c], 0.0)));
    }
  }
}

// A filter w with bias b gives sums of mean m and variance v. As w / n, where n is its norm, its sums have a mean of
// (m - b) / n and a variance of v / n^2, and gamma = n sqrt(v / n^2 + eps) and beta = m bring them back. Filters of
// one norm all learn at one pace under Adam.
void restore_batch_norm(DraftLayer& layer) {
  const size_t depth = layer.weights.size() / layer.bias.size();
  for (size_t f = 0; f < layer.bias.size(); ++f) {
    const std::span filter(&layer.weights[f * depth], depth);
    float squares = 1e-12F;
    for (const float weight : filter) squares += weight * weight;
    const float norm = std::sqrt(squares), mean = layer.mean[f];
    for (float& weight : filter) weight /= norm;
    layer.mean[f] = (mean - layer.bias[f]) / norm;
    layer.variance[f] /= squares;
    layer.gamma.push_back(norm / inverse_deviation(layer.variance[f]));
    layer.bias[f] = mean;
  }
}

// One convolution that gives what an [anchor_free] head's own do, from all the branches that they read.
DraftLayer joined_outputs(Draft& draft, int head) {
  const int input = draft[head].inputs[0];
  const std::vector<int> parts = draft[input].section == "route" ? draft[input].inputs : std::vector{input};
  DraftLayer route{.section = "route", .output = draft[head].output};
  std::map<int, size_t> first_channels;
  route.output.c = 0;
  for (const int part : parts) {
    const int branch = draft[part].inputs[0];
    if (draft[part].weights.size() != draft[part].bias.size() * draft[branch].output.c || draft[part].bias.empty())
      fail(ErrorKind::cfg, {},
           "this model cannot be trained, since an [anchor_free] head reads more than linear 1x1 convolutions");
    if (!first_channels.try_emplace(branch, route.output.c).second) continue;
    route.inputs.push_back(branch);
    route.output.c += draft[branch].output.c;
  }
  const size_t depth = route.output.c;
  DraftLayer joined{.section = "convolutional", .inputs = {draft.add(std::move(route))}};
  for (const int part : parts) {
    const DraftLayer& own = draft[part];
    for (size_t f = 0, length = own.weights.size() / own.bias.size(); f < own.bias.size(); ++f) {
      joined.weights.resize(joined.weights.size() + depth);
      std::copy_n(&own.weights[f * length], length,
                  &joined.weights[joined.bias.size() * depth + first_channels[own.inputs[0]]]);
      joined.bias.push_back(own.bias[f]);
    }
  }
  return joined;
}

// Returns the new head. Its logits t start as a first-order fit of the old outputs r:
//   a centre is  2 logistic(t) - 1/2 = 1/2 + t/2  cells from the corner, and was r,    so t = 2r - 1
//   a side is    anchor (2 logistic(t))^2 = anchor e^t,  and was stride e^r,           so t = r + log(stride / anchor)
// Sides that were distributions have no such fit, and start at their anchors.
int add_yolo_head(Draft& draft, int old_head, const Head& old, std::span<const Box> anchors, const std::string& keys) {
  constexpr float kRareObject = -4.5F;
  const DraftLayer outputs = joined_outputs(draft, old_head);
  const size_t depth = outputs.weights.size() / outputs.bias.size();
  DraftLayer layer{.section = "convolutional",
                   .inputs = outputs.inputs,
                   .output = draft[old_head].output,
                   .activation = Activation::logistic};
  const float stride = static_cast<float>(draft[0].output.w) / static_cast<float>(layer.output.w);
  const auto add_filter = [&](int entry, float factor, float shift) {
    for (size_t c = 0; c < depth; ++c) layer.weights.push_back(factor * outputs.weights[entry * depth + c]);
    layer.bias.push_back(factor * outputs.bias[entry] + shift);
  };
  const float fits = old.bins == 0 ? 1 : 0;
  for (const Box& anchor : anchors) {
    add_filter(0, 2 * fits, -fits);
    add_filter(1, 2 * fits, -fits);
    add_filter(2, fits, fits * std::log(stride / anchor.width));
    add_filter(3, fits, fits * std::log(stride / anchor.height));
    add_filter(old.objectness_entry(), old.has_objectness ? 1 : 0, old.has_objectness ? 0 : kRareObject);
    for (int c = 0; c < old.classes; ++c) add_filter(old.first_class() + c, 1, 0);
  }
  layer.output.c = static_cast<int>(layer.bias.size());
  layer.keys = formatted("filters={}\nsize=1\n", layer.output.c);
  const Shape output = layer.output;
  return draft.add({.section = "yolo", .inputs = {draft.add(std::move(layer))}, .output = output, .keys = keys});
}

// One square of four strides for each head is nearest to what the old heads know, and the quickest. Objects that those
// would not match, tiny or thin, need three fitted ones.
Anchors anchors_for(const std::vector<int>& strides, const std::vector<Box>& boxes) {
  Anchors anchors;
  for (const int stride : strides)
    anchors.boxes.push_back({.width = 4.0F * static_cast<float>(stride), .height = 4.0F * static_cast<float>(stride)});
  const auto is_matched = [&](const Box& box) {
    return std::ranges::any_of(anchors.boxes, [&](const Box& anchor) {
      return std::min(box.width, box.height) * MatchedLoss::kMostRatio > anchor.width &&
             std::max(box.width, box.height) < anchor.width * MatchedLoss::kMostRatio;
    });
  };
  if (20 * std::ranges::count_if(boxes, is_matched) >= 19 * std::ssize(boxes)) return anchors;
  anchors = fit_anchors(boxes, 3 * static_cast<int>(strides.size()));
  for (Box& anchor : anchors.boxes)
    anchor = {.width = std::max(std::round(anchor.width), 1.0F), .height = std::max(std::round(anchor.height), 1.0F)};
  return anchors;
}

// The finest head gets the smallest anchors.
std::vector<int> add_yolo_heads(Draft& draft, const std::vector<int>& places, const Blueprint& sized,
                                const Split& split) {
  std::vector<int> heads = sized.heads(), strides, added;
  std::ranges::stable_sort(heads, std::greater(), [&](int head) { return draft[places[head]].output.w; });
  strides.reserve(heads.size());
  for (const int head : heads) strides.push_back(sized.input().w / draft[places[head]].output.w);
  const Anchors anchors =
      anchors_for(strides, box_sizes(split, {.width = sized.input().w, .height = sized.input().h}, sized.letterbox()));
  const auto per_head = static_cast<int>(anchors.boxes.size() / heads.size());
  for (int first = 0; const int head : heads) {
    std::string mask;
    for (int i = 0; i < per_head; ++i) mask += formatted("{}{}", i > 0 ? "," : "", first + i);
    const std::string keys =
        formatted("classes={}\nnum={}\nmask={}\nanchors={}\nnew_coords=1\nscale_x_y=2\nloss=matched\n", sized.classes(),
                  anchors.boxes.size(), mask, anchors.text(true));
    added.push_back(add_yolo_head(draft, places[head], sized.head(head).head({}, nullptr),
                                  std::span(anchors.boxes).subspan(first, per_head), keys));
    first += per_head;
  }
  return added;
}

}  // namespace

bool is_for_inference(const Blueprint& blueprint) {
  for (int layer = 0; layer < blueprint.size(); ++layer) {
    if (blueprint.weights(layer).normalized || blueprint.owner(layer) != layer ||
        blueprint.layer(layer).inputs.size() > (blueprint.layer(layer).kind == "route" ? SIZE_MAX : 2))
      return false;
  }
  return blueprint.text().starts_with("# Imported") ||
         (blueprint.is_detector() && blueprint.head(blueprint.heads()[0]).is_anchor_free());
}

ModelFiles made_trainable(const ModelFiles& files, const Blueprint& sized, const Dataset& data, int frozen_stride) {
  const OpenModel original(files, {.width = sized.input().w, .height = sized.input().h},
                           {.threads = 1, .precision = "float32"}, ignore_warning);
  std::vector<int> places, ends, trained;
  Draft draft = draft_of(original.engine.parameters, places);
  const auto is_early = [&](const DraftLayer& layer) {
    return layer.output.w * frozen_stride >= draft[0].output.w || layer.output.pixels() == 1;
  };
  const auto first_late = static_cast<int>(std::ranges::find_if_not(draft, is_early) - draft.begin());
  const auto body_end = static_cast<int>(draft.size());
  if (sized.is_detector() && sized.head(sized.heads()[0]).is_anchor_free()) {
    ends = add_yolo_heads(draft, places, sized, data.train);
  } else {
    for (const int output : sized.outputs()) ends.push_back(places[output]);
  }
  // What is pooled to one cell has too few values for statistics, and a layer that gives the classes never had any.
  std::set<int> class_layers;
  for (const int layer : sized.class_layers())
    class_layers.insert(places[layer] - (sized.layer(layer).activation() == Activation::linear ? 0 : 1));
  for (int layer = first_late; layer < body_end; ++layer) {
    if (draft[layer].weights.empty() || class_layers.contains(layer)) continue;
    draft[layer].keys += "learning_rate=.6\n";  // of the new heads' rate
    if (draft[layer].output.pixels() > 1) trained.push_back(layer);
  }
  measure_sums(draft, trained, sized, data.train);
  for (const int layer : trained) {
    restore_batch_norm(draft[layer]);
    // A few windows have statistics of their own, which would upset all that the network knows.
    if (sized.is_detector()) draft[layer].keys += "fixed_statistics=1\n";
  }
  // The layer with the key is not trained either, but it runs as in training, so it had better be one that does
  // nothing.
  draft.simplify(ends);
  if (const auto late = std::ranges::find_if_not(draft, is_early); late - draft.begin() > 1 && late != draft.end()) {
    const auto stop = static_cast<int>(late - draft.begin());
    for (auto later = late; later != draft.end(); ++later) {
      for (int& source : later->inputs) source += source >= stop - 1 ? 1 : 0;
    }
    draft.insert(
        late, {.section = "route", .inputs = {stop - 1}, .output = draft[stop - 1].output, .keys = "stopbackward=1\n"});
  }

  ModelFiles made = files;
  made.weights.clear();
  made.tensors.emplace();
  std::vector<int> numbers;
  made.cfg = formatted("# From {}.\n\n{}{}", split(Path(files.cfg_name).filename().string(), "\r\n")[0],
                       net_section(sized), draft.sections(*made.tensors, numbers));
  return made;
}

}  // namespace dusknet
