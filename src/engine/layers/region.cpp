// YOLOv2's head.
#include "engine/layers/common/head.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

constexpr std::uint64_t kWarmUpImages = 12800;

class Region final : public HeadLayer {
 public:
  explicit Region(const LayerSource& source) : HeadLayer(source, Kind::region) {
    const Keys &keys = source.keys, training = keys.training();
    keys.integer("coords", 4, {4, 4});
    keys.refuse({"background"});
    keys.warn_if_set({"focal_loss"});
    keys.accept_unused({"absolute", "log", "sqrt", "mask_scale"});
    head_.softmax = keys.flag("softmax");
    const int classfix = keys.integer("classfix", 0);
    if (classfix == -1) head_.least_objectness = 0.5F;
    if (classfix != 0) training.warn("classfix", "classfix is not implemented in training, which goes on without it");
    rules_ = {training.real("thresh", 0.5F),    training.real("coord_scale", 1),
              training.real("object_scale", 1), training.real("noobject_scale", 1),
              training.real("class_scale", 1),  training.flag("bias_match"),
              training.flag("rescore")};
  }

  void backward(LayerState& state, const Pass& pass) const override {
    pass.run(RegionLoss{head(state.x[0], state.anchors.data()), rules_, pass.images_seen < kWarmUpImages, pass.truths,
                        gradient(state), costs(state)});
    deliver(state, pass);
  }

 private:
  RegionRules rules_;
};

}  // namespace

std::unique_ptr<Layer> make_region(const LayerSource& source) { return std::make_unique<Region>(source); }

}  // namespace dusknet
