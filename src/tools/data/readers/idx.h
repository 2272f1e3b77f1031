// MNIST-style IDX files of unsigned bytes, gzipped or not.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace dusknet {

struct IdxArray {
  std::vector<int> sides;
  std::vector<std::uint8_t> values;
};

IdxArray read_idx(const std::string& path);

}  // namespace dusknet
