// Every backward pass against finite differences of its forward pass.

#include <set>

#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("every layer's gradients match finite differences") {
  for (const Case& tested : layer_cases()) check_gradients(tested, portable_backend);
}

TEST_CASE("softmax's gradient is that of its cross-entropy") {
  Rig rig({{2, 3, 1, 2}, "[softmax] groups=2"});
  const Targets targets{{0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0}};
  const Values x = rig.random_input(), dx = rig.learn(x, targets);
  check_gradients(x, dx.data(), [&](const Values& moved) {
    Loss loss;
    rig.learn(moved, targets, &loss);
    return loss.total();
  });
}

TEST_CASE("the cases name every kind of layer") {
  std::set<std::string_view> kinds{"softmax", "cost", "yolo", "region"};  // in losses_test.cpp
  for (const Case& tested : layer_cases()) {
    const Rig rig(tested, portable_backend, 1);
    for (int i = 0; i <= rig.last(); ++i) kinds.insert(rig.blueprint.layer(i).kind);
  }
  CHECK(kinds.size() == layer_kinds().size());
}

}  // namespace
}  // namespace dusknet
