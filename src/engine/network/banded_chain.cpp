#include "engine/network/banded_chain.h"

#include "engine/core/thread_pool.h"

namespace dusknet {

BandedChain::BandedChain(const Layer& layer, std::vector<Stage> stages, int unit, const Banding& banding)
    : Operation(layer, stages[0].convolution->first), stages_(std::move(stages)), banding_(banding) {
  last = stages_.back().last;
  if (const auto& end = stages_.back().convolution; end && end->inputs.size() > 1) inputs.push_back(end->inputs[1]);
  int widest = 0;
  for (const Stage& stage : stages_) {
    widest = std::max(widest, stage.output.per_sample());
    columns_.push_back(AxisTable::window(stage.x, stage.input.w));
    channels_.push_back(AxisTable::identity(stage.input.c));
  }
  const Shape output = stages_.back().output;
  const int units = std::max(output.h / unit, 1),
            bands =
                std::min(units, round_up(divide_up(widest, static_cast<int>(banding.band_floats)), banding.threads));
  const auto top = [&](std::int64_t band) {
    return band == bands ? output.h : static_cast<int>(units * band / bands) * unit;
  };
  for (int band = 0; band < bands; ++band) bands_.push_back(pieces_of(top(band), top(band + 1)));
}

// Works back from a band of the chain's output to the rows that each stage must read. A stage is one layer of the
// chain, and a piece is one stage's share of one band. For output rows [top, bottom) and a 3x3 window:
//
//   low = top * stride - before  ->  - - - - -   padding, if low < 0: it becomes the piece's own `before`
//                         begin  ->  x x x x x   the rows that the stage before must make,
//                                    x x x x x   and so that stage's [top, bottom)
//                     end, high  ->              high is one past the last window's last row
std::vector<BandedChain::Piece> BandedChain::pieces_of(int top, int bottom) const {
  std::vector<Piece> pieces;
  for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
    const Axis& y = stage->y;
    const int low = top * y.stride - y.before,
              high = (bottom - 1) * y.stride - y.before + (y.size - 1) * y.dilation + 1;
    const int begin = std::max(low, 0), end = std::min(high, stage->input.h);
    const Axis own{y.size, y.stride, begin - low, high - end, y.dilation};
    pieces.insert(pieces.begin(), {top, begin, end - begin, own, AxisTable::window(own, end - begin)});
    top = begin;
    bottom = end;
  }
  return pieces;
}

void BandedChain::prepare(Parameters& parameters) {
  for (const Stage& stage : stages_) {
    if (stage.convolution) stage.convolution->prepare(parameters);
  }
}

void BandedChain::run(LayerState& state, const Pass& pass) const {
  const auto rows = [](const View& view, int n, int top, int count) {
    return View{{1, view.c, count, view.w}, view.row(n, top, 0), view.stride};
  };
  const int bands = static_cast<int>(bands_.size());
  pass.backend.threads()->for_each(state.y.n * bands, [&](int task) {
    const int n = task / bands;
    const std::vector<Piece>& pieces = bands_[task % bands];
    View x = rows(state.x[0], n, pieces[0].first, pieces[0].inputs);
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Stage& stage = stages_[i];
      const Piece& piece = pieces[i];
      const bool ends = i + 1 == stages_.size();
      const Shape shape{1, stage.output.c, piece.table.outputs(), stage.output.w};
      const View y = ends ? rows(state.y, n, piece.top, shape.h) : dense_view(shape, banding_.memory(i, shape.count()));
      const WindowIndex index{channels_[i].index(), piece.table.index(), columns_[i].index()};
      if (stage.convolution) {
        ConvolutionGeometry geometry = stage.convolution->options.geometry(x, index);
        geometry.y = piece.y;
        const View residual = ends && state.x.size() > 1 ? rows(state.x[1], n, piece.top, shape.h) : View();
        stage.convolution->prepared->forward(geometry, x, y, residual);
      } else {
        pass.run(MaxPool<float>{index, volume<const float>(x), volume(y), {}});
      }
      x = y;
    }
  });
}

}  // namespace dusknet
