// The numbers are those of the fields in onnx.proto.

#include "tools/onnx/model_file.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <protozero/pbf_reader.hpp>

#include "engine/core/error.h"
#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/portable.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// A field's number, for a switch. With another wire type than the one it should have, it matches no case.
constexpr std::uint32_t bytes_field(int number) {
  return protozero::tag_and_type(number, pbf_wire_type::length_delimited);
}
constexpr std::uint32_t varint_field(int number) { return protozero::tag_and_type(number, pbf_wire_type::varint); }
constexpr std::uint32_t float_field(int number) { return protozero::tag_and_type(number, pbf_wire_type::fixed32); }

// Calls visit(reader) at each field of that number.
template <class Visit>
void for_field(pbf_reader message, int number, const Visit& visit) {
  while (message.next(number, pbf_wire_type::length_delimited)) visit(message.get_message());
}

// One item of a repeated field, or a packed run of them.
template <class T>
void add_integers(pbf_reader& field, std::vector<T>& to) {
  if (field.wire_type() == pbf_wire_type::varint) return to.push_back(static_cast<T>(field.get_int64()));
  for (const std::int64_t value : field.get_packed_int64()) to.push_back(static_cast<T>(value));
}

void add_floats(pbf_reader& field, std::vector<float>& to) {
  if (field.wire_type() == pbf_wire_type::fixed32) return to.push_back(field.get_float());
  for (const float value : field.get_packed_float()) to.push_back(value);
}

void add_entry(pbf_reader entry, std::map<std::string, std::string>& to) {
  std::array<std::string, 2> pair;
  while (entry.next()) {
    if (entry.tag_and_type() != bytes_field(1) && entry.tag_and_type() != bytes_field(2)) {
      entry.skip();
    } else {
      std::string& part = pair[entry.tag() - 1];
      part = entry.get_string();
    }
  }
  to[pair[0]] = pair[1];
}

// A sign, 5 bits of exponent and 10 of fraction.
float from_half(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31), fraction = static_cast<int>(bits & 1023);
  const float size =
      exponent == 31 ? INFINITY
                     : std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

template <class T>
void add_raw(std::string_view bytes, std::vector<float>& to) {
  to.resize(bytes.size() / sizeof(T));
  for (size_t i = 0; i < to.size(); ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    to[i] = static_cast<float>(value);
  }
}

// Only a file beside the model is read, so that a model cannot make us copy others into its weights.
std::string external_bytes(std::map<std::string, std::string> where, const std::string& model, size_t& budget) {
  const std::string& name = where["location"];
  const std::string path = Path(model).replace_filename(name);
  if (name.find_first_of("/\\:") != std::string::npos || name.starts_with('.') || !is_file(path))
    fail(ErrorKind::weights, {}, "keeps its weights in '{}', which must lie beside it", name);
  const auto size = static_cast<double>(InputFile(path).size());
  const double offset = parse_number(where["offset"]).value_or(0),
               length = parse_number(where["length"]).value_or(size - offset);
  if (offset < 0 || length < 0 || offset + length > size || length > static_cast<double>(budget))
    fail(ErrorKind::weights, {}, "its weights in {} are cut short, or past the limit of 2 GB", path);
  std::string bytes(static_cast<size_t>(length), '\0');
  budget -= bytes.size();
  std::ifstream(Path(path), std::ios::binary)
      .seekg(static_cast<std::streamoff>(offset))
      .read(bytes.data(), std::ssize(bytes));
  return bytes;
}

class Parser {
 public:
  explicit Parser(const std::string& path) : path_(path) {}

  OnnxFile model(pbf_reader model) {
    while (model.next()) {
      switch (model.tag_and_type()) {
        case bytes_field(2): file_.producer = model.get_string(); break;
        case bytes_field(7): graph(model.get_view()); break;
        case bytes_field(8): opset(model.get_message()); break;
        case bytes_field(14): add_entry(model.get_message(), file_.metadata); break;
        default: model.skip();
      }
    }
    return std::move(file_);
  }

 private:
  void opset(pbf_reader set) {
    for (pbf_reader copy = set; copy.next(1, pbf_wire_type::length_delimited);) {
      if (const std::string domain = copy.get_string(); !domain.empty() && domain != "ai.onnx") return;
    }
    if (set.next(2, pbf_wire_type::varint)) file_.opset = set.get_int64();
  }

  void graph(protozero::data_view bytes) {
    constexpr size_t kMostNodes = 50'000;
    const pbf_reader graph(bytes);
    file_.graph_checksum = graph_checksum({bytes.data(), bytes.size()});
    for_field(graph, 5,
              [&](pbf_reader initializer) { file_.constants[name_of(initializer, 8)] = tensor(initializer); });
    for_field(graph, 1, [&](pbf_reader own) {
      if (file_.nodes.size() == kMostNodes) fail(ErrorKind::weights, {}, "is past the limit of {} nodes", kMostNodes);
      node(own);
    });
    for_field(graph, 11, [&](pbf_reader input) {
      if (!file_.constants.contains(name_of(input, 1))) file_.inputs[name_of(input, 1)] = sides_of(input);
    });
    for_field(graph, 12, [&](pbf_reader output) { file_.outputs.push_back(name_of(output, 1)); });
  }

  static std::string name_of(pbf_reader message, int field) {
    return message.next(field, pbf_wire_type::length_delimited) ? message.get_string() : "";
  }

  // ValueInfoProto{TypeProto{Tensor{TensorShapeProto{Dimension{dim_value}...}}}}
  static Integers sides_of(pbf_reader info) {
    for (const int field : {2, 1, 2})
      info = info.next(field, pbf_wire_type::length_delimited) ? info.get_message() : pbf_reader();
    Integers sides;
    for_field(info, 1, [&](pbf_reader side) {
      sides.push_back(side.next(1, pbf_wire_type::varint) ? std::max<std::int64_t>(side.get_int64(), 0) : 0);
    });
    return sides;
  }

  OnnxArray tensor(pbf_reader message) {
    enum Type { kFloat32 = 1, kUint8 = 2, kInt8 = 3, kInt32 = 6, kInt64 = 7, kBool = 9, kFloat16 = 10, kFloat64 = 11 };
    OnnxArray array;
    int type = 0;
    protozero::data_view raw;
    std::map<std::string, std::string> where;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case varint_field(1):
        case bytes_field(1): add_integers(message, array.sides); break;
        case varint_field(2): type = message.get_int32(); break;
        case float_field(4):
        case bytes_field(4): add_floats(message, array.values); break;
        case varint_field(5):
        case bytes_field(5):
        case varint_field(7):
        case bytes_field(7): add_integers(message, array.values); break;
        case bytes_field(9): raw = message.get_view(); break;
        case bytes_field(13): add_entry(message.get_message(), where); break;
        default: message.skip();
      }
    }
    const std::string external = where.empty() ? "" : external_bytes(where, path_, external_budget_);
    if (const std::string_view bytes = where.empty() ? std::string_view(raw.data(), raw.size()) : external;
        !bytes.empty()) {
      if (type == kFloat32) add_raw<float>(bytes, array.values);
      if (type == kFloat64) add_raw<double>(bytes, array.values);
      if (type == kFloat16) add_raw<std::uint16_t>(bytes, array.values);
      if (type == kInt64) add_raw<std::int64_t>(bytes, array.values);
      if (type == kInt32) add_raw<std::int32_t>(bytes, array.values);
      if (type == kInt8) add_raw<std::int8_t>(bytes, array.values);
      if (type == kUint8 || type == kBool) add_raw<std::uint8_t>(bytes, array.values);
    }
    if (type == kFloat16) {
      for (float& value : array.values) value = from_half(static_cast<unsigned>(clamped(value, 0.0F, 65535.0F)));
    }
    if (array.values.size() != OnnxArray::count(array.sides))
      fail(ErrorKind::weights, {},
           "has a tensor that is damaged, or of a type that we do not read ({}); export it in float32", type);
    array.whole = type != kFloat32 && type != kFloat16 && type != kFloat64;
    return array;
  }

  void attribute(pbf_reader message, OnnxNode& node) {
    const std::string name = name_of(message, 1);
    OnnxArray array;
    bool is_tensor = false, is_list = false;
    while (message.next()) {
      const std::uint32_t field = message.tag_and_type();
      is_list |= message.tag() == 7 || message.tag() == 8;
      if (field == float_field(2) || field == float_field(7) || field == bytes_field(7)) {
        add_floats(message, array.values);
      } else if (field == varint_field(3) || field == varint_field(8) || field == bytes_field(8)) {
        add_integers(message, array.values);
        array.whole = true;
      } else if (field == bytes_field(4)) {
        node.words[name] = message.get_string();
      } else if (field == bytes_field(5)) {
        array = tensor(message.get_message());
        is_tensor = true;
      } else {
        message.skip();
      }
    }
    if (!is_tensor && !is_list) array.values.resize(1);  // a writer may leave out a 0
    if (is_list) array.sides = {std::ssize(array.values)};
    if (array.values.size() == OnnxArray::count(array.sides)) node.numbers[name] = std::move(array);
  }

  void node(pbf_reader message) {
    OnnxNode node{.op = name_of(message, 4), .name = name_of(message, 3)};
    if (const std::string domain = name_of(message, 7); !domain.empty() && domain != "ai.onnx")
      node.op = domain + '.' + node.op;
    for (const int field : {1, 2}) {
      std::vector<std::string>& names = field == 1 ? node.inputs : node.outputs;
      for (pbf_reader copy = message; copy.next(field, pbf_wire_type::length_delimited);)
        names.push_back(copy.get_string());
    }
    for_field(message, 5, [&](pbf_reader own) { attribute(own, node); });
    if (node.outputs.empty()) return;
    if (node.name.empty()) node.name = node.outputs[0];
    if (node.op == "Constant" && node.numbers.size() == 1) {
      file_.constants[node.outputs[0]] = std::move(node.numbers.begin()->second);
    } else {
      file_.nodes.push_back(std::move(node));
    }
  }

  const std::string& path_;
  size_t external_budget_ = kMaxOnnxBytes;
  OnnxFile file_;
};

}  // namespace

size_t OnnxArray::count(const Integers& sides) {
  constexpr size_t kMostAxes = 8;
  double product = 1, without_zeros = 1;
  for (const std::int64_t side : sides) {
    product *= side < 0 ? NAN : static_cast<double>(side);
    without_zeros *= std::max(static_cast<double>(side), 1.0);
  }
  if (std::isnan(product) || without_zeros > 0x1p28 || sides.size() > kMostAxes)
    fail(ErrorKind::weights, {}, "has a tensor past the limit of 2^28 values and 8 axes");
  return static_cast<size_t>(product);
}

Integers OnnxArray::integers() const {
  Integers list;
  for (const float value : values)
    list.push_back(std::isnan(value) ? 0 : static_cast<std::int64_t>(clamped(value, -0x1p30F, 0x1p30F)));
  return list;
}

float OnnxNode::real(const std::string& attribute, float absent) const {
  const auto found = numbers.find(attribute);
  return found == numbers.end() || found->second.values.empty() ? absent : found->second.values[0];
}

std::int64_t OnnxNode::integer(const std::string& attribute, std::int64_t absent) const {
  const Integers list = integers(attribute);
  return list.empty() ? absent : list[0];
}

Integers OnnxNode::integers(const std::string& attribute, const Integers& absent) const {
  return numbers.contains(attribute) ? numbers.at(attribute).integers() : absent;
}

std::string OnnxNode::word(const std::string& attribute, const std::string& absent) const {
  return words.contains(attribute) ? words.at(attribute) : absent;
}

OnnxFile parse_onnx(std::string_view bytes, const std::string& path) {
  try {
    OnnxFile file = Parser(path).model(pbf_reader(bytes.data(), bytes.size()));
    if (file.opset > 0 && !file.outputs.empty()) return file;
  } catch (const protozero::exception&) {
    // It gets the same message as a file with no graph.
  } catch (const Error& error) {
    fail(error.kind(), {path}, "{}", error.what());
  }
  fail(ErrorKind::weights, {path}, "is cut short, or is not an ONNX file; download or export it again");
}

}  // namespace dusknet
