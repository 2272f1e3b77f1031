#include "dusknet/c.h"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "dusknet/dusknet.h"

struct dusknet_image : dusknet::Image {};
struct dusknet_model : dusknet::Model {
  std::string warnings;
};
struct dusknet_outlines {
  std::vector<dusknet_outlined> objects;
  std::vector<std::vector<dusknet_polygon>> polygons;  // which those point to
  std::vector<std::vector<float>> points;              // and these in turn
};
struct dusknet_tensors : std::vector<dusknet::Tensor> {};

namespace {

using namespace dusknet;

static_assert(static_cast<int>(ErrorKind::device) + 1 == DUSKNET_ERROR_DEVICE &&
              static_cast<int>(PixelFormat::bgra) == DUSKNET_BGRA);

thread_local char last_error[2048];  // fixed, so that reporting cannot fail

dusknet_status failed(int status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return static_cast<dusknet_status>(status);
}

template <class T>
T* given(T* pointer) {
  if (pointer == nullptr) throw Error(ErrorKind::argument, "a pointer that is needed is null");
  return pointer;
}

int within(int value, int last, const char* name) {
  if (value < 0 || value > last) throw Error(ErrorKind::argument, std::string("there is no such ") + name);
  return value;
}

template <class T, class Make>
dusknet_status deliver(T** result, const Make& make) noexcept {
  try {
    *given(result) = nullptr;
    *result = make();
    return DUSKNET_OK;
  } catch (const Error& error) {
    return failed(static_cast<int>(error.kind()) + 1, error.what());
  } catch (const std::bad_alloc&) {
    return failed(DUSKNET_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(DUSKNET_ERROR_INTERNAL, error.what());
  }
}

std::span<const std::byte> bytes(const void* data, size_t size) {
  return {static_cast<const std::byte*>(size > 0 ? given(data) : data), size};
}

std::string text_or(const char* text, const char* otherwise) { return text != nullptr ? text : otherwise; }

template <class Load>
dusknet_status deliver_model(dusknet_model** model, const dusknet_options& options, const Load& load) {
  return deliver(model, [&] {
    std::string warnings;
    const Model loaded = load({.device = text_or(options.device, "cpu"),
                               .precision = text_or(options.precision, ""),
                               .threads = options.threads,
                               .width = options.width,
                               .height = options.height,
                               .on_warning = [&](const std::string& warning) { warnings += warning + '\n'; },
                               .names = text_or(options.names, "")});
    return new dusknet_model{loaded, warnings};
  });
}

dusknet_object object(const Classification& found) { return {found.class_id, found.score, 0, 0, 0, 0}; }
dusknet_object object(const Detection& found) {
  return {found.class_id, found.score, found.box.x, found.box.y, found.box.width, found.box.height};
}

DetectOptions detect_options(float threshold, float nms_threshold, int fit) {
  DetectOptions how{.threshold = threshold, .nms_threshold = nms_threshold};
  if (within(fit, DUSKNET_FIT_LETTERBOX, "fit") != DUSKNET_FIT_AS_CFG) how.letterbox = fit == DUSKNET_FIT_LETTERBOX;
  return how;
}

template <class Find>
dusknet_status deliver_objects(dusknet_object** objects, size_t* count, const Find& find) {
  return deliver(objects, [&] {
    *given(count) = 0;
    const auto found = find();
    auto* copy = new dusknet_object[found.size()];
    std::ranges::transform(found, copy, [](const auto& one) { return object(one); });
    *count = found.size();
    return copy;
  });
}

template <class T, class Find>
dusknet_status fill_array(T* array, size_t count, const Find& find) {
  T* filled = nullptr;
  return deliver(&filled, [&] {
    const std::vector<T> found = find();
    if (found.size() != count)
      throw Error(ErrorKind::argument, "the array must have " + std::to_string(found.size()) + " items");
    return std::ranges::copy(found, given(array)).out;
  });
}

}  // namespace

const char* dusknet_last_error() { return last_error; }
const char* dusknet_version() { return version(); }

dusknet_status dusknet_image_load(const char* path, dusknet_image** image) {
  return deliver(image, [&] { return new dusknet_image{Image::load(given(path))}; });
}

dusknet_status dusknet_image_decode(const void* file_bytes, size_t size, dusknet_image** image) {
  return deliver(image, [&] { return new dusknet_image{Image::decode(bytes(file_bytes, size))}; });
}

dusknet_status dusknet_image_from_pixels(const uint8_t* pixels, size_t size, int width, int height, int format,
                                         size_t row_stride, dusknet_image** image) {
  return deliver(image, [&] {
    const auto layout = static_cast<PixelFormat>(within(format, DUSKNET_BGRA, "pixel format"));
    return new dusknet_image{Image::from_pixels({given(pixels), size}, width, height, layout, row_stride)};
  });
}

int dusknet_image_width(const dusknet_image* image) { return image != nullptr ? image->width() : 0; }
int dusknet_image_height(const dusknet_image* image) { return image != nullptr ? image->height() : 0; }
void dusknet_image_free(dusknet_image* image) { delete image; }

dusknet_status dusknet_model_open(const char* path, const dusknet_options* options, dusknet_model** model) {
  const dusknet_options own = options != nullptr ? *options : dusknet_options();
  return deliver_model(model, own,
                       [&](const Options& how) { return Model::load(given(path), text_or(own.weights, ""), how); });
}

dusknet_status dusknet_model_load(const char* cfg_path, const char* weights_path, const char* device, int threads,
                                  dusknet_model** model) {
  return deliver_model(model, {.device = device, .threads = threads}, [&](const Options& options) {
    return Model::load(given(cfg_path), given(weights_path), options);
  });
}

dusknet_status dusknet_model_from_memory(const char* cfg_text, const void* weights, size_t size, const char* device,
                                         int threads, dusknet_model** model) {
  return deliver_model(model, {.device = device, .threads = threads}, [&](const Options& options) {
    return Model::from_memory(given(cfg_text), bytes(weights, size), options);
  });
}

dusknet_status dusknet_model_resize(const dusknet_model* model, int width, int height, dusknet_model** resized) {
  return deliver(resized, [&] { return new dusknet_model{given(model)->resized(width, height), model->warnings}; });
}

const char* dusknet_model_warnings(const dusknet_model* model) {
  return model != nullptr ? model->warnings.c_str() : "";
}

int dusknet_model_is_detector(const dusknet_model* model) { return model != nullptr && model->is_detector() ? 1 : 0; }
dusknet_task dusknet_model_task(const dusknet_model* model) {
  return model != nullptr ? static_cast<dusknet_task>(model->task()) : DUSKNET_CLASSIFY;
}
int dusknet_model_classes(const dusknet_model* model) { return model != nullptr ? model->classes() : 0; }
const char* dusknet_model_name(const dusknet_model* model, int class_id) {
  if (model == nullptr || class_id < 0 || class_id >= std::ssize(model->names())) return nullptr;
  return model->names()[class_id].c_str();
}
float dusknet_model_threshold(const dusknet_model* model) {
  return model != nullptr ? model->suggested_threshold() : 0;
}
int dusknet_model_width(const dusknet_model* model) { return model != nullptr ? model->width() : 0; }
int dusknet_model_height(const dusknet_model* model) { return model != nullptr ? model->height() : 0; }
int dusknet_model_channels(const dusknet_model* model) { return model != nullptr ? model->channels() : 0; }
void dusknet_model_free(dusknet_model* model) { delete model; }

dusknet_status dusknet_detect(const dusknet_model* model, const dusknet_image* image, float threshold,
                              float nms_threshold, int fit, dusknet_object** objects, size_t* count) {
  return deliver_objects(objects, count, [&] {
    return given(model)->detect(*given(image), detect_options(threshold, nms_threshold, fit));
  });
}

int dusknet_model_has_outlines(const dusknet_model* model) { return model != nullptr && model->has_outlines() ? 1 : 0; }

dusknet_status dusknet_outline(const dusknet_model* model, const dusknet_image* image, float threshold,
                               float nms_threshold, int fit, dusknet_outlines** outlines) {
  return deliver(outlines, [&] {
    auto all = std::make_unique<dusknet_outlines>();
    for (const OutlinedObject& found :
         given(model)->outline(*given(image), detect_options(threshold, nms_threshold, fit))) {
      std::vector<dusknet_polygon>& polygons = all->polygons.emplace_back();
      for (const std::vector<Point>& polygon : found.outline.in_pixels(image->width(), image->height())) {
        std::vector<float>& xy = all->points.emplace_back();
        for (const Point& point : polygon) xy.insert(xy.end(), {point.x, point.y});
        polygons.push_back({.xy = xy.data(), .points = polygon.size()});
      }
      all->objects.push_back({.object = object(found),
                              .area = found.outline.area(image->width(), image->height()),
                              .polygons = polygons.data(),
                              .polygon_count = polygons.size()});
    }
    return all.release();
  });
}

size_t dusknet_outlines_count(const dusknet_outlines* outlines) {
  return outlines != nullptr ? outlines->objects.size() : 0;
}
const dusknet_outlined* dusknet_outlines_get(const dusknet_outlines* outlines, size_t index) {
  return index < dusknet_outlines_count(outlines) ? &outlines->objects[index] : nullptr;
}
void dusknet_outlines_free(dusknet_outlines* outlines) { delete outlines; }

dusknet_status dusknet_classify(const dusknet_model* model, const dusknet_image* image, int top,
                                dusknet_object** objects, size_t* count) {
  return deliver_objects(objects, count, [&] { return given(model)->classify(*given(image), top); });
}

void dusknet_objects_free(dusknet_object* objects) { delete[] objects; }

dusknet_status dusknet_regress(const dusknet_model* model, const dusknet_image* image, float* numbers, size_t count) {
  return fill_array(numbers, count, [&] { return given(model)->regress(*given(image)); });
}

dusknet_status dusknet_segment(const dusknet_model* model, const dusknet_image* image, uint8_t* classes, size_t count) {
  return fill_array(classes, count, [&] { return given(model)->segment(*given(image)).classes; });
}

dusknet_status dusknet_forward(const dusknet_model* model, const float* values, const int shape[4],
                               dusknet_tensors** outputs) {
  return deliver(outputs, [&] {
    std::array<int, 4> sides{};
    std::copy_n(given(shape), sides.size(), sides.begin());
    size_t count = 1;  // a shape that makes this wrap is refused before any value is read
    for (const int side : sides) count *= static_cast<size_t>(side);
    return new dusknet_tensors{given(model)->forward({sides, {given(values), count}})};
  });
}

size_t dusknet_tensors_count(const dusknet_tensors* tensors) { return tensors != nullptr ? tensors->size() : 0; }

const float* dusknet_tensors_get(const dusknet_tensors* tensors, size_t index, int shape[4]) {
  if (index >= dusknet_tensors_count(tensors)) return nullptr;
  if (shape != nullptr) std::ranges::copy((*tensors)[index].shape, shape);
  return (*tensors)[index].values.data();
}

void dusknet_tensors_free(dusknet_tensors* tensors) { delete tensors; }
