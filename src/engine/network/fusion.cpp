// Each fusion is an Operation, a function that recognises its layers, and a line in kFusions.

#include "engine/network/fusion.h"

#include <numeric>

#include "engine/network/banded_chain.h"

namespace dusknet {
namespace {

Shape input_of(const FusionContext& context, int layer) {
  const int source = context.blueprint.layer(layer).inputs[0];
  return source == kNetworkInput ? context.input : context.infos[source].output;
}

// A convolution with its batch norm and activation; and a shortcut after it, also behind layers such as dropout.
std::unique_ptr<FusedConvolution> convolution_at(const FusionContext& context, int first) {
  const Layer& layer = context.blueprint.layer(first);
  if (!std::holds_alternative<ConvolutionOptions>(layer.options())) return nullptr;
  auto operation = std::make_unique<FusedConvolution>(layer, first, input_of(context, first),
                                                      context.infos[first].output, context.target.exact);
  for (int next = first + 1; context.only_feeds_next[next - 1]; ++next) {
    const LayerInfo& info = context.infos[next];
    if (info.role == Role::slices && info.output == context.infos[first].output) continue;
    if (const int added = context.blueprint.layer(next).inputs.back(); info.role == Role::sums && added < first) {
      operation->last = next;
      operation->inputs.push_back(added);
    }
    break;
  }
  return operation;
}

std::unique_ptr<Operation> fuse_convolution(const FusionContext& context, int first) {
  return convolution_at(context, first);
}

// A layer that can work on a band of rows.
std::optional<Stage> stage_at(const FusionContext& context, int layer) {
  Stage stage{convolution_at(context, layer), layer, input_of(context, layer), context.infos[layer].output, {}, {}};
  const LayerOptions options = context.blueprint.layer(layer).options();
  if (stage.convolution) {
    const ConvolutionGeometry geometry = stage.convolution->options.geometry(stage.input);
    stage.row_unit = context.target.banding.row_unit(geometry, stage.input, stage.output);
    if (stage.row_unit == 0) return std::nullopt;
    stage.last = stage.convolution->last;
    stage.y = geometry.y;
    stage.x = geometry.x;
  } else if (const auto* pool = std::get_if<MaxPoolOptions>(&options)) {
    const auto [deep, down, across] = pool->window.resolve(stage.input);
    if (deep.size > 1 || deep.stride > 1) return std::nullopt;
    stage.y = down;
    stage.x = across;
  } else {
    return std::nullopt;
  }
  constexpr int kTallestWindow = 5;  // a taller one would have most rows computed twice
  const Axis& y = stage.y;
  if (y.size > kTallestWindow || y.dilation > 1 || std::max(y.before, y.after) >= y.size) return std::nullopt;
  return stage;
}

// Convolutions, and a max pool, whose tensors between them are too large for the threads' caches.
std::unique_ptr<Operation> fuse_chain(const FusionContext& context, int first) {
  const Banding& banding = context.target.banding;
  std::vector<Stage> stages;
  bool overlaps = false;
  int tile = 1;    // the rows of a stage that works in tiles
  int stride = 1;  // from the tiled stage's rows to the output's
  for (int layer = first; banding.threads > 0; ++layer) {
    std::optional<Stage> stage = stage_at(context, layer);
    if (!stage || (layer == first && !stage->convolution)) break;
    const bool tiled = tile > 1;
    // Only one stage may need rows that the next band needs too. Tiles must fall where they would without
    // bands, so that results are the same for any number of threads.
    const bool its_windows_overlap = layer > first && stage->y.size > stage->y.stride;
    const bool shifts_tiles = stage->y.size != stage->y.stride || stage->y.before != 0 || stage->y.after < 0 ||
                              stage->output.h * stage->y.stride < stage->input.h;
    if ((its_windows_overlap && overlaps) || (tiled && shifts_tiles)) break;
    if (stage->last > layer && stage->convolution->inputs.back() >= first) break;
    stride *= tiled ? stage->y.stride : 1;
    overlaps |= its_windows_overlap;
    tile = std::max(tile, stage->row_unit);
    const Stage& added = stages.emplace_back(std::move(*stage));
    if (added.last > layer || !added.convolution || !context.only_feeds_next[layer] ||
        added.output.count() < banding.cached_floats * banding.threads)
      break;
  }
  if (stages.size() < 2) return nullptr;
  // With one row, a last band that is partly padding could be too short for a tile.
  const int unit = tile > 1 ? std::max(tile / std::gcd(tile, stride), 2) : 1;
  return std::make_unique<BandedChain>(context.blueprint.layer(first), std::move(stages), unit, banding);
}

// Tried in order, so the widest comes first. Each gives null where its layers do not begin.
constexpr std::unique_ptr<Operation> (*kFusions[])(const FusionContext&, int) = {fuse_chain, fuse_convolution};

}  // namespace

std::unique_ptr<Operation> fuse(const FusionContext& context, int first) {
  for (const auto fusion : kFusions) {
    if (std::unique_ptr<Operation> operation = fusion(context, first)) return operation;
  }
  return std::make_unique<Operation>(context.blueprint.layer(first), first);
}

}  // namespace dusknet
