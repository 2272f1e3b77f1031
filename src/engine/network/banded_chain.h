// Runs a few layers on one band of rows after another, so that the tensors between them never leave a core's cache:
// expand, depthwise and project; or a convolution and its pooling. Rows that two bands need are computed by both.
#pragma once

#include "engine/network/operation.h"

namespace dusknet {

struct Stage {
  std::unique_ptr<FusedConvolution> convolution;  // or else it is a max pool
  int last;                                       // its layer
  Shape input, output;
  Axis y, x;
  int row_unit = 1;  // as in Banding
};

class BandedChain final : public Operation {
 public:
  // Bands begin at multiples of `unit` rows of the output. Only the last stage may have a residual.
  BandedChain(const Layer& layer, std::vector<Stage> stages, int unit, const Banding& banding);

  void prepare(Parameters& parameters) override;
  void run(LayerState& state, const Pass& pass) const override;

 private:
  // One stage of one band, as a layer of its own: its output's rows from `top` on, from its input's from `first` on.
  struct Piece {
    int top, first, inputs;
    Axis y;
    AxisTable table;
  };

  std::vector<Piece> pieces_of(int top, int bottom) const;

  std::vector<Stage> stages_;
  Banding banding_;
  std::vector<std::vector<Piece>> bands_;
  std::vector<AxisTable> columns_, channels_;  // for each stage
};

}  // namespace dusknet
