#include "engine/layers/common/head.h"

#include <numeric>

namespace dusknet {

HeadLayer::HeadLayer(const LayerSource& source, Kind head_kind) : Layer(source) {
  is_loss = true;
  const bool region = head_kind == Kind::region;
  const Keys &keys = source.keys, training = keys.training();
  head_.classes = keys.integer("classes", 20, kPositive);
  suppression.overlap = keys.real("nms_overlap", suppression.overlap, {0, 1});
  suppression.merges = keys.flag("nms_merge");
  const float random = training.real("random", 0, {0, 8});
  augmentation = {.jitter = training.real("jitter", 0.2F, {0, 0.49}),
                  .resize = training.real("resize", 1, {0.1, 10}),
                  .random = random == 1 ? 1.4F : random};
  if (head_kind == Kind::anchor_free) {
    loss = HeadLoss::dynamic;
    head_.anchor_free = true;
    head_.slots_per_cell = 1;
    anchors_ = {{.width = 1, .height = 1}};
    mask_ = {0};
    return;
  }
  keys.refuse({"tree", "map"});
  keys.accept_unused({"max"});  // the size of Darknet's buffer. A box that was left out would be taught as background.

  const int count = keys.integer("num", 1, {1, 1024});
  if (!region) mask_ = keys.integers("mask", {0, count - 1.0});
  const bool masked = !mask_.empty();
  if (!masked) {
    mask_.resize(count);
    std::iota(mask_.begin(), mask_.end(), 0);
  }
  std::vector<float> sizes = keys.reals("anchors", {0});
  const int given = static_cast<int>(sizes.size() / 2);
  if (given != count || sizes.size() % 2 != 0) {
    const std::string mismatch =
        formatted("num={} asks for {} numbers in 'anchors', but there are {}", count, 2 * count, sizes.size());
    for (const int anchor : mask_) {
      if (masked && anchor >= given)
        keys.reject("mask", formatted("mask uses anchor {}, which is missing: {}", anchor, mismatch));
    }
    if (!masked && given < count)
      keys.note_gap("anchors", mismatch + "; give every anchor, as 'dusknet anchors' finds them");
    keys.warn("anchors", mismatch + (given < count ? "; the missing ones are 0.5" : "; the rest are ignored"));
  }
  sizes.resize(size_t{2} * count, 0.5F);
  for (size_t i = 0; i < sizes.size(); i += 2) anchors_.push_back({0, 0, sizes[i], sizes[i + 1]});

  head_.region = region;
  head_.slots_per_cell = static_cast<int>(mask_.size());
}

LayerInfo HeadLayer::infer_shape(std::span<const Shape> x, bool training) const {
  const std::int64_t needed = channels_for(classes());
  if (x[0].c != needed) {
    fail(ErrorKind::cfg, {},
         "the layer before it has {} channels but needs filters={}: {} anchors x ({} classes + {}) = {}", x[0].c,
         needed, slots_per_cell(), classes(), head_.first_class(), needed);
  }
  const size_t cost_floats = kCostFloats * x[0].pixels() * slots_per_cell();
  return {.output = x[0], .saved = training ? x[0].count() + cost_floats : 0};
}

std::vector<Box> HeadLayer::anchors(Shape network_input, Shape grid) const {
  const Shape unit = is_region() || is_anchor_free() ? grid : network_input;
  std::vector<Box> boxes;
  for (const int anchor : mask_) boxes.push_back(anchors_[anchor]);
  boxes.insert(boxes.end(), anchors_.begin(), anchors_.end());
  for (Box& box : boxes) box = {0, 0, box.width / static_cast<float>(unit.w), box.height / static_cast<float>(unit.h)};
  return boxes;
}

// Few slots hold an object, and the classes share 0.6. Starting there spares the first steps from learning it.
float HeadLayer::initial_bias(int channel) const {
  constexpr float kRareObject = -4.5F, kOnlyClass = 4;
  const int entry = channel % head_.entries();
  if (is_darknets() || entry < head_.objectness_entry()) return 0;
  if (entry == head_.objectness_entry() || !head_.has_objectness) return kRareObject;
  return classes() == 1 ? kOnlyClass : std::log(0.6F / std::max(static_cast<float>(classes()) - 0.99F, 1.0F));
}

Head HeadLayer::head(const View& x, const Box* anchors) const {
  Head bound = head_;
  bound.x = x;
  bound.anchors = anchors;
  return bound;
}

void HeadLayer::reshape(LayerState& state, const Backend& backend) const {
  state.anchors.assign(backend, anchors(state.network_input, state.x[0]));
  if (loss == HeadLoss::dynamic && state.training)
    state.tables.reserve(backend, head(state.x[0], nullptr).slots() * sizeof(SlotOwner) / sizeof(int));
}

void HeadLayer::forward(LayerState& state, const Pass& pass) const {
  pass.run(ActivateHead{head(state.x[0], state.anchors.data()), state.y});
}

void HeadLayer::read_weights_of_parts(const Keys& training, float usual_box_weight) {
  box_weight_ = training.real("iou_normalizer", usual_box_weight);
  objectness_weight_ = training.real("obj_normalizer", 1);
  class_weight_ = training.real("cls_normalizer", 1);
}

void HeadLayer::backward_by_matching(LayerState& state, const Pass& pass) const {
  Preactivation own{.sums = state.x[0]};
  Preactivation& logits = head_.new_coords ? state.previous->preactivation : own;
  pass.run(MatchedLoss{.head = head(state.x[0], state.anchors.data()),
                       .sums = logits.sums,
                       .affine = logits.affine,
                       .box_weight = box_weight_,
                       .objectness_weight = objectness_weight_,
                       .class_weight = class_weight_,
                       .table = pass.truths,
                       .owners = loss == HeadLoss::dynamic ? owners(state) : nullptr,
                       .dx = gradient(state),
                       .costs = costs(state)});
  logits.receives_gradient = true;
  deliver(state, pass);
}

void HeadLayer::deliver(const LayerState& state, const Pass& pass) const {
  pass.run(Sum{state.dx[0], gradient(state)});
  pass.report(costs(state), head(state.x[0], nullptr).slots());
}

}  // namespace dusknet
