#include "tools/onnx/arrangement.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/core/error.h"

namespace dusknet {
namespace {

void require_nest(bool holds) {
  if (!holds) fail(ErrorKind::weights, {}, "moves a map's values in a way that no layer does");
}

Arrangement::Runs joined_runs(const std::vector<Arrangement::Runs>& axes) {
  Arrangement::Runs runs;
  for (const Arrangement::Runs& axis : axes) runs.insert(runs.end(), axis.begin(), axis.end());
  return runs;
}

}  // namespace

Arrangement::Arrangement(const Runs& runs, std::int64_t first) : first_(first) {
  for (const Run& run : runs) {
    if (run.length == 1) continue;
    if (!runs_.empty() && runs_.back().step == run.length * run.step) {
      runs_.back() = {.length = runs_.back().length * run.length, .step = run.step};
    } else {
      runs_.push_back(run);
    }
  }
}

Arrangement Arrangement::channels_first(Shape layer) {
  return {Runs{{.length = static_cast<std::int64_t>(layer.count()), .step = 1}}};
}

Arrangement Arrangement::channels_last(Shape layer) {
  const std::int64_t cells = std::int64_t{layer.h} * layer.w;
  return {Runs{{.length = layer.n, .step = layer.per_sample()},
               {.length = cells, .step = 1},
               {.length = layer.c, .step = cells}}};
}

std::vector<Arrangement::Runs> Arrangement::by_axis(const Integers& sides) const {
  std::vector<Runs> axes;
  Runs left(runs_.rbegin(), runs_.rend());
  for (std::int64_t side : sides) {
    axes.emplace_back();
    while (side > 1) {
      require_nest(!left.empty() && (side % left.back().length == 0 || left.back().length % side == 0));
      Run& run = left.back();
      const std::int64_t taken = std::min(side, run.length);
      run.length /= taken;
      side /= taken;
      axes.back().push_back({.length = taken, .step = run.length * run.step});
      if (run.length == 1) left.pop_back();
    }
  }
  return axes;
}

Arrangement Arrangement::transposed(const Integers& sides, const Integers& order) const {
  Integers all(sides.size());
  std::iota(all.begin(), all.end(), 0);
  require_nest(std::ranges::is_permutation(order, all));
  const std::vector<Runs> axes = by_axis(sides);
  std::vector<Runs> moved;
  for (const std::int64_t axis : order) moved.push_back(axes[axis]);
  return {joined_runs(moved), first_};
}

Arrangement Arrangement::sliced(const Integers& sides, size_t axis, SliceRange range) const {
  require_nest(range.count > 0 && range.first >= 0 && range.step > 0 &&
               range.first + (range.count - 1) * range.step < sides[axis]);
  if (range.count == sides[axis]) return *this;
  std::vector<Runs> axes = by_axis(sides);
  require_nest(axes[axis].size() == 1);
  const std::int64_t step = axes[axis][0].step;
  axes[axis] = {{.length = range.count, .step = step * range.step}};
  return {joined_runs(axes), first_ + range.first * step};
}

bool Arrangement::has_channels_along(size_t axis, const Integers& sides, Shape layer) const {
  const Runs channels{{.length = layer.c, .step = std::int64_t{layer.h} * layer.w}};
  return OnnxArray::count(sides) == layer.count() && Arrangement(by_axis(sides)[axis]) == Arrangement(channels);
}

std::vector<std::int64_t> Arrangement::channels(const Integers& sides, Shape layer) const {
  const std::int64_t cells = std::int64_t{layer.h} * layer.w;
  require_nest(sides.size() == 4 && sides == Integers{layer.n, sides[1], layer.h, layer.w} && first_ % cells == 0);
  const std::vector<Runs> axes = by_axis(sides);
  require_nest(Arrangement(joined_runs({axes[0], axes[2], axes[3]})) ==
               Arrangement(Runs{{.length = layer.n, .step = layer.per_sample()}, {.length = cells, .step = 1}}));
  std::vector<std::int64_t> found{first_ / cells};
  for (const Run& run : axes[1]) {
    for (const std::int64_t outer : std::exchange(found, {})) {
      for (std::int64_t i = 0; i < run.length; ++i) found.push_back(outer + i * run.step / cells);
    }
  }
  return found;
}

}  // namespace dusknet
