#include "engine/layers/common/convolution_base.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Convolutional final : public ConvolutionBase {
 public:
  explicit Convolutional(const LayerSource& source) : ConvolutionBase(source) {
    const Keys& keys = source.keys;
    options_.filters = keys.integer("filters", 1, kPositive);
    options_.groups = keys.integer("groups", 1, kPositive);
    keys.refuse({"binary", "xnor", "bin_output", "antialiasing", "coordconv", "sway", "rotate", "stretch",
                 "stretch_sway", "assisted_excitation", "deform"});
    flipped = keys.flag("flipped");
    if (keys.has("share_index"))
      weights_owner = keys.earlier_layer("share_index", keys.integer("share_index", 0), source.number);
    if (options_.filters % options_.groups != 0)
      keys.reject("groups", formatted("groups={} must divide filters={}", options_.groups, options_.filters));

    const int size = keys.integer("size", 1, {1, 4096}), stride = keys.integer("stride", 1, kPositive);
    int padding = keys.integer("padding", 0, {0, 4096}), dilation = keys.integer("dilation", 1, {1, 4096});
    if (keys.flag("pad")) padding = size / 2;
    if (size == 1) dilation = 1;
    start.input_mean = keys.reals("input_mean");
    start.input_std = keys.reals("input_std", {1e-6});
    if ((keys.has("input_mean") || keys.has("input_std")) &&
        (size != 1 || std::ssize(start.input_mean) != options_.filters ||
         start.input_std.size() != start.input_mean.size()))
      keys.reject("input_mean", "input_mean and input_std need size=1, and each a number for every filter");
    if (dilation > 1 && 2 * padding != size - 1) {
      keys.reject("dilation", "dilation needs an odd size and pad=1; Darknet computes nothing meaningful otherwise");
    }
    options_.y = options_.x = {size, stride, padding * dilation, padding * dilation, dilation};
    options_.y.stride = keys.integer("stride_y", stride, kPositive);
    options_.x.stride = keys.integer("stride_x", stride, kPositive);
  }
};

}  // namespace

std::unique_ptr<Layer> make_convolutional(const LayerSource& source) { return std::make_unique<Convolutional>(source); }

}  // namespace dusknet
