// Attention as 1x1 convolutions, whose filters are one head's keys or values. A task takes a few queries at a time, so
// that their rows of P stay in L2 between the two products.
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "engine/kernels/cpu/convolution-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

constexpr int kQueries = 48;

// Some of a picture's tokens, as a tensor of one row.
View tokens_of(const View& view, int n, int first, int count) {
  return {{.n = 1, .c = view.c, .h = 1, .w = count}, view.row(n, 0, 0) + first * view.stride, view.stride};
}

// A head's keys or values, as a bank of filters in one of two ways.
class Bank {
 public:
  enum class Filters { are_tokens, are_channels };

  static size_t floats(int tokens, int channels) {
    return size_t{2} * round_up(tokens + 2, kPanel) * round_up(channels + 2, kPanel);
  }

  // `memory` has room for floats(), and moves past them.
  Bank(const View& tokens, Filters filters, bool may_round, float*& memory, ThreadPool& pool)
      : weights_(memory), pool_(pool) {
    const bool by_token = filters == Filters::are_tokens;
    const FilterShape shape{.count = by_token ? tokens.w : tokens.c, .channels = by_token ? tokens.c : tokens.w};
    geometry_.filters = shape;
    memory += floats(tokens.w, tokens.c);
    for (int filter = 0; filter < round_up(shape.count, kPanel); filter += kLanes) {
      float* to = weights_ + filter / kPanel * shape.panel_size() + filter % kPanel;
      if (by_token) {
        pack_tokens(tokens, filter, to);
      } else {
        for (int token = 0; token < tokens.w; ++token, to += kPanel)
          store(filter < tokens.c ? first_lanes(load(tokens.row(token) + filter), tokens.c - filter) : zero(), to);
      }
    }
    if constexpr (kHasInt16) {
      if (!may_round || !repays_rounding(shape, tokens.w)) return;
      words_ = weights_ + floats(tokens.w, tokens.c) / 2;
      round_filters(PackInt16{.layout = {.shape = shape}, .weights = weights_, .words = words_}, pool);
    }
  }

  // y = x * filters + plus
  void multiply(const View& x, const View& y, const View& plus = {}) const {
    const Convolve product{
        .geometry = geometry_, .weights = words_ != nullptr ? words_ : weights_, .x = x, .y = y, .residual = plus};
    if constexpr (kHasInt16) {
      if (words_ != nullptr)
        return direct(ConvolveInt16{.convolve = product, .layout = {.shape = geometry_.filters}}, pool_);
    }
    direct(product, pool_);
  }

 private:
  // A vector of tokens from `first` on.
  static void pack_tokens(const View& tokens, int first, float* to) {
    for (int c = 0; c < tokens.c; c += kLanes) {
      Vec square[kLanes];
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) square[i] =
          first + i < tokens.w ? load(tokens.row(first + i) + c) : zero();
      transpose_square(square);
      DUSK_UNROLL for (int i = 0; i < kLanes; ++i) {
        if (c + i < tokens.c) store(square[i], to + ptrdiff_t{c + i} * kPanel);
      }
    }
  }

  ConvolutionGeometry geometry_;
  float *weights_, *words_ = nullptr;
  ThreadPool& pool_;
};

struct Odds {
  float sum, largest_logit;
};

// A row of q . k becomes e^(logit - the largest). It has room up to a whole vector.
Odds exponentiate(float* row, int tokens, float scale) {
  constexpr float kLog2e = 1.44269504F, kLeastPower = -100;  // below which products would be denormal, and slow
  Vec largest = splat(row[0]);
  std::fill(row + tokens, row + round_up(tokens, kLanes), row[0]);
  for (int i = 0; i < tokens; i += kLanes) largest = hn::Max(largest, load(row + i));
  largest = hn::MaxOfLanes(Floats(), largest);
  const Vec factor = splat(scale * kLog2e), least = splat(kLeastPower);
  const float sum = sum_of(tokens, [&](int i) {
    const Vec power = hn::Mul(hn::Sub(load(row + i), largest), factor);
    const Vec odds = power_of_two(hn::IfThenElse(hn::Lt(power, least), least, power));
    store(odds, row + i);
    return odds;
  });
  return {.sum = sum, .largest_logit = scale * hn::GetLane(largest)};
}

void scale_row(float* row, int length, float factor) {
  for (int i = 0; i < length; i += kLanes) store(hn::Mul(load(row + i), splat(factor)), row + i, length - i);
}

// Room for that many banks, and for as many blocks of P.
float* working_memory(const Attend& kernel, int banks) {
  const int tokens = kernel.x.h * kernel.x.w, widest = std::max(kernel.heads.key_channels, kernel.heads.value_channels);
  return scratch(Scratch::attention, banks * (Bank::floats(tokens, widest) + size_t{kQueries} * (tokens + 2 * kPanel)));
}

// Its rows are an odd number of cache lines apart, which spreads them over the cache's sets.
View take_block(int tokens, float*& memory) {
  const View block{
      {.n = 1, .c = tokens, .h = 1, .w = kQueries}, memory, (divide_up<size_t>(tokens, kPanel) | 1) * kPanel};
  memory += block.stride * kQueries;
  return block;
}

}  // namespace

void attend(const Attend& kernel, ThreadPool& pool) {
  const AttentionHeads& heads = kernel.heads;
  const int tokens = kernel.x.h * kernel.x.w, all = kernel.x.n * heads.count, blocks = divide_up(tokens, kQueries);
  // Threads share a head only if they must, since each packs it for itself.
  const int parts = std::min(blocks, pool.available() / std::gcd(all, pool.available()));
  pool.for_each(all * parts, [&](int task) {
    const int n = task / parts / heads.count, head = task / parts % heads.count, part = task % parts;
    const View x = tokens_of(kernel.x, n, 0, tokens);
    float* memory = working_memory(kernel, 2);
    View odds = take_block(tokens, memory);
    const Bank keys(x.channels(heads.key(head), heads.key_channels), Bank::Filters::are_tokens, kernel.may_round,
                    memory, pool);
    const Bank values(x.channels(heads.value(head), heads.value_channels), Bank::Filters::are_channels,
                      kernel.may_round, memory, pool);
    for (int block = cut(blocks, part, parts); block < cut(blocks, part + 1, parts); ++block) {
      const int first = block * kQueries;
      odds.w = std::min(kQueries, tokens - first);
      keys.multiply(tokens_of(x, 0, first, odds.w).channels(heads.query(head), heads.key_channels), odds);
      Odds rows[kQueries];
      for (int i = 0; i < odds.w; ++i) rows[i] = exponentiate(odds.row(i), tokens, heads.scale);
      const View y = tokens_of(kernel.y, n, first, odds.w).channels(heads.output(head), heads.value_channels);
      values.multiply(odds, y);
      for (int i = 0; i < odds.w; ++i) {
        scale_row(y.row(i), y.c, 1 / rows[i].sum);
        if (kernel.log_sums != nullptr)
          kernel.log_sums[(n * tokens + first + i) * heads.count + head] =
              rows[i].largest_logit + std::log(rows[i].sum);
      }
    }
  });
}

// dk and dv are the filter gradients of the products q k^T and dy v^T, given G and P as those products' gradients.
void attend_backward(const AttendBackward& kernel, ThreadPool& pool) {
  const Attend& forward = kernel.forward;
  const AttentionHeads& heads = forward.heads;
  const int tokens = forward.x.h * forward.x.w;
  pool.for_each(forward.x.n * heads.count, [&](int task) {
    const int n = task / heads.count, head = task % heads.count;
    const View x = tokens_of(forward.x, n, 0, tokens), dx = tokens_of(kernel.dx, n, 0, tokens);
    const View k = x.channels(heads.key(head), heads.key_channels);
    float* memory = working_memory(forward, 4);
    View p = take_block(tokens, memory), g = take_block(tokens, memory);
    const Bank keys(k, Bank::Filters::are_tokens, false, memory, pool),
        key_channels(k, Bank::Filters::are_channels, false, memory, pool),
        values(x.channels(heads.value(head), heads.value_channels), Bank::Filters::are_tokens, false, memory, pool);
    const FilterShape of_keys{.count = tokens, .channels = heads.key_channels},
        of_values{.count = tokens, .channels = heads.value_channels};
    float *dk = memory, *dv = dk + of_keys.stored();
    std::fill(dk, dv + of_values.stored(), 0.0F);
    for (int first = 0; first < tokens; first += kQueries) {
      p.w = g.w = std::min(kQueries, tokens - first);
      const auto block_of = [&](const View& whole, int channel, int channels) {
        return tokens_of(whole, n, first, p.w).channels(channel, channels);
      };
      const View q = block_of(forward.x, heads.query(head), heads.key_channels),
                 dq = block_of(kernel.dx, heads.query(head), heads.key_channels),
                 dy = block_of(kernel.dy, heads.output(head), heads.value_channels);
      keys.multiply(q, p);
      values.multiply(dy, g);
      for (int row = 0; row < p.w; ++row) {
        float *shares = p.row(row), *slopes = g.row(row);
        scale_row(shares, tokens, 1 / exponentiate(shares, tokens, heads.scale).sum);
        const Vec mean = splat(sum_of(tokens, [&](int i) { return hn::Mul(load(shares + i), load(slopes + i)); }));
        for (int i = 0; i < tokens; i += kLanes)
          store(hn::Mul(hn::Mul(load(shares + i), splat(heads.scale)), hn::Sub(load(slopes + i), mean)), slopes + i);
      }
      key_channels.multiply(g, dq, dq);
      direct(FilterGradient{.geometry = {.filters = of_keys}, .x = q, .dy = g, .d_weights = dk}, pool);
      direct(FilterGradient{.geometry = {.filters = of_values}, .x = dy, .dy = p, .d_weights = dv}, pool);
    }
    for (int token = 0; token < tokens; ++token) {
      for (int c = 0; c < heads.key_channels; ++c) dx.row(token)[heads.key(head) + c] += dk[of_keys.index(token, 0, c)];
      for (int c = 0; c < heads.value_channels; ++c)
        dx.row(token)[heads.value(head) + c] += dv[of_values.index(token, 0, c)];
    }
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(attend);
HWY_EXPORT(attend_backward);

void run_tuned(const Attend& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(attend)(kernel, pool); }
void run_tuned(const AttendBackward& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(attend_backward)(kernel, pool); }

}  // namespace dusknet
#endif
