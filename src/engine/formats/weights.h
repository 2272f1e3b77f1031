// The header of a Darknet .weights file. Plain float32 blocks follow it, with no shapes.
#pragma once

#include <cstdint>

#include "engine/core/file.h"

namespace dusknet {

struct WeightsHeader {
  std::uint64_t images_seen = 0;
  bool transposed = false;  // the oldest files store [connected] weights as [inputs][outputs]
};

WeightsHeader read_weights_header(InputFile& file);
void write_weights_header(OutputFile& file, std::uint64_t images_seen);

}  // namespace dusknet
