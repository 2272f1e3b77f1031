// Holds docs/cfg.md to the layer table.

#include <set>

#include "formats/file.h"
#include "formats/text.h"
#include "support/rig.h"

namespace dusknet {
namespace {

using Names = std::set<std::string>;

// The keys under every heading that names the kind. They are in backticks, in a table's first column.
Names documented_keys(std::string_view kind) {
  Names keys;
  bool applies = false, has_heading = false;
  for (const Line& line : read_lines(DUSKNET_SOURCE "/docs/cfg.md")) {
    if (line.text.starts_with("## ")) {
      const bool named = line.text.find(formatted("[{}]", kind)) != std::string::npos;
      has_heading |= named;
      applies = named || (kind != "net" && line.text == "## Every layer");
    }
    if (!applies || !line.text.starts_with("| `")) continue;
    const std::vector<std::string_view> pieces = split(split(line.text, "|")[1], "`");
    for (size_t i = 1; i < pieces.size(); i += 2) keys.emplace(pieces[i]);
  }
  CHECK(has_heading);
  return keys;
}

std::string listed(const Names& names) {
  std::string text;
  for (const std::string& name : names) text += name + ' ';
  return text;
}

TEST_CASE("the reference has exactly the keys that each section reads") {
  std::vector<std::string_view> kinds = layer_kinds();
  kinds.emplace_back("net");
  for (const std::string_view kind : kinds) {
    INFO(std::string(kind));
    const Section section{std::string(kind), {}, {{"from", "0"}, {"layers", "0"}}};
    std::vector<std::string_view> asked;
    TrainingNotes notes;
    const Warn warn = ignore_warning;
    const Keys keys(section, asked, notes, warn);
    if (kind == "net") {
      read_recipe(keys, 1);
      asked.insert(asked.end(), {"width", "height", "channels", "inputs", "letter_box"});
    } else {
      make_layer(section, {keys, 1});
    }
    CHECK(listed(documented_keys(kind)) == listed({asked.begin(), asked.end()}));
  }
}

}  // namespace
}  // namespace dusknet
