// Each system's conventions through cfg keys, and the faults that those systems have had.

#include "support/rig.h"

namespace dusknet {
namespace {

// Both backends must give `y` and, under a gradient of ones, `dx`.
void check(Shape shape, const std::string& layer, const Values& x, const Values& y, const Values& dx = {}) {
  INFO(layer);
  for (const MakeBackend backend : {portable_backend, cpu_backend}) {
    TestNetwork net({shape, layer}, backend);
    CHECK(difference_with_nans(net.predict(x), y) < 1e-6);
    const Results results = net.train(x, Values(net.predict(x).size(), 1));
    CHECK(difference_with_nans(results.y, y) < 1e-6);
    if (!dx.empty()) CHECK(difference(results.dx, dx) < 1e-6);
  }
}

void check_row(const std::string& layer, const Values& x, const Values& y, const Values& dx = {}) {
  check({1, 1, 1, static_cast<int>(x.size())}, layer + " size_y=1", x, y, dx);
}

TEST_CASE("length and start: floor, ceil and Darknet's default") {
  check_row("[maxpool] size=3 stride=2 padding=0", {1, 2, 3, 4, 5, 6}, {3, 5});
  check_row("[maxpool] size=3 stride=2 padding=0 ceil_mode=1", {1, 2, 3, 4, 5, 6}, {3, 5, 6});
  check_row("[maxpool] size=3 stride=2 pad_right=1", {1, 2, 3, 4, 5, 6}, {3, 5, 6});  // BlackCat
  check_row("[maxpool] size=3 stride=2", {1, 2, 3, 4, 5, 6}, {2, 4, 6});
  check_row("[maxpool] size=2 stride=2 padding=0", {1, 2, 3, 4, 5}, {2, 4});
  check_row("[maxpool] size=2 stride=2 padding=0 ceil_mode=1", {1, 2, 3, 4, 5}, {2, 4, 5});
  check_row("[maxpool] size=2 stride=2", {1, 2, 3, 4, 5}, {2, 4, 5});
  check_row("[maxpool] size=1 stride=2 ceil_mode=1", {1, 2, 3, 4}, {1, 3});
  check_row("[maxpool] size=1 stride=2 pad_right=-1", {1, 2, 3, 4, 5}, {1, 3});
}

TEST_CASE("padding never wins a maximum, unless a [padding] layer makes it real") {
  check_row("[maxpool] size=3 stride=2 pad_left=1 pad_right=1", {-3, -1, -2, -4}, {-1, -1}, {0, 2, 0, 0});
  check_row("[padding] pad_left=1 pad_right=1 [maxpool] size=3 stride=2 padding=0", {-3, -1, -2, -4}, {0, -1},
            {0, 1, 0, 0});
}

TEST_CASE("an average divides by real cells, or by padded ones too but never by the overhang") {
  const std::string pool = "[local_avgpool] size=3 stride=2 pad_left=1 pad_right=1";
  const Values x{3, 6, 9, 12};
  check_row(pool, x, {4.5F, 9}, {1.0F / 2, 5.0F / 6, 1.0F / 3, 1.0F / 3});
  check_row(pool + " count_include_pad=1", x, {3, 9}, {1.0F / 3, 2.0F / 3, 1.0F / 3, 1.0F / 3});
  check_row(pool + " ceil_mode=1", x, {4.5F, 9, 12});
  check_row(pool + " ceil_mode=1 count_include_pad=1", x, {3, 9, 6});
}

TEST_CASE("the first maximum wins, NaN propagates, and the winner is always a real cell") {
  const std::string pool = "[maxpool] size=3 padding=0";
  check_row(pool, {5, 5, 2}, {5}, {1, 0, 0});
  check_row(pool, {NAN, 1, 2}, {NAN}, {1, 0, 0});
  check_row(pool, {1, NAN, 2}, {NAN}, {0, 1, 0});
  check_row(pool, {NAN, NAN, NAN}, {NAN}, {0, 0, 1});
  check_row(pool, {-INFINITY, -INFINITY, -INFINITY}, {-INFINITY}, {1, 0, 0});
  check_row("[local_avgpool] size=3 padding=0", {1, NAN, 2}, {NAN});
  check({1, 1, 2, 2}, "[maxpool] size=2 stride=2", {0, 7, 7, 0}, {7}, {0, 1, 0, 0});
}

TEST_CASE("overlapping windows and branches add their gradients") {
  check_row("[maxpool] size=2 padding=0", {1, 9, 2}, {9, 9}, {0, 2, 0});
  check({1, 1, 1, 2}, "[empty] [maxpool] size=2 [shortcut] from=0", {1, 2}, {3, 4}, {1, 3});
}

TEST_CASE("faults of other systems are absent") {
  // Darknet's forks: a backward divisor of size squared, and a border tested for one lane in eight.
  check({1, 1, 2, 2}, "[local_avgpool] size=3", {1, 2, 3, 6}, {3, 3, 3, 3}, {1, 1, 1, 1});
  check_row("[maxpool] size=3", {9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}, {9, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  // BlackCat: a maximum that starts at 0, and rows taken for columns.
  check({1, 2, 1, 2}, "[maxpool] size=2 stride=2", {-3, -1, -2, -5}, {-1, -2}, {0, 1, 1, 0});
  check({1, 1, 2, 4}, "[maxpool] size=2 stride=2", {1, 2, 3, 4, 5, 6, 7, 8}, {6, 8});
  // ETL: a stale gradient in the leftover cell, a literal step of 2, and columns that start at the rows' padding.
  check_row("[local_avgpool] size=2 stride=2 padding=0", {1, 2, 3, 4, 5}, {1.5F, 3.5F}, {0.5F, 0.5F, 0.5F, 0.5F, 0});
  Values ramp(36);
  for (size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<float>(i);
  check({1, 1, 6, 6}, "[maxpool] size=3 stride=3 padding=0", ramp, {14, 17, 32, 35});
  check({1, 1, 2, 3}, "[maxpool] size=2 pad_top=1", {1, 2, 3, 4, 5, 6}, {2, 3, 5, 6});
}

TEST_CASE("a first layer that pools needs no input gradient") {
  TestNetwork net({{1, 1, 2, 2}, "[maxpool] size=2 stride=2 [connected] output=1 activation=linear [cost]"});
  Runner network(net.parameters, {.training = true});
  network.resize(net.input);
  network.set_input(Values{1, 4, 2, 3});
  network.forward();
  network.set_targets({{0}});
  network.backward();
  const auto gradient = [&](int i) { return net.parameters.get(net.parameters.tensors()[i], network.gradients())[0]; };
  CHECK(gradient(0) != 0);
  CHECK(gradient(1) == doctest::Approx(4 * gradient(0)));
}

TEST_CASE("each padding mode, and its gradient") {
  const auto check_mode = [](const char* mode, const Values& y, const Values& dx) {
    const Results results = TestNetwork({{1, 1, 1, 3}, formatted("[padding] pad_left=2 pad_right=1 mode={}", mode)})
                                .train({1, 2, 3}, {1, 2, 3, 4, 5, 6});
    CHECK(results.y == y);
    CHECK(results.dx == dx);
  };
  check_mode("constant", {0, 0, 1, 2, 3, 0}, {3, 4, 5});
  check_mode("replicate", {1, 1, 1, 2, 3, 3}, {6, 4, 11});
  check_mode("reflect", {3, 2, 1, 2, 3, 2}, {3, 12, 6});
  check_mode("circular", {2, 3, 1, 2, 3, 1}, {9, 5, 7});
}

TEST_CASE("pooling across channels, and along one whole axis after a resize") {
  check({1, 4, 1, 2}, "[maxpool] size=2 stride=2 size_c=2", {1, 2, 8, 3, -4, -5, -1, -7}, {8, -1},
        {0, 0, 1, 0, 0, 0, 1, 0});
  TestNetwork net({{1, 1, 1, 2}, "[local_avgpool] size_x=0 size_y=1"});
  CHECK(net.predict({1, 3}) == Values{2});
  net.input = {1, 1, 2, 4};
  CHECK(net.predict({1, 2, 3, 6, 0, 0, 0, 4}) == Values{3, 1});
}

TEST_CASE("impossible geometry is refused") {
  CHECK_FAILS(TestNetwork({{1, 1, 4, 4}, "[maxpool] size=2 pad_left=2"}), "leaves a window of 2 empty");
  CHECK_FAILS(TestNetwork({{1, 1, 4, 4}, "[local_avgpool] size=2 pad_bottom=3"}), "along the height");
  CHECK_FAILS(TestNetwork({{1, 1, 4, 4}, "[maxpool] size=5 padding=0"}), "does not fit");
  CHECK_FAILS(TestNetwork({{1, 1, 4, 4}, "[padding] padding=4 mode=reflect"}), "the most is 3");
  CHECK_FAILS(TestNetwork({{1, 1, 4, 4}, "[padding] padding=5 mode=circular"}), "the most is 4");
}

}  // namespace
}  // namespace dusknet
