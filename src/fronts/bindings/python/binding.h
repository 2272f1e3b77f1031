// What the parts of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "dusknet/dusknet.h"

namespace dusknet::python {

namespace nb = nanobind;
using namespace nb::literals;

using Path = std::filesystem::path;
using MaybePath = std::optional<Path>;
// Other types and layouts are converted on the way in.
using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using AnyArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
template <class T>
using Result = nb::ndarray<nb::numpy, T>;

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

// The array takes the values over, with no copy.
template <class T>
Result<T> to_numpy(std::vector<T> values, std::span<const int> shape) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  const std::vector<size_t> sides(shape.begin(), shape.end());
  return {owned->data(), sides.size(), sides.data(), owner};
}

inline Result<float> to_numpy(Tensor tensor) { return to_numpy(std::move(tensor.values), tensor.shape); }
std::vector<Result<float>> to_numpy(std::vector<Tensor> tensors);

template <class Array>
std::vector<int> shape_of(const Array& array) {
  if (array.size() >= size_t{1} << 31) throw Error(ErrorKind::argument, "an array may have at most 2^31 values");
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}

// Takes (N, C, H, W), (N, C) or (N).
TensorView to_view(const Floats& array);
// Takes up to four axes, which are then followed by axes of length 1.
Tensor to_tensor(const Floats& array);

using MaskArray = nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
inline Mask to_mask(const MaskArray& array) {
  const std::vector<int> sides = shape_of(array);
  return {.width = sides[1], .height = sides[0], .classes = {array.data(), array.data() + array.size()}};
}

// Bytes that are not UTF-8 become U+FFFD.
nb::str text(const std::string& bytes);

// C++ keeps its results plain, since programs take them apart by structured bindings.
struct FoundObject : Detection {
  std::string name;
  PixelBox pixels;
  int track = 0;
  std::optional<Outline> outline = {};  // from a model that has them
  int image_width = 0, image_height = 0;
};
struct FoundClass : Classification {
  std::string name;
};

inline bool is_pil_image(PyObject* object) { return nb::hasattr(object, "getbands") && nb::hasattr(object, "convert"); }

struct PilImage : nb::object {
  NB_OBJECT_DEFAULT(PilImage, object, "PIL.Image.Image", is_pil_image)  // NOLINT(readability-redundant-member-init)
};

using Picture = std::variant<Image*, nb::bytes, PilImage, AnyArray, Path>;
// A list or a tuple of pictures, or an array with four axes. Any other array is one picture, though it is a sequence
// too.
inline bool is_batch(PyObject* object) {
  if (nb::hasattr(object, "ndim")) return nb::handle(object).attr("ndim").equal(nb::int_(4));
  return PySequence_Check(object) != 0 && !PyUnicode_Check(object) && PyObject_CheckBuffer(object) == 0;
}
struct Pictures : nb::object {
  NB_OBJECT_DEFAULT(Pictures, object, "list[typing.Any]", is_batch)  // NOLINT(readability-redundant-member-init)
};

// `bgr` is about an array's channels.
Image to_image(const Picture& picture, bool bgr);
std::span<const std::byte> span_of(const nb::bytes& bytes);
std::vector<TrackedObject> as_tracked(const std::vector<FoundObject>& objects);

void warn_in_python(const std::string& message);
// From a dict of section names and the classes or functions that make their layers.
CustomLayers to_custom_layers(const nb::dict& makers);

void bind_layers(nb::module_& module);
void bind_images(nb::module_& module);
void bind_tracking(nb::module_& module);
void bind_records(nb::module_& module);
void bind_model(nb::module_& module);
void bind_spec(nb::module_& module);
void bind_network(nb::module_& module);
void bind_pooling(nb::module_& module);
void bind_train(nb::module_& module);

}  // namespace dusknet::python
