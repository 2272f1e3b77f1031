#pragma once

#include <functional>
#include <string>
#include <vector>

#include <optional>
#include "dusknet/layer.h"

namespace dusknet {

/// One GET request, which follows redirects.
struct Download {
  std::string address;
  std::string authorization = {};  ///< That header's value, if any. It is secret, and is for this address's host alone.
  std::string path = {};           ///< The file to write the body to.
};
/// Returns the HTTP status, or throws Error if there was no whole answer.
using Fetch = std::function<int(const Download&)>;

/// Where and at what size a network runs. Here and in the other option structs, set members by name, as in
/// {.threads = 2}: later releases may add some at the end.
struct Options {
  std::string device = "cpu";  ///< Or "cuda", or "cuda:N".
  /// "float32", "int16" or "tf32". By default, on a CPU that gains by it, a Model and train() use int16.
  /// On a GPU train() uses tf32. All else is float32, forward() included.
  std::string precision = {};
  int threads = 0;            ///< 0 means the CPUs that this process may use.
  int width = 0, height = 0;  ///< The network's input; 0 means the cfg's.
  /// Called only during the call that takes these options, and on its thread.
  std::function<void(const std::string&)> on_warning = nullptr;
  std::string names = {};  ///< For a Model: a file with a class on each line. By default, the one that training left.
  std::vector<std::string> class_names = {};  ///< Or else the names themselves.
  /// What an .onnx file expects of its input, if not what its family does: "imagenet", "unit", "signed", "rgb255" or
  /// "bgr255".
  std::string normalization = {};
  /// How to get a pretrained model that is not in the cache. The library has no way of its own.
  Fetch fetch = nullptr;
  CustomLayers layers = {};  ///< Layers and losses of your own, which the network may name.
  /// What an .onnx file's row of outputs is, if it does not say: "classes", of which one is right; "tags", each of
  /// which may be; or "numbers".
  std::string outputs = {};
  /// The share of a photo's shorter side that an .onnx file is shown, from the middle; 0 shows all of the photo.
  std::optional<float> crop = std::nullopt;
  /// As Darknet does, go on with a warning where weights end inside a layer, anchors are missing or names are too many.
  bool lenient = false;
};

}  // namespace dusknet
