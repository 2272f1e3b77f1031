// NMS as ONNX. It mirrors vision/detections.cpp.

#include "tools/onnx/operators.h"
#include "tools/vision/detections.h"

namespace dusknet {
namespace {

constexpr int kAsFloats = 1;  // the type that a Cast gives

// 1 where the comparison holds, and otherwise 0.
OnnxValue where(const OnnxValue& a, const char* comparison, const OnnxValue& b) {
  return a.then(comparison, {b}).then("Cast", {}, {{"to", kAsFloats}});
}

// `kept` is [object][4] and `all` is [slot][4], as corners. `others` is [object][slot]: the score for the object's
// class.
OnnxValue merged(const OnnxValue& kept, const OnnxValue& scores, const OnnxValue& all, const OnnxValue& others,
                 float threshold) {
  OnnxGraph& graph = *kept.graph;
  const OnnxValue across = all.transposed({1, 0});
  const auto own = [&](int side) { return kept.sliced(1, side, side + 1); };
  const auto other = [&](int side) { return across.sliced(0, side, side + 1); };
  const auto shared = [&](int axis) {
    return (own(axis + 2).then("Min", {other(axis + 2)}) - own(axis).then("Max", {other(axis)})).then("Relu");
  };
  const OnnxValue both = shared(0) * shared(1),
                  either = (own(2) - own(0)) * (own(3) - own(1)) + (other(2) - other(0)) * (other(3) - other(1)) - both;
  const OnnxValue weights = others * others * where(both, "GreaterOrEqual", either * kLeastOverlapToMerge) *
                            where(others, "Greater", graph.scalar(threshold)) * where(others, "LessOrEqual", scores);
  return weights.then("MatMul", {all}).then("Div", {weights.then("ReduceSum", {graph.integers({1})})});
}

}  // namespace

SelectedObjects select_objects(const DecodedHead& all, const HeadLayer& head, float threshold, Shape input) {
  constexpr std::int64_t kMostOfAClass = 1000;
  OnnxGraph& graph = *all.boxes.graph;
  const auto across = static_cast<float>(input.w), down = static_cast<float>(input.h);
  const OnnxValue boxes = all.boxes * graph.constant({4}, std::array{across, down, across, down}),
                  centres = boxes.sliced(2, 0, 2), halves = boxes.sliced(2, 2, 4) * 0.5F;
  const OnnxValue corners = joined({centres - halves, centres + halves}, 2);
  OnnxValue scores = all.scores.transposed({0, 2, 1});  // [1][class][slot]
  if (head.head({}, nullptr).best_class_only)
    scores = scores * where(scores, "Equal", scores.then("ReduceMax", {}, {{"axes", Integers{1}}}));
  OnnxValue picks = corners.then("NonMaxSuppression",
                                 {scores, graph.integers({kMostOfAClass}), graph.scalar(head.suppression.overlap),
                                  graph.scalar(threshold)});  // [object][0, class, slot]

  const OnnxValue unsorted = scores.then("GatherND", {picks});
  picks = picks.then("Gather", {graph.second_output("TopK", {unsorted, unsorted.then("Shape")})});
  const auto column = [&](int index) { return picks.sliced(1, index, index + 1); };
  const auto flat = [&](const OnnxValue& indices) { return indices.then("Squeeze", {graph.integers({1})}); };
  const auto only = [&](const OnnxValue& batch) { return batch.then("Squeeze", {graph.integers({0})}); };
  const OnnxValue slots = flat(column(2)),
                  own_scores = scores.then("GatherND", {picks}).then("Unsqueeze", {graph.integers({1})});
  OnnxValue kept = only(corners).then("Gather", {slots});
  if (head.suppression.merges)
    kept = merged(kept, own_scores, only(corners), only(scores).then("Gather", {flat(column(1))}), threshold);
  return {.rows = joined({kept, own_scores, column(1).then("Cast", {}, {{"to", kAsFloats}})}, 1), .slots = slots};
}

}  // namespace dusknet
