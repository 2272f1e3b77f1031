// Attention in a graph: two products of rearranged maps, with a softmax between them.

#include <utility>

#include "tools/onnx/curve.h"
#include "tools/onnx/importer.h"

namespace dusknet {
namespace {

Arrangement of_heads(Shape shape, const AttentionOperand& operand, TokenAxis tokens) {
  const std::int64_t cells = std::int64_t{shape.h} * shape.w;
  Arrangement::Runs runs{{.length = shape.n, .step = shape.per_sample()},
                         {.length = operand.heads, .step = operand.step * cells},
                         {.length = operand.channels, .step = cells},
                         {.length = cells, .step = 1}};
  if (tokens == TokenAxis::before_channels) std::swap(runs[2], runs[3]);
  return {runs, operand.first * cells};
}

// Throws unless the tensor's last two axes are the layer's cells and some of its channels, after the batch and heads.
AttentionOperand attention_operand(int layer, Shape shape, const Arrangement& arrangement, const Integers& sides,
                                   TokenAxis tokens) {
  const std::int64_t cells = std::int64_t{shape.h} * shape.w, rank = std::ssize(sides);
  if (rank >= 3 && sides[rank - (tokens == TokenAxis::last ? 1 : 2)] == cells) {
    const std::int64_t channels = sides[rank - (tokens == TokenAxis::last ? 2 : 1)];
    const std::int64_t heads = static_cast<std::int64_t>(OnnxArray::count(sides)) / shape.n / channels / cells;
    const Arrangement::Runs between = arrangement.by_axis({shape.n, heads})[1];
    const AttentionOperand operand{.layer = layer,
                                   .heads = static_cast<int>(heads),
                                   .channels = static_cast<int>(channels),
                                   .first = static_cast<int>(arrangement.first() / cells),
                                   .step = static_cast<int>(between.empty() ? channels : between[0].step / cells)};
    if (arrangement == of_heads(shape, operand, tokens)) return operand;
  }
  fail(ErrorKind::weights, {}, "is not supported, unless it is attention among all of a map's cells");
}

// How the three lie in one layer of that many channels, if [attention] can read them so.
std::optional<AttentionHeads> attention_heads(const AttentionScores& scores, const AttentionOperand& values,
                                              int channels) {
  for (const bool interleaved : {false, true}) {
    const AttentionHeads heads{.count = values.heads,
                               .key_channels = scores.keys.channels,
                               .value_channels = values.channels,
                               .interleaved = interleaved,
                               .scale = scores.scale};
    const auto lies_at = [&](const AttentionOperand& operand, int first, int second) {
      return operand.layer == values.layer && operand.heads == heads.count && operand.first == first &&
             (heads.count == 1 || operand.first + operand.step == second);
    };
    if (channels == heads.count * (2 * heads.key_channels + heads.value_channels) &&
        scores.queries.channels == heads.key_channels && lies_at(scores.queries, heads.query(0), heads.query(1)) &&
        lies_at(scores.keys, heads.key(0), heads.key(1)) && lies_at(values, heads.value(0), heads.value(1)))
      return heads;
  }
  return std::nullopt;
}

// Of the second product, in the output of [attention].
Arrangement attention_result(Shape output, int heads, TokenAxis tokens) {
  return of_heads(output, {.heads = heads, .channels = output.c / heads, .first = 0, .step = output.c / heads}, tokens);
}

}  // namespace

AttentionOperand Importer::operand(GraphValue map, TokenAxis tokens, float* scale) {
  const float slope = map.curve.empty() ? 1 : map.curve[1] / curve_points()[1];
  if (scale != nullptr && !map.curve.empty() && traces(map.curve, [&](float x) { return slope * x; })) {
    *scale *= slope;
    map.curve.clear();
  }
  const int layer = activated_layer(map);
  return attention_operand(layer, shape(map), arrangement_of(map), map.array.sides, tokens);
}

GraphValue Importer::attention_scores() {
  AttentionScores scores{};
  scores.queries = operand(in(0), TokenAxis::before_channels, &scores.scale);
  scores.keys = operand(in(1), TokenAxis::last, &scores.scale);
  GraphValue result{.layer = scores.queries.layer, .array = in(0).array, .scores = scores};
  result.array.sides.back() = in(1).array.sides.back();
  return result;
}

GraphValue Importer::attend() {
  const std::string& op = node_->op;
  const size_t place = in(0).scores ? 0 : 1;
  GraphValue result = in(place);
  if (!result.scores) refuse();
  AttentionScores& scores = *result.scores;
  const size_t rank = result.array.sides.size();
  if (op == "Softmax" && !scores.softmaxed && !scores.transposed &&
      axis_among(node_->integer("axis", file_.opset < 13 ? 1 : -1), rank) == rank - 1) {
    scores.softmaxed = true;
  } else if (op == "Transpose" && node_->integers("perm") == (rank == 3 ? Integers{0, 2, 1} : Integers{0, 1, 3, 2})) {
    scores.transposed = !scores.transposed;
  } else if ((op == "Mul" || (op == "Div" && place == 0)) && !scores.softmaxed &&
             in(1 - place).array.values.size() == 1) {
    scores.scale *= op == "Mul" ? in(1 - place).array.values[0] : 1 / in(1).array.values[0];
  } else if (op == "MatMul" && scores.softmaxed && scores.transposed == (place == 1)) {
    return attention_layer(scores, in(1 - place));
  } else if (op != "Identity" && op != "Dropout") {
    refuse("is not supported within attention");
  }
  return result;
}

GraphValue Importer::attention_layer(AttentionScores scores, const GraphValue& given) {
  const TokenAxis tokens = scores.transposed ? TokenAxis::last : TokenAxis::before_channels;
  AttentionOperand values = operand(given, tokens, nullptr);
  if (values.layer != scores.keys.layer) {  // three convolutions, and not one
    const int joined = add({.name = "route", .inputs = {scores.queries.layer, scores.keys.layer, values.layer}}).layer;
    for (int first = 0; AttentionOperand * own : {&scores.queries, &scores.keys, &values}) {
      own->first += first;
      first += result_.shapes[std::exchange(own->layer, joined)].c;
    }
  }
  const std::optional<AttentionHeads> heads = attention_heads(scores, values, result_.shapes[values.layer].c);
  if (!heads) refuse("has queries, keys and values in an order that [attention] does not read");
  const GraphValue map = add({.name = "attention",
                              .keys = {{"heads", heads->count},
                                       {"key_channels", heads->key_channels},
                                       {"interleaved", heads->interleaved},
                                       {"scale", heads->scale}},
                              .inputs = {values.layer}});
  return rearranged(map, attention_result(shape(map), heads->count, tokens), given.array.sides);
}

}  // namespace dusknet
