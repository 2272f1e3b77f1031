// Attention over a map's cells. In each head, y = P v, where P = softmax(scale * q k^T) along the keys.
#pragma once

#include <cmath>

#include "engine/core/tensor.h"

namespace dusknet {

// Where each head's queries, keys and values lie among the channels of one tensor.
struct AttentionHeads {
  int count = 1;
  int key_channels = 0, value_channels = 0;  // in one head; a query has as many as a key
  bool interleaved = false;                  // q k v q k v, and not q q k k v v
  float scale = 1;

  DUSK_PORTABLE int query(int head) const {
    return head * (interleaved ? 2 * key_channels + value_channels : key_channels);
  }
  DUSK_PORTABLE int key(int head) const { return query(head) + key_channels * (interleaved ? 1 : count); }
  DUSK_PORTABLE int value(int head) const {
    if (interleaved) return key(head) + key_channels;
    return 2 * count * key_channels + head * value_channels;
  }
  DUSK_PORTABLE int output(int head) const { return head * value_channels; }

  // Of two whole pixels.
  DUSK_PORTABLE float logit(const float* asking, const float* asked, int head) const {
    float sum = 0;
    for (int c = 0; c < key_channels; ++c) sum += asking[query(head) + c] * asked[key(head) + c];
    return scale * sum;
  }
};

// One element is one head of one pixel. P is never stored, so memory grows only as the tokens do.
struct Attend {
  AttentionHeads heads;
  View x, y;
  float* log_sums = nullptr;  // [pixel][head]: the log of each softmax's divisor, which backward needs
  bool may_round = false;     // as a convolution may

  size_t count() const { return static_cast<size_t>(x.pixels()) * heads.count; }
  DUSK_PORTABLE void operator()(size_t i) const {
    const int pixel = static_cast<int>(i / heads.count), head = static_cast<int>(i % heads.count);
    const int tokens = x.h * x.w, first = pixel / tokens * tokens;
    float* output = y.row(pixel) + heads.output(head);
    float largest = -INFINITY, sum = 0;
    for (int other = first; other < first + tokens; ++other)
      largest = greater(largest, heads.logit(x.row(pixel), x.row(other), head));
    for (int c = 0; c < heads.value_channels; ++c) output[c] = 0;
    for (int other = first; other < first + tokens; ++other) {
      const float odds = std::exp(heads.logit(x.row(pixel), x.row(other), head) - largest);
      sum += odds;
      for (int c = 0; c < heads.value_channels; ++c) output[c] += odds * x.row(other)[heads.value(head) + c];
    }
    for (int c = 0; c < heads.value_channels; ++c) output[c] /= sum;
    if (log_sums != nullptr) log_sums[i] = largest + std::log(sum);
  }
};

// Adds to dx. The gradient of q_i . k_j is  G_ij = scale P_ij dy_i . (v_j - y_i),  and so
//   dq = G k       dk = G^T q       dv = P^T dy
// One element is one head of one pixel, both as the one that asks and as the one that is asked.
struct AttendBackward {
  Attend forward;
  View dy, dx;

  size_t count() const { return forward.count(); }
  DUSK_PORTABLE void operator()(size_t i) const {
    const AttentionHeads& heads = forward.heads;
    const View& x = forward.x;
    const int pixel = static_cast<int>(i / heads.count), head = static_cast<int>(i % heads.count);
    const int tokens = x.h * x.w, first = pixel / tokens * tokens, q = heads.query(head), k = heads.key(head);
    for (int other = first; other < first + tokens; ++other) {
      const float as_query = share(pixel, other, head) * slope(pixel, other, head);
      const float given = share(other, pixel, head), as_key = given * slope(other, pixel, head);
      for (int c = 0; c < heads.key_channels; ++c) {
        dx.row(pixel)[q + c] += as_query * x.row(other)[k + c];
        dx.row(pixel)[k + c] += as_key * x.row(other)[q + c];
      }
      for (int c = 0; c < heads.value_channels; ++c)
        dx.row(pixel)[heads.value(head) + c] += given * dy.row(other)[heads.output(head) + c];
    }
  }

  // P_ij
  DUSK_PORTABLE float share(int asking, int asked, int head) const {
    const float logit = forward.heads.logit(forward.x.row(asking), forward.x.row(asked), head);
    return std::exp(logit - forward.log_sums[asking * forward.heads.count + head]);
  }

  // G_ij / P_ij
  DUSK_PORTABLE float slope(int asking, int asked, int head) const {
    const AttentionHeads& heads = forward.heads;
    const float* value = forward.x.row(asked) + heads.value(head);
    float sum = 0;
    for (int c = 0, at = heads.output(head); c < heads.value_channels; ++c, ++at)
      sum += dy.row(asking)[at] * (value[c] - forward.y.row(asking)[at]);
    return heads.scale * sum;
  }
};

}  // namespace dusknet
