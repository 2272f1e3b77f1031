// The keys that docs/cfg.md lists.
#pragma once

#include <set>
#include <string>

#include "engine/core/text.h"
#include "support/checks.h"

namespace dusknet {

enum class KeyUse { any, implemented };

// The keys under every heading that names the kind. They are in backticks, in a table's first column.
inline std::set<std::string> documented_keys(std::string_view kind, KeyUse use) {
  std::set<std::string> keys;
  bool applies = false, has_heading = false;
  for (const Line& line : read_lines(DUSKNET_SOURCE "/docs/cfg.md")) {
    if (line.text.starts_with("## ")) {
      const bool named = lowered(line.text).find(formatted("[{}]", kind)) != std::string::npos;
      has_heading |= named;
      applies = named || (kind != "net" && line.text == "## Every layer");
    }
    if (!applies || !line.text.starts_with("| `")) continue;
    const std::vector<std::string_view> cells = split(line.text, "|"), pieces = split(cells[1], "`");
    const std::string_view meaning = trimmed(cells[3]).substr(0, 7);
    if (use == KeyUse::implemented && (meaning == "refused" || meaning == "skipped" || meaning == "ignored")) continue;
    for (size_t i = 1; i < pieces.size(); i += 2) keys.emplace(pieces[i]);
  }
  CHECK(has_heading);
  return keys;
}

}  // namespace dusknet
