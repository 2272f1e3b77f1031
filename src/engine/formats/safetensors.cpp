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
