#include "engine/formats/weights.h"

#include <array>
#include <bit>

#include "engine/core/error.h"

namespace dusknet {

WeightsHeader read_weights_header(InputFile& file) {
  if (file.size() < 16) {
    fail(ErrorKind::weights, {file.name()},
         "has only {} bytes, too few for a weights file; was its download cut short?", file.size());
  }
  const auto [major, minor, revision] = file.read<std::array<std::int32_t, 3>>();
  // PyTorch writes a zip archive, and used to write a pickle.
  if (major == ('P' | 'K' << 8 | 3 << 16 | 4 << 24) || (major & 0xFFFFFF) == 0x8A0280)
    fail(ErrorKind::weights, {file.name()},
         "is a PyTorch file or a zip archive, not Darknet weights; export a PyTorch model to ONNX, and name that file");
  if (minor == 0 && (revision & 0xFFFF) == ('{' | '"' << 8))  // a length, and then JSON
    fail(ErrorKind::weights, {file.name()},
         "is a checkpoint; continue its run with --resume, or name the last.weights beside it");
  // The oldest files hold the learning rate and momentum here, as floats.
  const auto plausible = [](std::int32_t word) { return word >= 0 && std::bit_cast<float>(word) <= 10; };
  const auto text = [](std::int32_t word) {
    for (const char letter : std::bit_cast<std::array<char, 4>>(word)) {
      if ((letter < ' ' || letter > '~') && letter != '\n' && letter != '\r') return false;
    }
    return true;
  };
  if (!plausible(major) || !plausible(minor) || (text(major) && text(minor) && text(revision))) {
    fail(
        ErrorKind::weights, {file.name()},
        "is not a Darknet weights file; check the order of the arguments, and that a download did not save a web page");
  }
  const bool wide_count = major < 1000 && minor < 1000 && major * 10 + minor >= 2;
  return {wide_count ? file.read<std::uint64_t>() : file.read<std::uint32_t>(), major > 1000 || minor > 1000};
}

void write_weights_header(OutputFile& file, std::uint64_t images_seen) {
  constexpr std::array<std::int32_t, 3> kVersion{0, 2, 5};
  file.write(kVersion.data(), sizeof kVersion);
  file.write(&images_seen, sizeof images_seen);
}

}  // namespace dusknet
