#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "interface.h"

namespace dusknet::darknet {

// The interface reads boxes from the latest run, so a network remembers it.
struct Loaded {
  Model model;
  int batch;
  std::mutex mutex = {};
  std::vector<Tensor> outputs = {}, slots = {};
  std::vector<float> last_output = {};  // what a run returns a pointer to
};

namespace {

std::atomic<int> chosen_gpu = -1;

struct BoxRequest {
  int width, height;  // of the picture
  float threshold;
  bool relative, letterboxed;
};

float* run(Loaded& net, const float* input, int batch) {
  const Model& model = net.model;
  const size_t count = static_cast<size_t>(batch) * model.channels() * model.height() * model.width();
  const std::lock_guard lock(net.mutex);
  net.outputs = model.forward({{batch, model.channels(), model.height(), model.width()}, {input, count}});
  if (model.is_detector())
    net.slots =
        model.decode(std::vector<TensorView>(net.outputs.begin(), net.outputs.end()), model.width(), model.height());
  net.last_output.assign(net.outputs.back().values.begin(), net.outputs.back().values.end());
  return net.last_output.data();
}

float* run_picture(Loaded& net, const Picture& picture, bool letterbox) {
  return or_exit([&] {
    Picture input{net.model.width(), net.model.height(), net.model.channels(), nullptr};
    std::vector<float> values(input.count());
    input.values = values.data();
    resize_into(picture, input, letterbox);
    return run(net, input.values, net.batch = 1);
  });
}

Box placed(const float* slot, const Model& model, const BoxRequest& request) {
  const auto [used_width, used_height] = request.letterboxed
                                             ? fitted_size(request.width, request.height, model.width(), model.height())
                                             : std::pair(model.width(), model.height());
  const float across = static_cast<float>(used_width) / static_cast<float>(model.width()),
              down = static_cast<float>(used_height) / static_cast<float>(model.height());
  const float x_unit = (request.relative ? 1 : static_cast<float>(request.width)) / across,
              y_unit = (request.relative ? 1 : static_cast<float>(request.height)) / down;
  return {(slot[0] - (1 - across) / 2) * x_unit, (slot[1] - (1 - down) / 2) * y_unit, slot[2] * x_unit,
          slot[3] * y_unit};
}

// [yolo] gives the slots whose objectness passes. [region] gives all, with an objectness of 1 and their best class.
Candidates candidates(Loaded& net, int image, const BoxRequest& request) {
  const std::lock_guard lock(net.mutex);
  const std::vector<OutputLayer> heads = net.model.output_layers();
  std::vector<Candidate> found;
  const int classes = net.model.classes();
  for (size_t head = 0; head < net.slots.size(); ++head) {
    const bool region = heads[head].type == "region";
    const size_t count = net.slots[head].shape[1], size = net.slots[head].shape[2];
    for (size_t i = 0; i < count; ++i) {
      const float* slot = &net.slots[head].values[(image * count + i) * size];
      if (!region && !(slot[4] > request.threshold)) continue;
      Candidate entry{.box = placed(slot, net.model, request),
                      .classes = classes,
                      .scores = allocated<float>(classes),
                      .objectness = region ? 1 : slot[4]};
      for (int c = 0; c < classes; ++c) entry.scores[c] = slot[5 + c] > request.threshold ? slot[5 + c] : 0;
      const float* best = std::max_element(entry.scores, entry.scores + classes);
      if (region) entry.best_class = *best > 0 ? static_cast<int>(best - entry.scores) : -1;
      found.push_back(entry);
    }
  }
  const Candidates result{static_cast<int>(found.size()), allocated<Candidate>(found.size())};
  std::ranges::copy(found, result.items);
  return result;
}

}  // namespace

DARKNET_API Loaded* load_network_custom(const char* cfg, const char* weights, int /*clear*/, int batch) {
  return or_exit([&] {
    if (cfg == nullptr || weights == nullptr || *weights == 0)
      throw Error(ErrorKind::argument, "name both a cfg and its weights");
    Options options{
        .precision = "float32",  // for Darknet's own digits
        .on_warning = [](const std::string& warning) { std::fprintf(stderr, "warning: %s\n", warning.c_str()); },
        .lenient = true};
    try {
      if (chosen_gpu >= 0) options.device = "cuda:" + std::to_string(chosen_gpu);
      return new Loaded{Model::load(cfg, weights, options), std::max(batch, 1)};
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::device) throw;
      options.on_warning(error.what() + std::string("; the CPU is used"));  // as in Darknet's CPU build
      options.device = "cpu";
      return new Loaded{Model::load(cfg, weights, options), std::max(batch, 1)};
    }
  });
}

DARKNET_API Loaded* load_network(const char* cfg, const char* weights, int clear) {
  return load_network_custom(cfg, weights, clear, 1);
}
DARKNET_API void free_network_ptr(Loaded* net) { delete net; }
DARKNET_API int network_width(const Loaded* net) { return net->model.width(); }
DARKNET_API int network_height(const Loaded* net) { return net->model.height(); }
DARKNET_API void cuda_set_device(int number) { chosen_gpu = number; }
// Instruction sets are found without being asked for, and there are no recurrent layers to reset.
DARKNET_API void init_cpu() {}
DARKNET_API void reset_rnn(Loaded* /*net*/) {}

DARKNET_API float* network_predict_ptr(Loaded* net, const float* input) {
  return or_exit([&] { return run(*net, input, net->batch); });
}
DARKNET_API float* network_predict_image(Loaded* net, Picture picture) { return run_picture(*net, picture, false); }
DARKNET_API float* network_predict_image_letterbox(Loaded* net, Picture picture) {
  return run_picture(*net, picture, true);
}

DARKNET_API Candidate* get_network_boxes(Loaded* net, int width, int height, float threshold, float /*hierarchy*/,
                                         const int* /*map*/, int relative, int* count, int letterboxed) {
  const Candidates found = or_exit([&] {
    return candidates(*net, 0, {width, height, threshold, relative != 0, letterboxed != 0});
  });
  if (count != nullptr) *count = found.count;
  return found.items;
}

DARKNET_API Candidate* make_network_boxes(Loaded* net, float threshold, int* count) {
  return get_network_boxes(net, 1, 1, threshold, 0, nullptr, 1, count, 0);
}

DARKNET_API Candidates* network_predict_batch(Loaded* net, Picture pictures, int batch, int width, int height,
                                              float threshold, float /*hierarchy*/, const int* /*map*/, int relative,
                                              int letterboxed) {
  return or_exit([&] {
    run(*net, pictures.values, batch);
    auto* all = allocated<Candidates>(batch);
    for (int i = 0; i < batch; ++i)
      all[i] = candidates(*net, i, {width, height, threshold, relative != 0, letterboxed != 0});
    return all;
  });
}

DARKNET_API void free_detections(Candidate* all, int count) {
  for (int i = 0; i < count; ++i) std::free(all[i].scores);
  std::free(all);
}

DARKNET_API void free_batch_detections(Candidates* all, int count) {
  for (int i = 0; i < count; ++i) free_detections(all[i].items, all[i].count);
  std::free(all);
}

DARKNET_API Names get_metadata(const char* data_file) {
  const std::vector<std::string> names =
      or_exit([&] { return load_data_names(data_file != nullptr ? data_file : ""); });
  const Names copies{static_cast<int>(names.size()), allocated<char*>(names.size())};
  for (size_t i = 0; i < names.size(); ++i)
    names[i].copy(copies.items[i] = allocated<char>(names[i].size()), names[i].size());
  return copies;
}

DARKNET_API void free_ptrs(void** pointers, int count) {
  for (int i = 0; i < count; ++i) std::free(pointers[i]);
  std::free(static_cast<void*>(pointers));
}

}  // namespace dusknet::darknet
