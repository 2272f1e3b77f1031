// Every backward pass against finite differences of its forward pass.

#include <set>

#include "support/rig.h"

namespace dusknet {
namespace {

TEST_CASE("every layer's gradients match finite differences") {
  for (const Case& tested : layer_cases()) check_gradients(tested, portable_backend);
}

TEST_CASE("softmax's gradient is that of its cross-entropy") {
  TestNetwork net({{2, 3, 1, 2}, "[softmax] groups=2"});
  const Targets targets{{0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0}};
  const Values x = net.random_input(), dx = net.learn(x, targets);
  check_gradients(x, dx.data(), [&](const Values& moved) {
    Loss loss;
    net.learn(moved, targets, &loss);
    return loss.total();
  });
}

TEST_CASE("a loss in the middle of a network also passes on the gradient of what follows") {
  for (const char* middle : {"[softmax]", "[cost] type=L1"}) {
    INFO(middle);
    TestNetwork net({{2, 3, 1, 1}, formatted("{} [connected] output=3 activation=linear [cost] type=L1", middle)});
    const Targets targets{{0, 1, 0, 0, 0, 1}};
    const Values x = net.random_input(), dx = net.learn(x, targets);
    check_gradients(x, dx.data(), [&](const Values& moved) {
      Loss loss;
      net.learn(moved, targets, &loss);
      return 2 * loss.total();  // which is the mean of the two
    });
  }
}

TEST_CASE("the cases name every kind of layer") {
  std::set<std::string> kinds{"cost",          "yolo",        "region",
                              "gaussian_yolo", "anchor_free", "outlines"};  // the losses have tests of their own
  for (const Case& tested : layer_cases()) {
    const TestNetwork net(tested, portable_backend, 1);
    for (int i = 0; i <= net.last(); ++i) kinds.insert(net.blueprint.layer(i).kind);
  }
  CHECK(kinds.size() == layer_kinds().size());
}

}  // namespace
}  // namespace dusknet
