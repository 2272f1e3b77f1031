// The head of YOLOX, and of YOLOv8 and its kin: one box for each cell. It is trained as under loss=dynamic.

#include "engine/layers/common/head.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class AnchorFree final : public HeadLayer {
 public:
  explicit AnchorFree(const LayerSource& source) : HeadLayer(source, Kind::anchor_free) {
    head_.has_objectness = source.keys.integer("objectness", 1) != 0;
    head_.bins = source.keys.integer("bins", 0, {0, 256});
    head_.best_class_only = !source.keys.flag("multi_label") && !head_.has_objectness;
    read_weights_of_parts(source.keys.training(), /*usual_box_weight=*/4);
  }

  void backward(LayerState& state, const Pass& pass) const override { backward_by_matching(state, pass); }
};

}  // namespace

std::unique_ptr<Layer> make_anchor_free(const LayerSource& source) { return std::make_unique<AnchorFree>(source); }

}  // namespace dusknet
