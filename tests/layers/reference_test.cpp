// Holds docs/cfg.md to the layer table.

#include <set>

#include "support/reference.h"
#include "support/rig.h"

namespace dusknet {
namespace {

using KeyNames = std::set<std::string>;

std::string listed(const KeyNames& names) {
  std::string text;
  for (const std::string& name : names) text += name + ' ';
  return text;
}

TEST_CASE("the reference has exactly the keys that each section reads") {
  std::vector<std::string_view> kinds = layer_kinds();
  kinds.emplace_back("net");
  for (const std::string_view kind : kinds) {
    INFO(std::string(kind));
    const Section section{.name = std::string(kind), .inputs = {0, 0}};
    KeyLog log;
    std::vector<std::string>& asked = log.asked;
    const std::string file;
    const Keys keys(section, file, log);
    if (kind == "net") {
      read_train_config(keys, 1);
      asked.insert(asked.end(), {"width", "height", "channels", "inputs", "letter_box", "letter_box_fill",
                                 "letter_box_place", "letter_box_trim", "center_crop", "interpolation", "task"});
    } else {
      make_layer({section, keys, 1});
    }
    CHECK(listed(documented_keys(kind, KeyUse::any)) == listed({asked.begin(), asked.end()}));
  }
}

}  // namespace
}  // namespace dusknet
