// A detection head, as the rest of the program sees one. It reads the layer before it, which must have channels_for()
// its classes; head() decodes that into boxes and scores; and backward() is its loss.
#pragma once

#include "engine/layers/layer.h"

namespace dusknet {

// Keys of a head that steer the loading of training images. The last head's count.
struct HeadAugmentation {
  float jitter, resize;
  float random;  // the largest factor of multi-scale training, or 0
};

// Darknet's own rules, or MatchedLoss with either way to give the truths their slots.
enum class HeadLoss { darknet, matched, dynamic };

class HeadLayer : public Layer {
 public:
  LayerInfo infer_shape(std::span<const Shape> x, bool training) const final;
  void forward(LayerState& state, const Pass& pass) const final;
  LayerOptions options() const final { return head_; }

  int classes() const { return head_.classes; }
  int slots_per_cell() const { return head_.slots_per_cell; }
  int anchor_count() const { return static_cast<int>(anchors_.size()); }
  bool is_anchor_free() const { return head_.anchor_free; }
  bool is_region() const { return head_.region; }
  // Whether it is trained by Darknet's rules, and so known by Darknet's mAP.
  bool is_darknets() const { return loss == HeadLoss::darknet; }
  // The anchors of a cell's slots, followed by all the anchors, as fractions of the network's input.
  std::vector<Box> anchors(Shape network_input, Shape grid) const;
  Head head(const View& x, const Box* anchors) const;

  // The channels that the layer before the head must have for that many classes.
  std::int64_t channels_for(int class_count) const {
    return std::int64_t{slots_per_cell()} * (head_.first_class() + class_count);
  }
  // Throws for a head that has no loss.
  virtual void require_trainable() const {}
  // What the layer before the head starts with in one of its channels.
  float initial_bias(int channel) const;

  // Whether its loss takes the logits from the layer before, which has squashed them.
  bool reads_logits_before() const { return !is_darknets() && head_.new_coords; }
  // Under loss=dynamic, for each slot.
  static SlotOwner* owners(const LayerState& state) { return reinterpret_cast<SlotOwner*>(state.tables.data()); }

  HeadLoss loss = HeadLoss::darknet;
  Suppression suppression;
  HeadAugmentation augmentation{};

 protected:
  enum class Kind { yolo, region, anchor_free };
  HeadLayer(const LayerSource& source, Kind head_kind);

  void reshape(LayerState& state, const Backend& backend) const override;
  // Where a loss kernel puts its results: `saved` holds the gradient, then the slots' costs.
  static View gradient(const LayerState& state) { return dense_view(state.x[0], state.saved); }
  static Costs* costs(const LayerState& state) { return reinterpret_cast<Costs*>(state.saved + state.x[0].count()); }
  // These two are for MatchedLoss.
  void read_weights_of_parts(const Keys& training, float usual_box_weight);
  void backward_by_matching(LayerState& state, const Pass& pass) const;
  // After the loss kernel.
  void deliver(const LayerState& state, const Pass& pass) const;

  Head head_;
  std::vector<Box> anchors_;  // as written: in pixels for [yolo], in cells for [region]
  std::vector<int> mask_;
  float box_weight_ = 1, objectness_weight_ = 1, class_weight_ = 1;
};

}  // namespace dusknet
