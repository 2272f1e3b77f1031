// Max pooling's winners and gradients on a small array, and then one network run at several sizes.

#include <dusknet/dusknet.h>

#include <iomanip>
#include <iostream>

namespace {

template <class T>
void show(const char* title, const std::vector<T>& values, int width) {
  std::cout << title << '\n';
  for (size_t i = 0; i < values.size(); ++i)
    std::cout << std::setw(7) << std::setprecision(3) << values[i] << ((i + 1) % width == 0 ? "\n" : "");
}

void pool_an_array() {
  const std::vector<int> shape{3, 4};
  const std::vector<float> x{1, 9, 2, -3, 4, 9, 0, -1, 7, 5, -2, -6};
  const dusknet::Pooling pooling{.axes = {{.size = 2}, {.size = 2}}};
  const std::vector<int> pooled = dusknet::pooled_shape(shape, pooling);

  std::vector<float> y(static_cast<size_t>(pooled[0]) * pooled[1]), dx(x.size());
  std::vector<std::int32_t> winners(y.size());
  dusknet::max_pool(x, shape, pooling, y, winners);
  dusknet::max_pool_backward(std::vector<float>(y.size(), 1), winners, shape, pooling, dx);

  show("input", x, shape[1]);
  show("maxima of 2x2 windows, stride 1", y, pooled[1]);
  show("their positions; of two equal values the first wins", winners, pooled[1]);
  show("the input's gradient, when each maximum has a gradient of 1", dx, shape[1]);
}

void resize_a_network() {
  const char* cfg =
      "[net]\nwidth=4\nheight=4\nchannels=1\n[padding]\npadding=1\nmode=reflect\n[maxpool]\nsize=2\nstride=2\n";
  const auto model = dusknet::Model::from_memory(cfg, {});
  for (const auto& [batch, height, width] : {std::array{1, 4, 4}, std::array{1, 2, 8}, std::array{2, 2, 2}}) {
    dusknet::Tensor input{{batch, 1, height, width}, {}};
    for (int i = 0; i < batch * height * width; ++i) input.values.push_back(static_cast<float>(i));
    const dusknet::Tensor output = model.forward(input)[0];
    std::cout << "\nbatch " << batch << " of " << width << 'x' << height << ", ";
    show("padded by reflection and pooled", output.values, output.shape[3]);
  }
}

}  // namespace

int main() {
  try {
    pool_an_array();
    resize_a_network();
  } catch (const dusknet::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
