// The head of YOLOX, and of YOLOv8 and its kin: one box for each cell. It runs, but is not trained.

#include "engine/layers/common/head.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class AnchorFree final : public HeadLayer {
 public:
  explicit AnchorFree(const LayerSource& source) : HeadLayer(source, Kind::anchor_free) {
    head_.has_objectness = source.keys.integer("objectness", 1) != 0;
    head_.bins = source.keys.integer("bins", 0, {0, 256});
  }

  void require_trainable() const override {
    fail(ErrorKind::cfg, place,
         "[anchor_free] can predict, but not be trained; 'dusknet train DATA --weights MODEL' gives the model heads "
         "that can");
  }
  void backward(LayerState& /*state*/, const Pass& /*pass*/) const override { require_trainable(); }
};

}  // namespace

std::unique_ptr<Layer> make_anchor_free(const LayerSource& source) { return std::make_unique<AnchorFree>(source); }

}  // namespace dusknet
