// The forms that a picture may take.

#include "binding.h"

namespace dusknet::python {
namespace {

// Floats are refused, since they might run to 1 or to 255.
template <bool kCopies>
Image from_pixels(const AnyArray& pixels, bool blue_first) {
  const std::vector<int> sides = shape_of(pixels);
  const int channels = sides.size() == 2 ? 1 : sides.size() == 3 ? sides[2] : 0;
  if (pixels.dtype() != nb::dtype<std::uint8_t>() || (channels != 1 && channels != 3 && channels != 4))
    throw Error(ErrorKind::argument,
                "pixels must be uint8, shaped (height, width) or (height, width, 1, 3 or 4 channels)");
  using enum PixelFormat;
  const PixelFormat format = channels == 1   ? grey
                             : channels == 3 ? (blue_first ? bgr : rgb)
                                             : (blue_first ? bgra : rgba);
  const std::span bytes(static_cast<const std::uint8_t*>(pixels.data()), pixels.size());
  if (!kCopies) return Image::view_of(bytes, sides[1], sides[0], format, 0, std::make_shared<AnyArray>(pixels));
  return without_gil([&] { return Image::from_pixels(bytes, sides[1], sides[0], format); });
}

Image load(const Path& path) {
  return without_gil([&] { return Image::load(path); });
}

Image decode(const nb::bytes& file) {
  return without_gil([bytes = span_of(file)] { return Image::decode(bytes); });
}

// Upright, as the same file would be by its path: PIL leaves EXIF's orientation to its caller.
Image from_pil(const PilImage& stored) {
  const nb::object image = nb::module_::import_("PIL.ImageOps").attr("exif_transpose")(stored);
  const auto mode = nb::cast<std::string>(image.attr("mode"));
  if (!mode.starts_with('I') && mode != "F")
    return from_pixels<false>(nb::cast<AnyArray>(nb::module_::import_("numpy").attr("asarray")(
                                  mode == "RGB" || mode == "L" ? image : image.attr("convert")("RGBA"))),
                              false);
  const nb::object file = nb::module_::import_("io").attr("BytesIO")();  // convert() would clip 16 bits to 255
  image.attr("save")(file, "PNG");
  return decode(nb::bytes(file.attr("getvalue")()));
}

}  // namespace

std::span<const std::byte> span_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

Image to_image(const Picture& picture, bool bgr) {
  if (const auto* image = std::get_if<PilImage>(&picture)) return from_pil(*image);
  if (const auto* path = std::get_if<Path>(&picture)) return load(*path);
  if (const auto* file = std::get_if<nb::bytes>(&picture)) return decode(*file);
  if (const auto* array = std::get_if<AnyArray>(&picture)) {
    const bool is_file = array->ndim() == 1 && array->itemsize() == 1;  // such as a bytearray
    return is_file ? decode(nb::bytes(array->data(), array->size())) : from_pixels<false>(*array, bgr);
  }
  if (std::get<Image*>(picture) == nullptr) throw Error(ErrorKind::argument, "an image is None");
  return *std::get<Image*>(picture);
}

void bind_images(nb::module_& module) {
  nb::class_<Image>(module, "Image", "Decoded pixels.")
      .def_static("load", load, "path"_a, "A picture's file, turned upright.")
      .def_static("decode", decode, "file_bytes"_a)
      .def_static("from_pixels", from_pixels<true>, "pixels"_a, nb::kw_only(), "bgr"_a = false,
                  "Copies uint8 of height x width x channels. OpenCV's are BGR.")
      .def_prop_ro("width", &Image::width)
      .def_prop_ro("height", &Image::height)
      .def(
          "save", [](const Image& image, const Path& path) { without_gil([&] { image.save(path); }); }, "path"_a,
          "As JPEG if the name ends so, and otherwise as PNG.")
      .def(
          "rgb",
          [](const Image& image) {
            return to_numpy(image.rgb(), std::array{image.height(), image.width(), 3});
          },
          "A copy, as uint8 of height x width x RGB.")
      .def(
          "__array__",
          [](nb::handle self, nb::handle dtype, nb::handle /*copy*/) {
            return nb::module_::import_("numpy").attr("asarray")(self.attr("rgb")(), dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none(), "So that numpy.asarray() gives rgb().");
}

}  // namespace dusknet::python
