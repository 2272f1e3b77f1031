// The release's C and C++ declarations. If one goes away or changes, this does not compile.

#include "dusknet/c.h"
#include "dusknet/dusknet.h"
#include "support/checks.h"

namespace dusknet::released {
namespace {

// These pick one overload by its type, and so fail where there is none.
template <class Signature>
constexpr bool is(Signature* /*function*/) {
  return true;
}
template <class Signature, class Class>
constexpr bool is(Signature Class::* /*member*/) {
  return true;
}

static_assert(is<const char*()>(dusknet_last_error));
static_assert(is<const char*()>(dusknet_version));
static_assert(is<dusknet_status(const char*, dusknet_image**)>(dusknet_image_load));
static_assert(is<dusknet_status(const void*, size_t, dusknet_image**)>(dusknet_image_decode));
static_assert(
    is<dusknet_status(const uint8_t*, size_t, int, int, int, size_t, dusknet_image**)>(dusknet_image_from_pixels));
static_assert(is<int(const dusknet_image*)>(dusknet_image_width));
static_assert(is<int(const dusknet_image*)>(dusknet_image_height));
static_assert(is<void(dusknet_image*)>(dusknet_image_free));
static_assert(is<dusknet_status(const char*, const char*, const char*, int, dusknet_model**)>(dusknet_model_load));
static_assert(
    is<dusknet_status(const char*, const void*, size_t, const char*, int, dusknet_model**)>(dusknet_model_from_memory));
static_assert(is<dusknet_status(const dusknet_model*, int, int, dusknet_model**)>(dusknet_model_resize));
static_assert(is<const char*(const dusknet_model*)>(dusknet_model_warnings));
static_assert(is<int(const dusknet_model*)>(dusknet_model_is_detector));
static_assert(is<int(const dusknet_model*)>(dusknet_model_classes));
static_assert(is<int(const dusknet_model*)>(dusknet_model_width));
static_assert(is<int(const dusknet_model*)>(dusknet_model_height));
static_assert(is<int(const dusknet_model*)>(dusknet_model_channels));
static_assert(is<void(dusknet_model*)>(dusknet_model_free));
static_assert(is<dusknet_status(const dusknet_model*, const dusknet_image*, float, float, int, dusknet_object**,
                                size_t*)>(dusknet_detect));
static_assert(
    is<dusknet_status(const dusknet_model*, const dusknet_image*, int, dusknet_object**, size_t*)>(dusknet_classify));
static_assert(is<void(dusknet_object*)>(dusknet_objects_free));
static_assert(is<dusknet_status(const dusknet_model*, const float*, const int*, dusknet_tensors**)>(dusknet_forward));
static_assert(is<size_t(const dusknet_tensors*)>(dusknet_tensors_count));
static_assert(is<const float*(const dusknet_tensors*, size_t, int*)>(dusknet_tensors_get));
static_assert(is<void(dusknet_tensors*)>(dusknet_tensors_free));
static_assert(DUSKNET_OK == 0 && DUSKNET_ERROR_IO == 1 && DUSKNET_ERROR_CFG == 2 && DUSKNET_ERROR_WEIGHTS == 3 &&
              DUSKNET_ERROR_IMAGE == 4 && DUSKNET_ERROR_DATA == 5 && DUSKNET_ERROR_ARGUMENT == 6 &&
              DUSKNET_ERROR_MEMORY == 7 && DUSKNET_ERROR_TRAINING == 8 && DUSKNET_ERROR_DEVICE == 9 &&
              DUSKNET_ERROR_INTERNAL == 100);
static_assert(DUSKNET_GREY == 0 && DUSKNET_RGB == 1 && DUSKNET_RGBA == 2 && DUSKNET_BGR == 3 && DUSKNET_BGRA == 4);
static_assert(DUSKNET_FIT_AS_CFG == 0 && DUSKNET_FIT_STRETCH == 1 && DUSKNET_FIT_LETTERBOX == 2);

template <class... Enum>
constexpr bool count_from_zero(Enum... values) {
  int expected = 0;
  return ((static_cast<int>(values) == expected++) && ...);
}
static_assert(count_from_zero(ErrorKind::io, ErrorKind::cfg, ErrorKind::weights, ErrorKind::image, ErrorKind::data,
                              ErrorKind::argument, ErrorKind::memory, ErrorKind::training, ErrorKind::device));
static_assert(count_from_zero(PixelFormat::grey, PixelFormat::rgb, PixelFormat::rgba, PixelFormat::bgr,
                              PixelFormat::bgra));
static_assert(count_from_zero(PadMode::constant, PadMode::replicate, PadMode::reflect, PadMode::circular));
static_assert(count_from_zero(Mode::inference, Mode::training));

using std::span, std::vector;
using Text = const std::string&;
using Bytes = span<const std::byte>;
using Sides = std::array<int, 4>;

static_assert(is<const char*()>(version) && is<vector<std::string>(Text)>(load_names));
static_assert(is<TrainProgress(Text, Text, const TrainOptions&, const Options&)>(train));
static_assert(std::is_base_of_v<std::runtime_error, Error> &&
              std::is_constructible_v<Error, ErrorKind, Text, Text, int>);
static_assert(is<ErrorKind() const noexcept>(&Error::kind) && is<Text() const noexcept>(&Error::file) &&
              is<int() const noexcept>(&Error::line));

using Count = int() const noexcept;
static_assert(is<Image(Text)>(Image::load) && is<Image(Bytes)>(Image::decode) && is<Count>(&Image::width) &&
              is<Count>(&Image::height) && std::is_copy_assignable_v<Image>);
static_assert(is<Image(span<const std::uint8_t>, int, int, PixelFormat, size_t)>(Image::from_pixels));

static_assert(is<Model(Text, Text, const Options&)>(Model::load) && std::is_copy_assignable_v<Model>);
static_assert(is<Model(std::string_view, Bytes, const Options&)>(Model::from_memory));
static_assert(is<bool() const noexcept>(&Model::is_detector) && is<Count>(&Model::classes) &&
              is<Count>(&Model::width) && is<Count>(&Model::height) && is<Count>(&Model::channels) &&
              is<Model(int, int) const>(&Model::resized));
static_assert(is<vector<Detection>(const Image&, const DetectOptions&) const>(&Model::detect));
static_assert(is<vector<vector<Detection>>(span<const Image>, const DetectOptions&) const>(&Model::detect));
static_assert(is<vector<Classification>(const Image&, int) const>(&Model::classify));
static_assert(is<vector<vector<Classification>>(span<const Image>, int) const>(&Model::classify));
static_assert(is<vector<Tensor>(TensorView) const>(&Model::forward) && is<void(Text, bool) const>(&Model::export_onnx));

static_assert(is<Network(Text, const Options&, std::uint64_t)>(Network::from_file));
static_assert(is<Network(std::string_view, const Options&, std::uint64_t)>(Network::from_text));
static_assert(is<vector<int>(Text, Text)>(&Network::load_weights) && is<void(Text) const>(&Network::save_weights));
static_assert(is<int() const>(&Network::layers) && is<void(int, int, int, Mode)>(&Network::resize));
static_assert(is<Sides() const>(&Network::input_shape) && is<Sides(int) const>(&Network::output_shape));
static_assert(is<vector<Tensor>(TensorView, Mode)>(&Network::forward) && is<Tensor(int)>(&Network::output));
static_assert(is<Tensor(const vector<TensorView>&)>(&Network::backward) &&
              is<Tensor(const vector<Tensor>&)>(&Network::backward));
static_assert(is<double(TensorView)>(&Network::backward_from_targets));
static_assert(is<double(const vector<vector<Label>>&)>(&Network::backward_from_labels));
static_assert(is<float(std::optional<float>)>(&Network::update) &&
              is<vector<std::string>() const>(&Network::parameter_names));
static_assert(is<Tensor(Text) const>(&Network::parameter) && is<Tensor(Text) const>(&Network::gradient) &&
              is<void(Text, TensorView)>(&Network::set_parameter) && std::is_nothrow_move_assignable_v<Network>);

template <class T, class In = span<const T>, class Out = span<T>, class Of = const vector<int>&>
constexpr bool kPools =
    is<void(In, Of, const Pooling&, Out, span<std::int32_t>)>(max_pool) &&
    is<void(In, span<const std::int32_t>, Of, const Pooling&, Out)>(max_pool_backward) &&
    is<void(In, Of, const Pooling&, Out)>(average_pool) &&
    is<void(In, Of, const Pooling&, Out)>(average_pool_backward) && is<void(In, Of, const Padding&, Out)>(pad) &&
    is<void(In, Of, const Padding&, Out)>(pad_backward) &&
    is<void(In, int, Of, const Padding&, Out)>(pad_backward_plane) &&
    is<vector<int>(Of, const Pooling&)>(pooled_shape) && is<vector<int>(Of, const Padding&)>(padded_shape);
static_assert(kPools<float> && kPools<double>);

// Arguments that may be left out.
template <class M, class N>
constexpr bool kHaveDefaults = requires(M model, N network, Text text, Image image, Tensor tensor) {
  M::load(text, text), M::load("a", "b", {}), M::from_memory(text, {}), model.detect(image), model.classify(image);
  model.export_onnx(text), N::from_file(text), N::from_text(text), network.load_weights(text), network.resize(1, 1, 1);
  network.forward(tensor), network.update(), train(text, text), train("a", "b", {}), train("a", "b", {}, {});
};
static_assert(kHaveDefaults<Model, Network>);

TEST_CASE("the release's structs keep the members that programs unpack, and their defaults") {
  // Programs unpack these, so they cannot even gain a member.
  const auto [class_id, score, box] =
      Detection{.class_id = 1, .score = 2, .box = {.x = 3, .y = 4, .width = 5, .height = 6}};
  const auto [x, y, width, height] = box;
  const auto [labelled_id, labelled_box] = Label{.class_id = 7, .box = box};
  const auto [ranked_id, ranked_score] = Classification{.class_id = 8, .score = 9};
  const auto [shape, values] = Tensor{.shape = {1, 1, 1, 1}, .values = {10}};
  CHECK(std::tuple(class_id, score, x, y, width, height, labelled_id, labelled_box.x, ranked_id, ranked_score, shape[3],
                   values[0]) == std::tuple(1, 2, 3, 4, 5, 6, 7, 3, 8, 9, 1, 10));
  const dusknet_object object{1, 2, 3, 4, 5, 6};
  CHECK(std::tuple(sizeof object, object.class_id, object.score, object.x, object.y, object.width, object.height) ==
        std::tuple(24, 1, 2, 3, 4, 5, 6));

  const Options options;
  CHECK(std::tuple(options.device, options.precision, options.threads, options.width, options.height) ==
        std::tuple("cpu", "", 0, 0, 0));
  CHECK(DetectOptions{.nms_threshold = 0.5F}.nms_threshold == 0.5F);
  const TrainOptions run;
  CHECK(std::tuple(run.resume, run.steps, run.seed, run.validate_every, run.save_every, run.cache_mb) ==
        std::tuple(false, 0, 0U, 0, 100, 1024));
  const PoolAxis axis;
  CHECK(std::tuple(axis.size, axis.stride, axis.before, axis.after) == std::tuple(1, 1, 0, 0));
  CHECK((!Pooling().count_include_pad && !Pooling().ceil_mode));
  CHECK((Padding().mode == PadMode::constant && Padding().value == 0));
}

}  // namespace
}  // namespace dusknet::released
