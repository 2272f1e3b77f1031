// A plan is made in four steps: find the layers that run, group them into operations, let tensors be views of others,
// and give the rest their offsets. Two tensors may overlap only if no time has both alive.

#include "engine/network/plan.h"

#include <algorithm>
#include <limits>

#include "engine/network/arena.h"
#include "engine/network/fusion.h"

namespace dusknet {
namespace {

// Indexed by layer number, from kNetworkInput.
template <class T>
class PerTensor {
 public:
  PerTensor(int layers, T value) : values_(layers + 1, {value}) {}
  T& operator[](int layer) { return values_[layer + 1].value; }

 private:
  struct Item {
    T value;
  };
  std::vector<Item> values_;
};

// A tensor that is some channels of another's memory.
struct Home {
  int layer, first_channel;
};

// Time runs forward through the layers and then back: layer i is at i and at 2 * count - i.
class Planner {
 public:
  Planner(const Blueprint& blueprint, Shape input, const PlanRequest& request)
      : blueprint_(blueprint),
        request_(request),
        count_(blueprint.size()),
        first_training_(request.training ? blueprint.first_unfrozen() : count_),
        infos_(blueprint.infer_shapes(input, first_training_)),
        readers_(count_, 0),
        stored_(count_, false),
        hosts_(count_, std::nullopt) {
    plan_.layers.resize(count_);
    plan_.tensors.push_back({input});
    for (const LayerInfo& info : infos_) plan_.tensors.push_back({info.output});
  }

  Plan make(FusionTarget target) {
    choose_backward();
    for (int i = blueprint_.first_unfrozen(); i < count_ && request_.batch_statistics; ++i)
      plan_.layers[i].training = infos_[i].weights.normalized;
    choose_forward();
    choose_operations(target);
    share_memory();
    place_tensors();
    return std::move(plan_);
  }

 private:
  const std::vector<int>& inputs(int layer) const { return blueprint_.layer(layer).inputs; }
  bool is_given(int layer) const { return std::ranges::count(request_.given, layer) > 0; }
  int backward_time(int layer) const { return 2 * count_ - layer; }

  std::vector<int> kept() const {
    std::vector<int> layers = request_.outputs;
    for (int i = kNetworkInput; i < count_ && request_.keep_all; ++i) layers.push_back(i);
    return layers;
  }

  // Backward runs on the paths from a loss to a parameter, and nowhere else. A tensor `wants` a gradient if one would
  // lead on to a parameter, and `receives` one once a later layer has written it, after which others must add.
  void choose_backward() {
    PerTensor<bool> wants(count_, false), receives(count_, false);
    wants[kNetworkInput] = request_.input_gradient;
    for (int i = first_training_; i < count_; ++i) {
      const Layer& layer = blueprint_.layer(i);
      const bool leads_on = std::ranges::any_of(inputs(i), [&](int source) { return wants[source]; });
      wants[i] = layer.stop_backward != 1 && !layer.only_forward &&
                 (leads_on || infos_[i].weights.kind != WeightShape::Kind::none);
      plan_.layers[i].training = true;
    }
    for (const int output : request_.outputs) receives[output] = request_.training;
    for (int i = count_ - 1; i >= 0; --i) {
      PlannedLayer& layer = plan_.layers[i];
      layer.backward = wants[i] && (receives[i] || blueprint_.layer(i).is_loss);
      for (const int source : inputs(i)) {
        using enum PlannedLayer::Flow;
        layer.flows.push_back(!layer.backward || !wants[source] ? none : receives[source] ? adds : overwrites);
        if (layer.flows.back() != none) receives[source] = true;
      }
    }
  }

  // A head's loss reads its input, so a head computes its output only when someone asks for it.
  void choose_forward() {
    for (const int layer : kept()) readers_[layer] += 2;  // twice, so that nothing is fused into it
    for (int i = count_ - 1; i >= 0; --i) {
      const bool backward = plan_.layers[i].backward;
      stored_[i] = readers_[i] > 0 || (backward && !std::holds_alternative<Head>(blueprint_.layer(i).options()));
      if (is_given(i)) continue;
      for (const int source : inputs(i)) readers_[source] += stored_[i] || backward ? 1 : 0;
    }
  }

  void choose_operations(FusionTarget target) {
    FusionContext context{blueprint_, plan_.tensor(kNetworkInput).shape, target, infos_, std::vector<bool>(count_)};
    for (int i = 0; i + 1 < count_; ++i) {
      context.only_feeds_next[i] =
          readers_[i] == 1 && stored_[i + 1] && inputs(i + 1)[0] == i && !plan_.layers[i + 1].training;
    }
    for (int i = 0; i < count_; ++i) {
      if (!stored_[i] || is_given(i) || infos_[i].role == Role::slices) continue;
      plan_.operations.push_back(plan_.layers[i].training ? std::make_unique<Operation>(blueprint_.layer(i), i)
                                                          : fuse(context, i));
      for (; i < plan_.operations.back()->last; ++i) stored_[i] = false;
    }
  }

  Home home(int layer) {
    Home found{layer, 0};
    while (const std::optional<Home> host = hosts_[found.layer])
      found = {host->layer, found.first_channel + host->first_channel};
    return found;
  }

  // A slice is a view of its input. A concatenation's inputs are written straight into it, unless they already are
  // part of something wider. Either way, `hosts_` stays a forest whose roots own the memory.
  void share_memory() {
    for (int i = 0; i < count_; ++i) {
      if (!stored_[i] || is_given(i)) continue;
      if (infos_[i].role == Role::slices) hosts_[i] = Home{inputs(i)[0], infos_[i].first_channel};
      if (infos_[i].role != Role::concatenates) continue;
      int first = 0;
      for (const int source : inputs(i)) {
        const int root = home(source).layer, channels = plan_.tensor(source).shape.c;
        if (root != kNetworkInput && !is_given(root) && plan_.tensor(root).shape.c == channels)
          hosts_[root] = Home{i, first};
        first += channels;
      }
    }
  }

  // A value lives from its operation to its last reader, which in training is a backward step. A gradient lives from
  // its first writer to its own layer's backward step.
  void place_tensors() {
    PerTensor<Lifetime> values(count_, {}), gradients(count_, {});
    std::vector<Lifetime> saved(count_);
    const int end = backward_time(kNetworkInput);
    const auto use = [&](PerTensor<Lifetime>& lives, int layer, int time) {
      lives[layer].use(plan_.tensor(layer).shape.count(), time);
    };
    use(values, kNetworkInput, -1);
    for (const int layer : request_.given) use(values, layer, -1);
    for (const int time : {count_, end}) {
      if (request_.input_gradient) use(gradients, kNetworkInput, time);
    }
    for (const int layer : kept()) use(values, home(layer).layer, end);
    for (const int output : request_.outputs) {
      if (request_.training) use(gradients, output, count_);
    }
    for (const auto& operation : plan_.operations) {
      const int time = operation->first;
      use(values, home(operation->last).layer, time);
      for (const int source : operation->inputs) use(values, home(source).layer, time);
      if (infos_[time].saved > 0) saved[time].use(infos_[time].saved, time);
    }
    for (int i = count_ - 1; i >= 0; --i) {
      if (plan_.layers[i].backward) {
        if (stored_[i]) use(values, home(i).layer, backward_time(i));
        for (const int source : inputs(i)) use(values, home(source).layer, backward_time(i));
        if (infos_[i].saved > 0) saved[i].use(infos_[i].saved, backward_time(i));
      }
      if (gradients[i].floats > 0) use(gradients, i, backward_time(i));
      for (size_t j = 0; j < inputs(i).size(); ++j) {
        if (plan_.layers[i].flows[j] != PlannedLayer::Flow::none) use(gradients, inputs(i)[j], backward_time(i));
      }
    }

    std::vector<Lifetime*> all;
    for (int i = kNetworkInput; i < count_; ++i) all.insert(all.end(), {&values[i], &gradients[i]});
    for (Lifetime& life : saved) all.push_back(&life);
    plan_.floats = pack(all);

    for (int i = kNetworkInput; i < count_; ++i) {
      PlannedTensor& tensor = plan_.tensor(i);
      const auto [root, first_channel] = home(i);
      if (values[root].floats > 0)
        tensor.values = {values[root].offset + first_channel, static_cast<size_t>(plan_.tensor(root).shape.c)};
      if (gradients[i].floats > 0) tensor.gradient = {gradients[i].offset, static_cast<size_t>(tensor.shape.c)};
      if (i == kNetworkInput) continue;
      if (saved[i].floats > 0) plan_.layers[i].saved = saved[i].offset;
    }
  }

  const Blueprint& blueprint_;
  const PlanRequest& request_;
  int count_, first_training_;
  std::vector<LayerInfo> infos_;
  PerTensor<int> readers_;
  PerTensor<bool> stored_;  // whether forward leaves a layer's output in memory
  PerTensor<std::optional<Home>> hosts_;
  Plan plan_;
};

}  // namespace

Plan make_plan(const Blueprint& blueprint, Shape input, const PlanRequest& request, FusionTarget target) {
  for (const int output : request.outputs) {
    if (output < kNetworkInput || output >= blueprint.size()) {
      fail(ErrorKind::argument, {blueprint.file()}, "there is no layer {}; they are numbered 0 to {}", output,
           blueprint.size() - 1);
    }
  }
  return Planner(blueprint, input, request).make(target);
}

}  // namespace dusknet
