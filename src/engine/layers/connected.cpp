// A convolution whose one window is the whole input. Its weights have the same order in a file, too.
#include "engine/layers/common/convolution_base.h"
#include "engine/layers/table.h"

namespace dusknet {
namespace {

class Connected final : public ConvolutionBase {
 public:
  explicit Connected(const LayerSource& source) : ConvolutionBase(source) {
    options_.connected = true;
    options_.filters = source.keys.integer("output", 1, kPositive);
  }
};

}  // namespace

std::unique_ptr<Layer> make_connected(const LayerSource& source) { return std::make_unique<Connected>(source); }

}  // namespace dusknet
