#include "tools/formats/safetensors_writer.h"

#include <nlohmann/json.hpp>

#include <numeric>
#include "engine/core/file.h"
#include "engine/core/portable.h"

namespace dusknet {

void write_safetensors(const std::string& path, const Metadata& metadata, const std::vector<TensorSource>& tensors) {
  nlohmann::json table;
  table["__metadata__"] = metadata;
  size_t offset = 0;
  for (const TensorSource& tensor : tensors) {
    const size_t end =
        offset + std::accumulate(tensor.shape.begin(), tensor.shape.end(), sizeof(float), std::multiplies());
    table[tensor.name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string header = table.dump();
  header.resize(round_up<size_t>(header.size(), 8), ' ');
  const std::uint64_t length = header.size();
  OutputFile file(path);
  file.write(&length, sizeof length);
  file.write(header);
  for (const TensorSource& tensor : tensors) {
    const std::vector<float> values = tensor.values();
    file.write(values.data(), values.size() * sizeof(float));
  }
  file.commit();
}

}  // namespace dusknet
