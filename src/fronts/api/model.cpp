#include "dusknet/dusknet.h"
#include "dusknet/network.h"
#include "fronts/api/model_state.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/names.h"
#include "tools/model/open_model.h"
#include "tools/onnx/export.h"
#include "tools/vision/detections.h"
#include "tools/vision/drawing.h"

namespace dusknet {

namespace {

void require_call(const Blueprint& blueprint, TaskKind called) {
  const bool may_differ = blueprint.task_is_open() && called != TaskKind::detect;
  require_task(
      blueprint, called,
      formatted("not for this call; call {}{}", kTaskWords[static_cast<size_t>(blueprint.task())],
                may_differ ? formatted(", or put task={} in its [net]", kTaskWords[static_cast<size_t>(called)]) : ""));
}

}  // namespace

std::vector<Answer> Model::State::predict(std::span<const Image> images, Size size, const PredictOptions& options) {
  const auto use = [&](Predictor& predictor) {
    predictor.resize(size);
    std::vector<Answer> results;
    const auto load = [&](int i) { return images[i].bitmap_; };
    predict_each(predictor, engine.pool, static_cast<int>(images.size()), options, load, [&](Prediction& prediction) {
      if (prediction.error) throw Error(*prediction.error);
      results.push_back(std::move(prediction));
      return true;
    });
    return results;
  };
  return predictors.with_one(use, engine.parameters);
}

Model::Model(std::shared_ptr<State> state)
    : state_(std::move(state)),
      width_(state_->engine.blueprint.input().w),
      height_(state_->engine.blueprint.input().h) {}

Model Model::load(const std::string& cfg_path, const std::string& weights_path, const Options& options) {
  return Model(std::make_shared<State>(find_model(cfg_path, weights_path, options), options));
}

Model Model::load(const std::string& model, const Options& options) { return load(model, "", options); }

Model Model::from_memory(std::string_view cfg, std::span<const std::byte> weights, const Options& options) {
  ModelFiles files{.spec = NetworkSpec::parse(cfg, "<cfg in memory>", options.on_warning), .layers = options.layers};
  files.take_names(options);
  return Model(std::make_shared<State>(files, options, InputFile("<weights in memory>", weights)));
}

TaskKind Model::task() const noexcept { return state_->engine.blueprint.task(); }
bool Model::is_detector() const noexcept { return state_->engine.blueprint.is_detector(); }
bool Model::has_outlines() const noexcept { return state_->engine.blueprint.outlines() != nullptr; }
int Model::classes() const noexcept { return state_->engine.blueprint.classes(); }
int Model::width() const noexcept { return width_; }
int Model::height() const noexcept { return height_; }
int Model::channels() const noexcept { return state_->engine.blueprint.input().c; }

const std::vector<std::string>& Model::names() const noexcept {
  static const std::vector<std::string> none;
  return state_->named ? state_->names : none;
}
int Model::class_id(const std::string& name) const { return state_->class_id(name); }
float Model::suggested_threshold() const noexcept { return state_->threshold(); }

std::string Model::doubt_about_scale(const Image& image) const {
  return state_->run.doubt_about_scale(image.bitmap_->full_size());
}

Model Model::resized(int width, int height) const {
  state_->engine.blueprint.infer_shapes(checked_shape(1, channels(), height, width));
  Model other = *this;
  other.width_ = width;
  other.height_ = height;
  return other;
}

std::vector<std::vector<OutlinedObject>> Model::State::find_objects(std::span<const Image> images, Size size,
                                                                    const DetectOptions& options) {
  require_call(engine.blueprint, TaskKind::detect);
  require_valid(detect_fields(), options);
  for (const int id : options.classes) {
    if (id < 0 || id >= engine.blueprint.classes()) fail(ErrorKind::argument, {}, "the model has no class {}", id);
  }
  std::vector<std::vector<OutlinedObject>> results;
  PredictOptions how{options};
  how.threshold = threshold(options.threshold);
  for (Answer& answer : predict(images, size, how)) results.push_back(std::move(answer.objects));
  return results;
}

std::vector<std::vector<Detection>> Model::detect(std::span<const Image> images, const DetectOptions& options) const {
  std::vector<std::vector<Detection>> results;
  for (const std::vector<OutlinedObject>& objects : state_->find_objects(images, {width_, height_}, options))
    results.emplace_back(objects.begin(), objects.end());
  return results;
}

std::vector<std::vector<OutlinedObject>> Model::outline(std::span<const Image> images,
                                                        const DetectOptions& options) const {
  if (!has_outlines())
    fail(ErrorKind::argument, {state_->engine.blueprint.file()}, "gives no outlines; train a model on polygons");
  return state_->find_objects(images, {width_, height_}, options);
}

std::vector<std::vector<Classification>> Model::classify(std::span<const Image> images, int top) const {
  require_call(state_->engine.blueprint, TaskKind::classify);
  if (top < 1) fail(ErrorKind::argument, {}, "top must be at least 1, not {}", top);
  std::vector<std::vector<Classification>> results;
  for (const Answer& ranked : state_->predict(images, {width_, height_}, {{}, top})) {
    results.emplace_back();
    for (const Detection& object : ranked.objects) results.back().push_back({object.class_id, object.score});
  }
  return results;
}

std::vector<Detection> Model::detect(const Image& image, const DetectOptions& options) const {
  return detect({&image, 1}, options)[0];
}
std::vector<OutlinedObject> Model::outline(const Image& image, const DetectOptions& options) const {
  return outline({&image, 1}, options)[0];
}
std::vector<Classification> Model::classify(const Image& image, int top) const { return classify({&image, 1}, top)[0]; }

std::vector<float> Model::regress(const Image& image) const {
  require_call(state_->engine.blueprint, TaskKind::regress);
  const Answer answer = state_->predict({&image, 1}, {width_, height_}, {})[0];
  std::vector<float> numbers(answer.objects.size());
  std::ranges::transform(answer.objects, numbers.begin(), &Detection::score);
  return numbers;
}

Mask Model::segment(const Image& image) const {
  require_call(state_->engine.blueprint, TaskKind::segment);
  return std::move(state_->predict({&image, 1}, {width_, height_}, {})[0].mask);
}

Image Model::draw_mask(const Image& image, const Mask& mask) const {
  require_count("a mask's pixels", mask.classes.size(), checked_shape(1, 1, mask.height, mask.width).count());
  Bitmap canvas = make_canvas(*image.bitmap_, /*may_enlarge=*/false);
  dusknet::draw_mask(canvas, mask);
  return Image(std::move(canvas));
}

std::vector<TrackedObject> Model::track(Tracker& tracker, const Image& frame, const DetectOptions& options,
                                        Tracker::Time time) const {
  const float threshold = state_->threshold(options.threshold);
  DetectOptions weaker = options;
  weaker.threshold = std::min(threshold, Tracker::kWeakestScore);
  return tracker.follow_outlined(state_->find_objects({&frame, 1}, {width_, height_}, weaker)[0], time, threshold);
}

Image Model::draw(const Image& image, std::span<const Detection> objects) const {
  std::vector<OutlinedObject> plain;
  for (const Detection& object : objects) plain.push_back({object});
  return draw(image, plain);
}

Image Model::draw(const Image& image, std::span<const OutlinedObject> objects) const {
  return draw(image, untracked(objects));
}

Image Model::draw(const Image& image, std::span<const TrackedObject> objects, const Counter* counter) const {
  for (const TrackedObject& object : objects) {
    if (object.class_id < 0 || object.class_id >= classes())
      fail(ErrorKind::argument, {}, "the model has no class {}", object.class_id);
  }
  Bitmap canvas = make_canvas(*image.bitmap_, /*may_enlarge=*/false);
  draw_objects(canvas, objects, state_->names);
  if (counter != nullptr) draw_counts(canvas, *counter, state_->names);
  return Image(std::move(canvas));
}

std::vector<Tensor> Model::forward(TensorView input) const {
  const Shape shape = shape_of(input);
  const std::vector<int> layers = state_->engine.blueprint.outputs();
  const auto use = [&](Runner& network) {
    network.resize(shape);
    network.set_input_channels_first(input.values);
    network.forward();
    std::vector<Tensor> outputs(layers.size());
    for (size_t i = 0; i < layers.size(); ++i) outputs[i] = network.output_tensor(layers[i]);
    return outputs;
  };
  return state_->networks.with_one(use, state_->engine.parameters,
                                   PlanRequest{.outputs = layers, .exact = state_->exact_tensors});
}

std::vector<OutputLayer> Model::output_layers() const {
  const Blueprint& blueprint = state_->engine.blueprint;
  std::vector<OutputLayer> layers;
  for (const int number : blueprint.outputs()) layers.push_back({number, std::string(blueprint.layer(number).kind)});
  return layers;
}

std::vector<Tensor> Model::decode(std::span<const TensorView> outputs, int input_width, int input_height) const {
  const Blueprint& blueprint = state_->engine.blueprint;
  if (!is_detector()) fail(ErrorKind::argument, {}, "this network has no [yolo] or [region] layer to decode");
  require_count("outputs", outputs.size(), blueprint.heads().size());
  const Shape input = checked_shape(1, channels(), input_height, input_width);
  std::vector<Tensor> slots;
  for (const TensorView& output : outputs) {
    const HeadLayer& layer = blueprint.head(blueprint.heads()[slots.size()]);
    const Shape grid = shape_of(output);
    const std::vector<Box> anchors = layer.anchors(input, grid);
    const Head head = layer.head({grid}, anchors.data());
    require_count("a head's channels", grid.c, static_cast<size_t>(head.slots_per_cell) * head.entries());
    slots.push_back({{grid.n, grid.h * grid.w * head.slots_per_cell, kFirstClass + head.classes, 1},
                     decode_slots(head, output.values)});
  }
  return slots;
}

void Model::export_onnx(const std::string& path, bool raw) const {
  state_->export_onnx(path, {.n = 1, .c = channels(), .h = height_, .w = width_}, {.raw = raw});
}

void Model::export_onnx_with_nms(const std::string& path) const {
  state_->export_onnx(path, {.n = 1, .c = channels(), .h = height_, .w = width_}, {.nms = true});
}

std::vector<std::string> load_names(const std::string& path) { return read_names(path); }

std::vector<std::string> load_data_names(const std::string& data_file) {
  const DataFile data = read_data_file(data_file, ignore_warning);
  Findings findings;
  const std::string path = data_path(data, data.find("names") != nullptr ? "names" : "labels", findings);
  if (path.empty()) fail(ErrorKind::data, {data_file}, "names no classes; add a line such as names=obj.names");
  std::vector<std::string> names = read_names(path);
  const int classes = data_number(data, "classes", static_cast<int>(names.size()));
  if (classes > std::ssize(names))
    fail(ErrorKind::data, {path}, "names {} classes, but {} has {}; give each a line", names.size(), data_file,
         classes);
  names.resize(classes);
  return names;
}

// Here, since it is the one way to make a Network that needs the tools.
Network Network::load(const std::string& model, const Options& options, std::uint64_t seed) {
  const ModelFiles files = find_model(model, "", options);
  Engine opened(read_blueprint(files, options), {.threads = 1});
  if (!dusknet::load_weights(opened.parameters, files, warner(options)) && opened.parameters.floats() > 0)
    fail(ErrorKind::weights, {model}, "is a cfg with no weights; use Network::from_file, and then load_weights");
  Options quiet = options;
  quiet.on_warning = nullptr;
  return from_spec(opened.parameters.spec(), quiet, seed);
}

}  // namespace dusknet
