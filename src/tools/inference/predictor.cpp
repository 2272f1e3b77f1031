#include "tools/inference/predictor.h"
#include "engine/core/platform/resources.h"

#include <algorithm>
#include <cmath>

namespace dusknet {

std::shared_ptr<const Bitmap> Predictor::load(const std::string& path, const PredictOptions& options) const {
  return std::make_shared<Bitmap>(load_bitmap(path, input_shape_.c, needed(options)));
}

PreparedImage Predictor::prepare(const Bitmap& bitmap, std::optional<bool> letterbox) const {
  require_memory(input_shape_.count() * sizeof(float));
  Preparation preparation = blueprint_.preparation(letterbox);
  // Pictures that run together must have one size.
  if (input_shape_ == blueprint_.input() && batch() == 1 && kept_ == nullptr) preparation.trim = blueprint_.trim();
  const Size trimmed = trimmed_size(bitmap, preparation, size());
  Shape shape{.n = 1, .c = input_shape_.c, .h = trimmed.height, .w = trimmed.width};
  if (shape != input_shape_ && !blueprint_.fits(shape)) {
    shape = input_shape_;
    preparation.trim = 0;
  }
  PreparedImage image{.values = std::vector<float>(shape.count()),
                      .photo = bitmap.full_size(),
                      .trimmed = {.width = shape.w, .height = shape.h}};
  image.frame = fit_image(bitmap, preparation, dense_view(shape, image.values.data()), size());
  return image;
}

Predictor::Predictor(Parameters& parameters, KeptOutputs* kept)
    : parameters_(parameters),
      blueprint_(parameters.blueprint()),
      input_shape_(blueprint_.input()),
      kept_(kept),
      network_(parameters, {.outputs = blueprint_.raw_outputs(),
                            .given = kept != nullptr ? blueprint_.kept_layers() : std::vector<int>()}),
      task_(make_task(blueprint_)),
      outputs_(blueprint_.raw_outputs().size()) {
  network_.resize(input_shape_);  // so that a size that does not fit is refused before any image is scaled to it
}

int Predictor::batch() const { return parameters_.backend().batch_for(input_shape_); }

void Predictor::with_copy(const std::function<void(Predictor&)>& use) {
  copies_.with_one(
      [&](Predictor& copy) {
        copy.resize(size());
        use(copy);
        return true;
      },
      parameters_);
}

// Each copy of a large network would fetch all the weights and its own tensors from memory, where threads that share an
// image fetch a part each.
bool Predictor::can_be_copied(int threads) const {
  constexpr size_t kMostTensorBytes = 32 << 20;
  const size_t bytes = network_.tensor_bytes();
  return kept_ == nullptr && parameters_.backend().threads() != nullptr && bytes <= kMostTensorBytes &&
         4 * bytes * threads < available_memory();
}

void Predictor::run(std::span<const PreparedImage> images) {
  const Size own = images[0].trimmed.width > 0 ? images[0].trimmed : size();
  network_.resize({.n = static_cast<int>(images.size()), .c = input_shape_.c, .h = own.height, .w = own.width});
  photos_.clear();
  input_.clear();
  std::vector<KeptOutputs::OfPicture> kept;
  for (const PreparedImage& image : images) {
    photos_.emplace_back(image.frame, image.photo);
    if (kept_ != nullptr) kept.push_back(kept_->of(input_shape_, image.values));
    if (images.size() > 1) input_.insert(input_.end(), image.values.begin(), image.values.end());
  }
  network_.set_input(images.size() > 1 ? input_ : images[0].values);
  if (kept_ != nullptr) kept_->give(kept, network_);
  network_.forward();
  views_.clear();
  for (const int layer : blueprint_.raw_outputs())
    views_.push_back(network_.copy_output(layer, outputs_[views_.size()]));
}

Answer Predictor::answer(int index, const PredictOptions& options) const {
  const auto& [frame, photo] = photos_[index];
  return task_->read(
      {.layers = views_, .sample = index, .input = network_.shape(kNetworkInput), .frame = frame, .photo = photo},
      options);
}

}  // namespace dusknet
