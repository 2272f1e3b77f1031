#include <algorithm>

#include "engine/layers/common/head.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

YoloRules read_rules(const Keys& keys) {
  return {.ignore_thresh = keys.real("ignore_thresh", 0.5F),
          .truth_thresh = keys.real("truth_thresh", 1),
          .iou_thresh = keys.real("iou_thresh", 1),
          .iou_thresh_kind = keys.choice("iou_thresh_kind", BoxLoss::iou, {"iou", "giou", "diou", "ciou"}),
          .iou_loss = keys.choice("iou_loss", BoxLoss::mse, {"iou", "giou", "diou", "ciou", "mse"}),
          .iou_normalizer = keys.real("iou_normalizer", 0.75F),
          .obj_normalizer = keys.real("obj_normalizer", 1),
          .cls_normalizer = keys.real("cls_normalizer", 1),
          .delta_normalizer = keys.real("delta_normalizer", 1),
          .max_delta = keys.real("max_delta", INFINITY, {0}),
          .label_smooth_eps = keys.real("label_smooth_eps", 0, {0, 1}),
          .objectness_smooth = keys.flag("objectness_smooth"),
          .focal_loss = keys.flag("focal_loss")};
}

class Yolo final : public HeadLayer {
 public:
  explicit Yolo(const LayerSource& source) : HeadLayer(source, Kind::yolo), rules_(read_rules(source.keys.training())) {
    const Keys &keys = source.keys, training = keys.training();
    head_.scale_x_y = keys.real("scale_x_y", 1);
    head_.new_coords = keys.flag("new_coords");
    loss = training.choice("loss", HeadLoss::darknet, {"darknet", "matched", "dynamic"});
    read_weights_of_parts(training, rules_.iou_normalizer);
    if (loss == HeadLoss::matched && !head_.new_coords)
      training.reject("loss", "loss=matched needs new_coords=1, and activation=logistic in the layer before");
    suppression.kind = keys.choice("nms_kind", NmsKind::plain, {"default", "greedynms", "diounms"});
    suppression.beta = keys.real("beta_nms", 0.6F, {0});
    keys.accept_unused({"embedding_layer", "track_history_size", "sim_thresh", "dets_for_show", "dets_for_track",
                        "track_ciou_norm", "uc_normalizer"});
    reports_overlap_ = training.integer("show_details", 1) != 0 && rules_.iou_loss != BoxLoss::mse;

    class_weights_ = training.reals("counters_per_class", {0});
    if (class_weights_.empty()) return;
    if (std::ssize(class_weights_) != classes()) {
      training.reject("counters_per_class",
                      formatted("counters_per_class has {} numbers for {} classes", class_weights_.size(), classes()));
    }
    const float largest = std::max(1.0F, std::ranges::max(class_weights_));
    for (float& weight : class_weights_) weight = std::min(rules_.max_delta, largest / std::max(weight, 1.0F));
  }

  void reshape(LayerState& state, const Backend& backend) const override {
    HeadLayer::reshape(state, backend);
    if (is_darknets()) state.tables.assign(backend, mask_);
    if (!class_weights_.empty()) state.channel_data.assign(backend, class_weights_);
  }

  void backward(LayerState& state, const Pass& pass) const override {
    if (!is_darknets()) return backward_by_matching(state, pass);
    const Box* boxes = state.anchors.data();
    pass.run(YoloLoss{head(state.x[0], boxes), rules_, boxes + slots_per_cell(), anchor_count(), state.tables.data(),
                      state.channel_data.data(), pass.truths, gradient(state), costs(state)});
    if (reports_overlap_) {
      const size_t images = state.x[0].n, slots = head(state.x[0], boxes).slots();
      pass.run(ReportOverlap{costs(state), images, slots / images, rules_.iou_normalizer, rules_.obj_normalizer});
    }
    deliver(state, pass);
  }

 private:
  YoloRules rules_;
  bool reports_overlap_;
  std::vector<float> class_weights_;
};

}  // namespace

std::unique_ptr<Layer> make_yolo(const LayerSource& source) { return std::make_unique<Yolo>(source); }

}  // namespace dusknet
