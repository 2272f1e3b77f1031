#include "engine/formats/safetensors.h"

#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/portable.h"

namespace dusknet {
namespace {

constexpr size_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

double byte_count(const std::vector<size_t>& shape, size_t value_bytes = sizeof(float)) {
  auto bytes = static_cast<double>(value_bytes);
  for (const size_t side : shape) bytes *= static_cast<double>(side);
  return bytes;
}

[[noreturn]] void fail_as_damaged(const std::string& path) {
  fail(ErrorKind::weights, {path}, "is cut short, damaged, or not a safetensors file of float32");
}

Safetensors read_tensors(InputFile& file, const nlohmann::json& header) {
  Safetensors contents;
  std::multimap<size_t, std::pair<std::string, double>> by_offset;  // to the name and the bytes
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      contents.metadata = entry.get<Metadata>();
      continue;
    }
    const auto type = entry.at("dtype").get<std::string>();
    if (type != "F32" && type != "I64")
      fail(ErrorKind::weights, {file.name()}, "holds '{}' as {}; save the model in float32", name, type);
    const auto shape = entry.at("shape").get<std::vector<size_t>>();
    if (type == "F32") contents.tensors[name].shape = shape;
    if (const double bytes = byte_count(shape, type == "F32" ? 4 : 8); bytes > 0)
      by_offset.insert({entry.at("data_offsets").at(0).get<size_t>(), {name, bytes}});
  }
  const size_t total = file.remaining();
  for (const auto& [offset, stored] : by_offset) {
    const auto& [name, bytes] = stored;
    if (offset != total - file.remaining() || bytes > static_cast<double>(file.remaining()))
      fail_as_damaged(file.name());
    std::vector<float> values(static_cast<size_t>(bytes) / sizeof(float));
    file.read(values.data(), static_cast<size_t>(bytes));
    if (contents.tensors.contains(name)) contents.tensors[name].values = std::move(values);
  }
  if (file.remaining() != 0) fail_as_damaged(file.name());
  return contents;
}

}  // namespace

void write_safetensors(const std::string& path, const Metadata& metadata, const std::vector<TensorSource>& tensors) {
  nlohmann::json table;
  table["__metadata__"] = metadata;
  size_t offset = 0;
  for (const TensorSource& tensor : tensors) {
    const size_t end = offset + static_cast<size_t>(byte_count(tensor.shape));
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

bool looks_like_safetensors(const std::string& path) {
  InputFile file(path);
  return file.size() > 8 && file.read<std::uint64_t>() < kMaxHeaderBytes && file.read<char>() == '{';
}

Safetensors read_safetensors(const std::string& path) {
  InputFile file(path);
  const auto length = file.size() < 8 ? 0 : file.read<std::uint64_t>();
  if (length > std::min(file.remaining(), kMaxHeaderBytes)) fail_as_damaged(path);
  std::string header(length, ' ');
  file.read(header.data(), length);
  try {
    return read_tensors(file, nlohmann::json::parse(header));
  } catch (const nlohmann::json::exception&) {
    fail_as_damaged(path);
  }
}

}  // namespace dusknet
