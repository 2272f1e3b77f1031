// A [yolo] head that also predicts how unsure it is of each box. It runs, but is not trained.

#include "engine/layers/common/head.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class GaussianYolo final : public HeadLayer {
 public:
  explicit GaussianYolo(const LayerSource& source) : HeadLayer(source, Kind::yolo) {
    const Keys& keys = source.keys;
    head_.gaussian = true;
    head_.scale_x_y = keys.real("scale_x_y", 1);
    head_.corner = std::array{0.0F, -0.5F, 0.5F}[keys.choice("yolo_point", 0, {"center", "left_top", "right_bottom"})];
    // "cornersnms" is plain IoU too.
    suppression = {
        static_cast<NmsKind>(keys.choice("nms_kind", 0, {"default", "greedynms", "diounms", "cornersnms"}) % 3),
        keys.real("beta_nms", 0.6F, {0})};
    keys.accept_unused({"focal_loss", "ignore_thresh", "truth_thresh", "iou_thresh", "iou_thresh_kind", "iou_loss",
                        "iou_normalizer", "obj_normalizer", "cls_normalizer", "delta_normalizer", "uc_normalizer",
                        "max_delta", "label_smooth_eps", "objectness_smooth", "counters_per_class"});
  }

  void require_trainable() const override {
    fail(ErrorKind::cfg, place,
         "[Gaussian_yolo] can predict, but not be trained; use [yolo], with 4 fewer filters for each anchor before it");
  }
  void backward(LayerState& /*state*/, const Pass& /*pass*/) const override { require_trainable(); }
};

}  // namespace

std::unique_ptr<Layer> make_gaussian_yolo(const LayerSource& source) { return std::make_unique<GaussianYolo>(source); }

}  // namespace dusknet
