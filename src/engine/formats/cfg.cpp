// The syntax of .cfg files: text to a NetworkSpec, and back.

#include <algorithm>
#include <utility>

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "engine/formats/keys.h"

namespace dusknet {
namespace {

constexpr size_t kMaxSections = 20000, kMaxKeys = 1000;

std::string without_spaces(std::string_view text) {
  std::string tight(text);
  std::erase_if(tight, [](char letter) { return letter == ' ' || letter == '\t'; });
  return tight;
}

// Darknet deletes every space, so "10 20" is 1020.
bool has_gap_within_item(std::string_view value) {
  return std::ranges::any_of(split(value, ","), [](std::string_view item) {
    return trimmed(item).find_first_of(" \t") != std::string_view::npos;
  });
}

std::string section_name(const std::string& header, bool commented, const Place& place, const Warn& warn) {
  if (header.find(']') != header.size() - 1) {
    fail(ErrorKind::cfg, place, "'{}' is not a section name; write it alone on its line, as in [convolutional]",
         header);
  }
  std::string name = header.substr(1, header.size() - 2);
  if (commented)
    warn(located(place, formatted("read as [{}]; Darknet would not know it with a comment after it", name)));
  return name;
}

// Nothing if the line is ignored.
std::optional<Key> parse_key(const Section& section, std::string_view code, bool commented, const Place& place,
                             const Warn& warn) {
  const auto note = [&](const std::string& message) { warn(located(place, message)); };
  const size_t equals = code.find('=');
  if (equals == std::string_view::npos) {
    fail(ErrorKind::cfg, place, "'{}' is neither key=value nor a [section]; mend it, or start the line with #", code);
  }
  Key key(without_spaces(code.substr(0, equals)), without_spaces(code.substr(equals + 1)));
  if (key.value.empty()) {
    note(formatted("'{}' has no value and is ignored", key.name));
    return std::nullopt;
  }
  if (const Key* first = section.find(key.name)) {
    note(formatted("'{}' is given twice; the first, {} on line {}, wins", key.name, first->value, first->origin.line));
    return std::nullopt;
  }
  if (has_gap_within_item(code.substr(equals + 1)))
    note(formatted("read as {}={}, without its spaces, as Darknet does; is a comma missing?", key.name, key.value));
  if (key.value.ends_with(',')) {
    key.value.pop_back();
    note(formatted("the comma after '{}' is ignored; Darknet would add a 0 to a list", key.value));
  }
  if (commented && !parse_number(split(key.value, ",").back())) {
    note(formatted("read as {}={}; Darknet would take the comment for part of the name and use a default", key.name,
                   key.value));
  }
  if (section.keys.size() == kMaxKeys) fail(ErrorKind::cfg, place, "a section may have at most {} keys", kMaxKeys);
  return key;
}

bool is_route(const Section& layer) { return lowered(layer.name) == "route"; }

// A [route] names all its inputs. Any other layer reads the one before it, and names the rest.
const char* inputs_key(const Section& layer) { return is_route(layer) ? "layers" : "from"; }

// Layers that are near are named by their distance, as people write them.
std::string inputs_value(const Section& layer, int number) {
  constexpr int kNear = 9;
  std::string list;
  for (size_t i = is_route(layer) ? 0 : 1; i < layer.inputs.size(); ++i) {
    const int source = layer.inputs[i];
    list += formatted("{}{}", list.empty() ? "" : ",", number - source <= kNear ? source - number : source);
  }
  return list;
}

// Whether the layer's layers= or from= names exactly its inputs.
bool key_names_inputs(const Section& layer, int number) {
  std::vector<int> named;
  if (!is_route(layer)) named.push_back(number - 1);
  if (const Key* key = layer.find(inputs_key(layer))) {
    for (const std::string_view item : split(key->value, ",")) {
      const auto written = static_cast<int>(std::clamp(parse_number(item).value_or(number), -1e9, 1e9));
      named.push_back(written < 0 ? number + written : written);
    }
  }
  return named == layer.inputs;
}

void print_line(std::string& text, const std::string& code, const NetworkSpec::Origin& origin) {
  if (code.find_first_of("#;\r\n") != std::string::npos)
    fail(ErrorKind::cfg, {}, "'{}' cannot be written to a cfg, since it has a #, a ; or a line break", code);
  text += formatted("{}{}{}{}\n", origin.above, code, origin.comment.empty() ? "" : " ", origin.comment);
}

void print_section(std::string& text, const Section& section) {
  print_line(text, formatted("[{}]", section.name), section.origin);
  for (const Key& key : section.keys) print_line(text, formatted("{}={}", key.name, key.value), key.origin);
}

}  // namespace

NetworkSpec::Key::Key(std::string key, float number) : Key(std::move(key), formatted("{}", number)) {}
NetworkSpec::Key::Key(std::string key, double number) : Key(std::move(key), formatted("{}", number)) {}

const Key* NetworkSpec::Section::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &Key::name);
  return found == keys.end() ? nullptr : &*found;
}

void NetworkSpec::Section::set(const std::vector<Key>& changed) {
  for (const Key& key : changed) {
    const auto found = std::ranges::find(keys, key.name, &Key::name);
    (found == keys.end() ? keys.emplace_back(key) : *found).value = key.value;
  }
}

NetworkSpec NetworkSpec::parse(std::string_view cfg, const std::string& file, const OnWarning& on_warning) {
  const Warn warn = on_warning ? on_warning : ignore_warning;
  std::vector<Section> sections;
  std::string above;
  for (int previous = 0; const Line& line : split_lines(cfg, file)) {
    if (line.number > std::exchange(previous, line.number) + 1) above += '\n';
    const Place place{file, line.number};
    const size_t end = std::min(line.text.find_first_of("#;"), line.text.size());
    const std::string_view code = trimmed(std::string_view(line.text).substr(0, end));
    const bool commented = end < line.text.size();
    const auto origin = [&] {
      return Origin{.line = line.number, .above = std::exchange(above, {}), .comment = line.text.substr(end)};
    };
    if (code.empty()) {
      above += line.text + '\n';
    } else if (code.front() == '[') {
      if (sections.size() == kMaxSections)
        fail(ErrorKind::cfg, place, "a cfg may have at most {} sections", kMaxSections);
      sections.push_back({.name = section_name(without_spaces(code), commented, place, warn), .origin = origin()});
    } else if (sections.empty()) {
      fail(ErrorKind::cfg, place, "a cfg must begin with [net], not with '{}'; is this the right file?",
           code.substr(0, 60));
    } else if (const std::optional<Key> key = parse_key(sections.back(), code, commented, place, warn)) {
      sections.back().keys.emplace_back(*key).origin = origin();
    } else {
      above += formatted("# {}\n", line.text);
    }
  }
  if (sections.empty()) fail(ErrorKind::cfg, {file}, "is empty; a cfg begins with [net]");
  NetworkSpec spec{.net = sections[0], .file = file, .last_comments = above};
  for (size_t i = 1; i < sections.size(); ++i) spec.add(std::move(sections[i]));
  return spec;
}

NetworkSpec NetworkSpec::load(const std::string& cfg_path, const OnWarning& on_warning) {
  return parse(read_file(cfg_path, kMaxCfgBytes), cfg_path, on_warning);
}

int NetworkSpec::add(Section layer) {
  const auto number = static_cast<int>(layers.size());
  if (layer.inputs.empty()) {
    KeyLog log;
    const Keys keys(layer, file, log);
    if (!is_route(layer)) layer.inputs.push_back(number - 1);
    for (const int written : keys.integers(inputs_key(layer)))
      layer.inputs.push_back(keys.earlier_layer(inputs_key(layer), written, number));
  } else if (!is_route(layer) && layer.inputs[0] != number - 1) {
    layer.inputs[0] = add({.name = "route", .inputs = {layer.inputs[0]}});
  }
  layers.push_back(std::move(layer));
  return static_cast<int>(layers.size()) - 1;
}

std::string NetworkSpec::text() const {
  std::string cfg;
  print_section(cfg, net);
  for (int number = 0; number < std::ssize(layers); ++number) {
    require_cfg_order(*this, number);
    Section layer = without_tensors(layers[number]);
    if (!key_names_inputs(layer, number)) {
      std::erase_if(layer.keys, [&](const Key& key) { return key.name == inputs_key(layer); });
      if (const std::string list = inputs_value(layer, number); !list.empty())
        layer.keys.insert(layer.keys.begin(), {inputs_key(layer), list});
    }
    if (layer.origin.line == 0) cfg += formatted("\n# {}\n", number);
    print_section(cfg, layer);
  }
  return cfg + last_comments;
}

void require_cfg_order(const NetworkSpec& spec, int number) {
  const Section& layer = spec.layers[number];
  const Place place{spec.file, layer.origin.line};
  if (!is_route(layer) && (layer.inputs.empty() || layer.inputs[0] != number - 1))
    fail(ErrorKind::cfg, place,
         "layer {} must have the layer before it as its first input; NetworkSpec::add sees to that", number);
  for (size_t i = is_route(layer) ? 0 : 1; i < layer.inputs.size(); ++i) {
    if (layer.inputs[i] < 0 || layer.inputs[i] >= number)
      fail(ErrorKind::cfg, place,
           "layer {} reads layer {}, but can use only the layers before it, counted from 0; to read the input again, "
           "begin with an [empty] layer",
           number, layer.inputs[i]);
  }
}

Section without_tensors(const Section& layer) {
  return {.name = layer.name, .keys = layer.keys, .inputs = layer.inputs, .origin = layer.origin};
}

}  // namespace dusknet
