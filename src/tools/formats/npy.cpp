#include "tools/formats/npy.h"

#include <array>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/memory.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key), begin = at == std::string_view::npos ? at : header.find(open, at + key.size());
  if (begin == std::string_view::npos) return {};
  header.remove_prefix(begin + 1);
  return trimmed(header.substr(0, header.find(close)));
}

std::string read_header(InputFile& file) {
  const auto lead = file.size() < 12 ? std::array<char, 8>{} : file.read<std::array<char, 8>>();
  if (std::string_view(lead.data(), kMagic.size()) != kMagic) {
    fail(ErrorKind::data, {file.name()}, "is not a .npy file; write one with numpy.save");
  }
  const size_t length = lead[6] == 1 ? file.read<std::uint16_t>() : file.read<std::uint32_t>();
  if (length > file.remaining()) fail(ErrorKind::data, {file.name()}, "is cut short inside its header");
  std::string header(length, ' ');
  file.read(header.data(), length);
  return header;
}

}  // namespace

Array read_npy(const std::string& path) {
  InputFile file(path);
  const std::string header = read_header(file);
  const std::string_view type = field(header, "'descr'", '\'', '\''), listed = field(header, "'shape'", '(', ')');
  if (type != "<f4") fail(ErrorKind::data, {path}, "holds '{}' values, not float32; save x.astype('float32')", type);
  if (field(header, "'fortran_order'", ':', ',') != "False") {
    fail(ErrorKind::data, {path}, "is in Fortran order; save numpy.ascontiguousarray(x)");
  }
  std::vector<std::int64_t> sides;
  for (const std::string_view item : split(listed, ",")) {
    if (!trimmed(item).empty())
      sides.push_back(static_cast<std::int64_t>(clamped(parse_number(trimmed(item)).value_or(0), 0.0, 1e12)));
  }
  if (sides.size() == 3) sides.insert(sides.begin(), 1);
  if (sides.size() == 2) sides.resize(4, 1);
  if (sides.size() != 4) fail(ErrorKind::data, {path}, "has shape ({}), but (N, C, H, W) is needed", listed);
  Array array;
  try {
    array.shape = checked_shape(sides[0], sides[1], sides[2], sides[3]);
  } catch (const Error& error) {
    fail(ErrorKind::data, {path}, "{}", error.what());
  }
  const size_t bytes = array.shape.count() * sizeof(float);
  if (file.remaining() != bytes) {
    fail(ErrorKind::data, {path}, "has {} bytes of values, but shape ({}) needs {}", file.remaining(), listed, bytes);
  }
  require_memory(bytes, path);
  array.values.resize(array.shape.count());
  file.read(array.values.data(), bytes);
  return array;
}

void write_npy(const std::string& path, const Array& array) {
  const auto [n, c, h, w] = array.shape;
  std::string header =
      formatted("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}, {}, {}{}", n, c, h, w, kNpySignature);
  constexpr size_t kLead = 10;  // magic, version and length; with them the header fills a multiple of 64 bytes
  header.resize(round_up<size_t>(kLead + header.size() + 1, 64) - kLead, ' ');
  header.back() = '\n';
  const std::array<std::uint16_t, 2> version_and_length{1, static_cast<std::uint16_t>(header.size())};
  OutputFile file(path);
  file.write(kMagic);
  file.write(version_and_length.data(), sizeof version_and_length);
  file.write(header);
  file.write(array.values.data(), array.values.size() * sizeof(float));
  file.commit();
}

}  // namespace dusknet
