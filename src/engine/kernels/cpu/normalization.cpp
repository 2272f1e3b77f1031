// Batch norm, bias and activation, each in one pass over memory.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/kernels/cpu/normalization.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "engine/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::HWY_NAMESPACE {
namespace {

constexpr int kBlockFloats = 2048;

// Also fetches the same place in the next block. A block is read across its rows, which the processor does not foresee.
HWY_INLINE Vec load_ahead(const float* from) {
  __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(from) + kBlockFloats * sizeof(float)));
  return load(from);
}

int slice_count(Shape shape, const ThreadPool& pool) {
  return static_cast<int>(clamped<size_t>(shape.count() / 8192, 1, size_t{4} * pool.size()));
}

// Calls body(slice, channel, first pixel, end pixel) for one vector of channels over a few pixels that stay in L1, so
// that per-channel values live in registers while memory is still swept in order.
template <class Body>
void for_blocks(Shape shape, ThreadPool& pool, const Body& body) {
  const int slices = slice_count(shape, pool), block = std::max(8, kBlockFloats / shape.c);
  pool.for_each(slices, [&](int slice) {
    const Body local = body;
    const auto bound = [&](int i) { return static_cast<int>(std::int64_t{shape.pixels()} * i / slices); };
    for (int first = bound(slice), end = bound(slice + 1); first < end; first += block) {
      for (int c = 0; c < shape.c; c += kLanes) local(slice, c, first, std::min(first + block, end));
    }
  });
}

// Two sums for each channel. add(channel, first pixel, end pixel, a, b) adds to both, and kernel.put takes the totals.
template <class Kernel, class Add>
void sum_channels(const Kernel& kernel, ThreadPool& pool, const Add& add) {
  const int slices = slice_count(kernel.z, pool);
  const size_t width = round_up(kernel.z.c, kPanel);
  float* partial = scratch(Scratch::partial_sums, 2 * width * slices);
  std::fill_n(partial, 2 * width * slices, 0.0F);
  for_blocks(kernel.z, pool, [=](int slice, int c, int first, int end) {
    Vec a = zero(), b = zero();
    add(c, first, end, a, b);
    float* sums = partial + 2 * width * slice + c;
    store(hn::Add(load(sums), a), sums);
    store(hn::Add(load(sums + width), b), sums + width);
  });
  for (int c = 0; c < kernel.z.c; ++c) {
    double a = 0, b = 0;
    for (int slice = 0; slice < slices; ++slice) {
      a += partial[2 * width * slice + c];
      b += partial[2 * width * slice + width + c];
    }
    kernel.put(c, a, b);
  }
}

}  // namespace

void activate_all(const Activate& kernel, ThreadPool& pool) {
  with_activation(kernel.epilogue.activation, [&](auto activation) {
    for_blocks(kernel.z, pool, [=](int, int c, int first, int end) {
      const View z = kernel.z, y = kernel.y;
      const Affine affine(kernel.epilogue, c);
      for (int p = first; p < end; ++p) store(activation(affine(load_ahead(z.row(p) + c))), y.row(p) + c, z.c - c);
    });
  });
}

void moments(const Moments& kernel, ThreadPool& pool) {
  sum_channels(kernel, pool, [z = kernel.z](int c, int first, int end, Vec& sum, Vec& squares) {
    const Vec origin = load(z.data + c);
    for (int p = first; p < end; ++p) {
      const Vec value = hn::Sub(load_ahead(z.row(p) + c), origin);
      sum = hn::Add(sum, value);
      squares = hn::MulAdd(value, value, squares);
    }
  });
}

void norm_gradient(const NormGradient& kernel, ThreadPool& pool) {
  with_activation(kernel.epilogue.activation, [&](auto activation) {
    sum_channels(kernel, pool, [=](int c, int first, int end, Vec& sum, Vec& centred_sum) {
      const Affine affine(kernel.epilogue, c);
      const Vec mean = load_or(kernel.mean, c, 0);
      for (int p = first; p < end; ++p) {
        const Vec z = load_ahead(kernel.z.row(p) + c),
                  g = hn::Mul(load_ahead(kernel.dy.row(p) + c), activation.derivative(affine(z)));
        if (kernel.finishes) store(hn::Mul(g, affine.scale), kernel.dy.row(p) + c, kernel.z.c - c);
        sum = hn::Add(sum, g);
        centred_sum = hn::MulAdd(g, hn::Sub(z, mean), centred_sum);
      }
    });
  });
}

void activate_backward(const ActivateBackward& kernel, ThreadPool& pool) {
  with_activation(kernel.epilogue.activation, [&](auto activation) {
    for_blocks(kernel.z, pool, [=](int, int c, int first, int end) {
      const View z = kernel.z, dy = kernel.dy;
      const Sink dz = kernel.dz;
      const Affine affine(kernel.epilogue, c);
      const Vec slope = load_or(kernel.slope, c, 0), offset = load_or(kernel.offset, c, 0);
      for (int p = first; p < end; ++p) {
        const Vec value = load_ahead(z.row(p) + c),
                  g = hn::Mul(load_ahead(dy.row(p) + c), activation.derivative(affine(value)));
        const Vec result = hn::MulAdd(g, affine.scale, hn::MulAdd(value, slope, offset));
        store(dz.add ? hn::Add(result, load(dz.row(p) + c)) : result, dz.row(p) + c, z.c - c);
      }
    });
  });
}

}  // namespace dusknet::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet {

HWY_EXPORT(activate_all);
HWY_EXPORT(moments);
HWY_EXPORT(norm_gradient);
HWY_EXPORT(activate_backward);

void run_tuned(const Activate& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(activate_all)(kernel, pool); }
void run_tuned(const Moments& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(moments)(kernel, pool); }
void run_tuned(const NormGradient& kernel, ThreadPool& pool) { HWY_DYNAMIC_DISPATCH(norm_gradient)(kernel, pool); }
void run_tuned(const ActivateBackward& kernel, ThreadPool& pool) {
  HWY_DYNAMIC_DISPATCH(activate_backward)(kernel, pool);
}

}  // namespace dusknet
#endif
