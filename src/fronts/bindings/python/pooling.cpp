#include <algorithm>
#include <numeric>

#include "binding.h"

namespace dusknet::python {
namespace {

using Sides = std::vector<int>;
using PerAxis = std::optional<Sides>;
using Winners = nb::ndarray<const std::int32_t, nb::c_contig, nb::device::cpu>;
using Real = std::variant<Result<float>, Result<double>>;

Sides per_axis(const PerAxis& given, const Sides& fallback) {
  if (given && given->size() != fallback.size())
    throw Error(ErrorKind::argument, "every list must have a number for each axis");
  return given.value_or(fallback);
}

void make_pooling(Pooling* self, const Sides& size, const PerAxis& stride, const PerAxis& before, const PerAxis& after,
                  bool ceil_mode, bool count_include_pad) {
  Sides apart = size;
  std::ranges::replace(apart, 0, 1);
  const Sides strides = per_axis(stride, apart), befores = per_axis(before, Sides(size.size())),
              afters = per_axis(after, befores);
  new (self) Pooling{{}, ceil_mode, count_include_pad};
  for (size_t i = 0; i < size.size(); ++i) self->axes.push_back({size[i], strides[i], befores[i], afters[i]});
}

void make_padding(Padding* self, const Sides& before, const PerAxis& after, const std::string& mode, double value) {
  constexpr std::array<std::string_view, 4> kModes{"constant", "replicate", "reflect", "circular"};
  const auto* found = std::ranges::find(kModes, mode);
  if (found == kModes.end()) throw Error(ErrorKind::argument, "mode must be constant, replicate, reflect or circular");
  const Sides afters = per_axis(after, before);
  new (self) Padding{{}, static_cast<PadMode>(found - kModes.begin()), value};
  for (size_t i = 0; i < before.size(); ++i) self->axes.push_back({before[i], afters[i]});
}

size_t count(const Sides& shape) { return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()); }

// Calls fill(the input's values, zeros of `shape`) in the input's own type.
template <class Fill>
Real compute(const AnyArray& input, const Sides& shape, const Fill& fill) {
  const auto in_type = [&]<class T>(T /*zero*/) {
    std::vector<T> output(count(shape));
    without_gil([&] { fill(std::span(static_cast<const T*>(input.data()), input.size()), std::span(output)); });
    return to_numpy(std::move(output), shape);
  };
  if (input.dtype() == nb::dtype<float>()) return in_type(0.0F);
  if (input.dtype() == nb::dtype<double>()) return in_type(0.0);
  throw Error(ErrorKind::argument, "the array must hold float32 or float64");
}

template <class Fill>
Real compute_backward(const AnyArray& dy, const Sides& expected, const Sides& shape, const Fill& fill) {
  if (shape_of(dy) != expected) throw Error(ErrorKind::argument, "dy must have the shape of the forward pass's output");
  return compute(dy, shape, fill);
}

}  // namespace

void bind_pooling(nb::module_& module) {
  nb::class_<Pooling>(module, "Pooling",
                      "A window over an array's last one to three axes. A size of 0 is the whole axis.")
      .def("__init__", make_pooling, "size"_a, nb::kw_only(), "stride"_a = nb::none(), "before"_a = nb::none(),
           "after"_a = nb::none(), "ceil_mode"_a = false, "count_include_pad"_a = false,
           "`stride` defaults to `size`, and the padding `after` to that `before`.");
  nb::class_<Padding>(module, "Padding", "Amounts for an array's last one to three axes. Negative ones crop.")
      .def("__init__", make_padding, "before"_a, "after"_a = nb::none(), nb::kw_only(), "mode"_a = "constant",
           "value"_a = 0.0, "`mode` is constant, replicate, reflect or circular.");

  module.def("pooled_shape", pooled_shape, "shape"_a, "pooling"_a)
      .def("padded_shape", padded_shape, "shape"_a, "padding"_a);
  module.def(
      "max_pool",
      [](const AnyArray& x, const Pooling& pooling) {
        const Sides shape = shape_of(x), pooled = pooled_shape(shape, pooling);
        std::vector<std::int32_t> winners(count(pooled));
        Real y = compute(x, pooled, [&](auto in, auto out) { max_pool(in, shape, pooling, out, winners); });
        return std::pair(std::move(y), to_numpy(std::move(winners), pooled));
      },
      "x"_a, "pooling"_a, "The maxima, and each one's row-major position within its plane.");
  module.def(
      "max_pool_backward",
      [](const AnyArray& dy, const Winners& winners, const Sides& shape, const Pooling& pooling) {
        return compute_backward(dy, pooled_shape(shape, pooling), shape, [&](auto in, auto out) {
          max_pool_backward(in, {winners.data(), winners.size()}, shape, pooling, out);
        });
      },
      "dy"_a, "winners"_a, "shape"_a, "pooling"_a, "Here and in the other backward functions, `shape` is the input's.");
  module.def(
      "average_pool",
      [](const AnyArray& x, const Pooling& pooling) {
        const Sides shape = shape_of(x);
        return compute(x, pooled_shape(shape, pooling),
                       [&](auto in, auto out) { average_pool(in, shape, pooling, out); });
      },
      "x"_a, "pooling"_a);
  module.def(
      "average_pool_backward",
      [](const AnyArray& dy, const Sides& shape, const Pooling& pooling) {
        return compute_backward(dy, pooled_shape(shape, pooling), shape,
                                [&](auto in, auto out) { average_pool_backward(in, shape, pooling, out); });
      },
      "dy"_a, "shape"_a, "pooling"_a);
  module.def(
      "pad",
      [](const AnyArray& x, const Padding& padding) {
        const Sides shape = shape_of(x);
        return compute(x, padded_shape(shape, padding), [&](auto in, auto out) { pad(in, shape, padding, out); });
      },
      "x"_a, "padding"_a);
  module.def(
      "pad_backward",
      [](const AnyArray& dy, const Sides& shape, const Padding& padding) {
        return compute_backward(dy, padded_shape(shape, padding), shape,
                                [&](auto in, auto out) { pad_backward(in, shape, padding, out); });
      },
      "dy"_a, "shape"_a, "padding"_a, "For a single plane, pass that plane's gradient and shape.");
}

}  // namespace dusknet::python
