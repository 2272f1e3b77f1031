#include "engine/network/blueprint.h"

#include <algorithm>
#include <set>

#include "engine/core/file.h"
#include "engine/core/text.h"

namespace dusknet {

namespace {

// The same error, with more words before and after its message.
[[noreturn]] void fail_with(const std::string& before, const Error& error, const std::string& after) {
  const Place place{error.file(), error.line()};
  fail(error.kind(), place, "{}{}{}", before, error.what() + located(place, "").size(), after);
}

// A [cost], or a user's own loss. Both pass their input on unchanged.
bool is_cost(const Layer& layer) { return layer.is_loss && std::holds_alternative<IdentityOptions>(layer.options()); }

void warn_of_spelling(const Section& section, const Keys& keys) {
  const std::string name = lowered(section.name), spelling = name == "gaussian_yolo" ? "Gaussian_yolo" : name;
  if (spelling != section.name)
    keys.warn("", formatted("read as [{}]; Darknet would not know [{}]", spelling, section.name));
}

}  // namespace

Size input_size(const Options& options) {
  if (options.width < 0 || options.height < 0 || (options.width == 0) != (options.height == 0)) {
    fail(ErrorKind::argument, {}, "width and height must both be positive or both be 0, not {}x{}", options.width,
         options.height);
  }
  return {options.width, options.height};
}

Blueprint::Blueprint(const NetworkSpec& spec, const Options& options)
    : spec_{.net = spec.net, .file = spec.file, .last_comments = spec.last_comments}, custom_layers_(options.layers) {
  for (const Section& layer : spec.layers) spec_.layers.push_back(without_tensors(layer));
  KeyLog log{.warn = warner(options)};
  read_net(Keys(spec_.net, file(), log), input_size(options));
  if (spec_.layers.empty())
    fail(ErrorKind::cfg, {file(), spec_.net.origin.line}, "there are no layers after [net]; is the file cut short?");
  for (int number = 0; number < std::ssize(spec_.layers); ++number) read_layer(number, log);
  notes_ = std::move(log.notes);
  link_layers();
  settle_shapes(input_size(options));
  settle_task();
  settle_training();
}

void Blueprint::read_layer(int number, KeyLog& log) {
  require_cfg_order(spec_, number);
  const Section& section = spec_.layers[number];
  const Keys keys(section, file(), log);
  const std::string next = number + 1 < std::ssize(spec_.layers) ? lowered(spec_.layers[number + 1].name) : "";
  try {
    layers_.push_back(
        make_layer({.section = section, .keys = keys, .number = number, .next_section = next}, custom_layers_));
    if (layers_.back()->inputs != section.inputs && !section.has("from")) keys.reject("", "it takes one input");
  } catch (const Error& error) {
    fail_with(formatted("layer {}, [{}]: ", number, section.name), error, "");
  }
  if (!layers_.back()->is_custom) warn_of_spelling(section, keys);
  keys.warn_of_unknown_keys();
}

void Blueprint::read_net(const Keys& keys, Size size) {
  if (const std::string name = lowered(spec_.net.name); name != "net" && name != "network")
    keys.reject("", formatted("a cfg must begin with [net], not with [{}]", spec_.net.name));
  warn_of_spelling(spec_.net, keys);
  input_ = {1, keys.integer("channels", 0, kPositive), keys.integer("height", size.height, kPositive),
            keys.integer("width", size.width, kPositive)};
  const int flat = keys.integer("inputs", 0, {1});
  letterbox_ = keys.flag("letter_box");
  trim_ = keys.integer("letter_box_trim", 0, kNotNegative);
  if (size.width > 0) trim_ = 0;  // a size that is asked for is exact
  preparation_ = {
      .interpolation = keys.choice("interpolation", Interpolation::darknet, {"darknet", "linear", "smooth"}),
      .fill = keys.real("letter_box_fill", 127.5F, {0, 255}) / 255,
      .top_left = keys.choice("letter_box_place", false, {"center", "top_left"}),
      .crop_share = keys.real("center_crop", 1, {0, 1})};
  if (preparation_.crop_share > 0 && preparation_.crop_share < 0.1F)
    keys.reject("center_crop", "center_crop must be 0, for the whole picture, or from 0.1 to 1");
  if (keys.has("task")) stated_task_ = keys.choice("task", TaskKind::classify, kTaskWords);
  if (input_.c == 0 && flat > 0) input_ = {1, flat, 1, 1};
  training_ = read_train_config(keys.training(), std::max(input_.w, 1));
  keys.warn_of_unknown_keys();
  if (input_.c == 0 || input_.h == 0 || input_.w == 0)
    keys.reject("", "[net] needs width, height and channels, as in width=416");
}

Preparation Blueprint::preparation(std::optional<bool> letterbox) const {
  Preparation chosen = preparation_;
  if (letterbox.value_or(letterbox_)) {
    chosen.fit = Fit::letterbox;
  } else if (chosen.crop_share > 0 &&
             (task_ == TaskKind::classify || (task_ == TaskKind::regress && spec_.net.has("center_crop")))) {
    chosen.fit = Fit::centre_crop;
  }
  return chosen;
}

void Blueprint::link_layers() {
  for (int number = 0; number < size(); ++number) {
    Layer& current = *layers_[number];
    current.weights_owner = owner(current.weights_owner);  // which may itself share
    // A user's own loss takes the place of the cross-entropy of a [softmax] before it.
    if (current.is_custom && current.is_loss && number > 0 && layer(number - 1).kind == "softmax")
      layers_[number - 1]->is_loss = false;
    const auto refuse_training = [&](const std::string& reason) {
      notes_.errors.emplace_back(ErrorKind::cfg, reason, file(), current.place.line);
    };
    for (const int source : current.inputs) {
      if (std::ranges::binary_search(heads_, source))
        refuse_training(formatted(
            "layer {} reads a detection head, which passes no gradient; route from the layer before the head", number));
      if (std::ranges::binary_search(heads_, source + 1) && head(source + 1).reads_logits_before())
        refuse_training(
            formatted("layer {} reads the input of a head with new_coords=1, which must be that head's alone; route "
                      "from the layer before that",
                      number));
    }
    if (current.kind == "outlines") {
      if (outlines_ != nullptr) fail(ErrorKind::cfg, current.place, "a network has one [outlines] for all its heads");
      outlines_ = &current;
    }
    if (dynamic_cast<const HeadLayer*>(&current) == nullptr) continue;
    heads_.push_back(number);
    if (head(number).reads_logits_before() && (number == 0 || layer(number - 1).activation() != Activation::logistic))
      refuse_training(
          "under new_coords=1 this loss reads probabilities, so the layer before needs activation=logistic");
    if (head(number).classes() != head(heads_[0]).classes()) {
      fail(ErrorKind::cfg, current.place,
           "this head has classes={}, but the one on line {} has classes={}; change them all", head(number).classes(),
           head(heads_[0]).place.line, head(heads_[0]).classes());
    }
  }
}

void Blueprint::settle_shapes(Size size) {
  const Shape asked = size.width > 0 ? Shape{1, input_.c, size.height, size.width} : input_;
  // The cfg's own size decides the shapes of [connected] weights, since a weights file was made for it.
  if (weights_.empty()) {
    for (const LayerInfo& info : infer_shapes(fits(input_) ? input_ : asked)) weights_.push_back(info.weights);
  }
  if (size.width > 0) spec_.net.set({{"width", size.width}, {"height", size.height}});
  input_ = asked;
  output_ = infer_shapes(input_)[outputs().back()].output;
}

void Blueprint::settle_task() {
  int last = outputs().back();  // that does more than pool or move values
  while (last > 0 && layer(last).inputs[0] == last - 1 && layer(last).kind != "softmax" && !layer(last).is_custom &&
         layer(last).activation() == Activation::linear && weights(last).kind == WeightShape::Kind::none)
    --last;
  if (layer(last).activation() == Activation::logistic) squashing_ = Squashing::logistic;
  if (layer(last).kind == "softmax") squashing_ = Squashing::softmax;

  // Values that go straight to [cost] may be numbers or classes. Several that are squashed are likelier to be classes.
  const bool flat = output_.pixels() == 1, bare_cost = is_cost(layer(size() - 1)) && squashing_ != Squashing::softmax;
  task_is_open_ = !is_detector() && bare_cost && !stated_task_;
  task_ = flat ? TaskKind::classify : TaskKind::segment;
  if (flat && bare_cost && (squashing_ == Squashing::none || output_.c == 1)) task_ = TaskKind::regress;
  task_ = is_detector() ? TaskKind::detect : stated_task_.value_or(task_);
  if (stated_task_ && (stated_task_ == TaskKind::detect) != is_detector())
    fail(ErrorKind::cfg, {file(), spec_.net.origin.line},
         "a network is a detector if, and only if, it has a head such as [yolo]; remove task=");
}

void Blueprint::settle_training() {
  Augmentation& augmentation = training_.augmentation;
  augmentation.preparation = preparation();
  augmentation.input = {.width = input_.w, .height = input_.h};
  if (has_dense_targets(task_)) {
    // Darknet's defaults, a mirror and a zoom, could change the answer.
    if (!spec_.net.has("flip")) augmentation.flip = false;
    if (!spec_.net.has("max_crop") && !spec_.net.has("max_ratio"))
      augmentation.max_crop = std::max(augmentation.min_crop, 1.0F);
  }
  if (is_detector()) {
    const HeadAugmentation& of_head = head(heads_.back()).augmentation;
    augmentation.jitter = of_head.jitter;
    augmentation.resize = of_head.resize;
    training_.random = of_head.random;
  } else {
    augmentation.window = {};
  }
  const auto [width, height] = augmentation.window;
  training_.sample = width > 0 && height > 0 ? Shape{.n = 1, .c = input_.c, .h = height, .w = width} : input_;
  constexpr int kMostWindows = 4;  // along a side, which bounds a step's cost
  training_.whole = {.n = 1,
                     .c = input_.c,
                     .h = std::min(input_.h, kMostWindows * height),
                     .w = std::min(input_.w, kMostWindows * width)};
  if (training_.sample == input_) training_.whole_every = 0;
  augmentation.flip_when_safe &= is_detector();
  if (training_.kept_views == 0) return;
  // A view is drawn once, so nothing about it may change with the step.
  augmentation.flip_when_safe = false;
  training_.whole_every = 0;
  training_.random = 0;
  const int frozen = first_unfrozen();
  if (layer(frozen).stop_backward != 1 || (is_detector() && heads_[0] <= frozen + 1))
    notes_.errors.emplace_back(ErrorKind::cfg,
                               "kept_views needs frozen layers, with layers that learn before each output; put "
                               "stopbackward=1 on the last frozen one",
                               file(), spec_.net.origin.line);
}

Blueprint with_task(Blueprint blueprint, std::optional<TaskKind> task) {
  if (!blueprint.task_is_open() || !task || task == blueprint.task() || task == TaskKind::detect) return blueprint;
  NetworkSpec spec = blueprint.spec();
  spec.net.set({{"task", kTaskWords[static_cast<size_t>(*task)]}});
  return blueprint.rebuilt(spec);
}

int Blueprint::classes() const {
  if (is_detector()) return head(heads_.back()).classes();
  return task_ == TaskKind::segment ? std::max(output_.c, 2) : output_.per_sample();
}

std::vector<LayerInfo> Blueprint::infer_each(Shape input, int first_training) const {
  if (input.c != input_.c) fail(ErrorKind::cfg, {file()}, "the network takes {} channels, not {}", input_.c, input.c);
  if (std::max(input.w, input.h) > kMaxSide) fail(ErrorKind::argument, {}, "a side may be at most {} pixels", kMaxSide);
  checked_shape(input.n, input.c, input.h, input.w);
  std::vector<LayerInfo> infos;
  std::vector<Shape> shapes;
  for (int number = 0; number < size(); ++number) {
    const Layer& current = layer(number);
    shapes.clear();
    for (const int source : current.inputs) shapes.push_back(source == kNetworkInput ? input : infos[source].output);
    try {
      if (const std::vector<int>& made = current.made_for;
          !made.empty() && (shapes[0].h % made[0] != made[1] || shapes[0].w % made[0] != made[2]))
        fail(ErrorKind::cfg, {},
             "its padding was worked out for sides that leave {} and {} when divided by {}, not for {}", made[2],
             made[1], made[0], to_string(shapes[0]));
      infos.push_back(current.infer_shape(shapes, number >= first_training));
      const WeightShape& needed = infos.back().weights;
      if (needed != infos[owner(number)].weights) {
        fail(ErrorKind::cfg, {},
             "share_index needs the same filters, size, groups, input channels and batch norm as layer {}",
             owner(number));
      }
      if (!weights_.empty() && needed != weights_[number]) {
        if (current.is_custom)
          fail(ErrorKind::cfg, {}, "its parameters are for another size of input than {}", to_string(shapes[0]));
        const FilterShape& made = weights_[number].filters;
        fail(ErrorKind::cfg, {}, "its weights are for an input of {}x{}x{}, not {}", made.width, made.height,
             made.channels, to_string(shapes[0]));
      }
    } catch (const Error& error) {
      fail(ErrorKind::cfg, current.place, "layer {}, [{}]: {}", number, current.kind, error.what());
    }
  }
  if (outlines_ != nullptr) check_coefficients(infos);
  return infos;
}

void Blueprint::check_coefficients(const std::vector<LayerInfo>& infos) const {
  const std::vector<int>& maps = outlines_->inputs;
  if (maps.size() != heads_.size() + 1 || std::ranges::count(maps, kNetworkInput) > 0)
    fail(ErrorKind::cfg, outlines_->place, "[outlines] needs one layer in 'from' for each of the {} heads",
         heads_.size());
  for (size_t i = 0; i < heads_.size(); ++i) {
    const Shape grid = infos[heads_[i]].output, given = infos[maps[i + 1]].output;
    const std::int64_t channels =
        std::int64_t{head(heads_[i]).slots_per_cell()} * outline_form().values(infos[maps[0]].output.c);
    if (given.w != grid.w || given.h != grid.h || given.c != channels)
      fail(ErrorKind::cfg, outlines_->place,
           "layer {} gives {}, but the coefficients for the head at layer {} must be {}x{}x{}: for each anchor, one "
           "for each prototype, and the square of shape",
           maps[i + 1], to_string(given), heads_[i], grid.w, grid.h, channels);
  }
}

bool Blueprint::fits(Shape input) const {
  try {
    infer_each(input, size());
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string Blueprint::sizes_that_work(Shape input) const {
  if (fits({1, input.c, input.h, input.w})) return "";
  std::string sizes;
  for (const int direction : {-1, 1}) {
    const auto nearest = [&](int side) {
      for (const int unit : {32, 1}) {  // people know multiples of 32
        for (int other = side; std::abs(other - side) <= 128; other += direction) {
          if (other % unit == 0 && fits({1, input.c, other, other})) return other;
        }
      }
      return 0;
    };
    const Shape other{1, input.c, nearest(input.h), nearest(input.w)};
    if (fits(other)) sizes += formatted("{}{}x{}", sizes.empty() ? "" : " or ", other.w, other.h);
  }
  return sizes.empty() ? "" : formatted("; the network does not work at {}x{}, try {}", input.w, input.h, sizes);
}

std::vector<LayerInfo> Blueprint::infer_shapes(Shape input, int first_training) const {
  try {
    return infer_each(input, first_training);
  } catch (const Error& error) {
    fail_with("", error, sizes_that_work(input));
  }
}

std::vector<int> Blueprint::outputs() const {
  if (is_detector()) return heads_;
  int last = size() - 1;
  while (last > 0 && is_cost(layer(last))) --last;
  return {last};
}

std::vector<int> Blueprint::raw_outputs() const {
  std::vector<int> numbers = outputs();
  for (int& number : numbers) number -= is_detector() ? 1 : 0;
  if (outlines_ != nullptr) numbers.insert(numbers.end(), outlines_->inputs.begin(), outlines_->inputs.end());
  return numbers;
}

std::vector<int> Blueprint::class_layers() const {
  std::vector<int> numbers;
  for (int number : outputs()) {
    while (number >= 0 && weights(number).filters.values() == 0) --number;
    if (number >= 0) numbers.push_back(number);
  }
  return numbers;
}

std::vector<int> Blueprint::kept_layers() const {
  std::set<int> layers;
  for (int number = first_unfrozen() + 1; number < size() && training_.kept_views > 0; ++number) {
    for (const int source : layer(number).inputs) {
      if (source <= first_unfrozen()) layers.insert(source);
    }
  }
  return {layers.begin(), layers.end()};
}

int Blueprint::first_unfrozen() const {
  int number = size() - 1;
  while (number > 0 && layer(number).stop_backward != 1) --number;
  return number;
}

}  // namespace dusknet
