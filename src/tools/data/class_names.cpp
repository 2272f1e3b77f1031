#include "tools/data/class_names.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

std::string plain_spelling(const std::string& name) {
  constexpr std::pair<std::string_view, const char*> kDarknets[] = {{"aeroplane", "airplane"},
                                                                    {"motorbike", "motorcycle"},
                                                                    {"sofa", "couch"},
                                                                    {"tvmonitor", "tv"},
                                                                    {"hairdryer", "hairdrier"}};
  std::string plain = lowered(name);
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  for (const auto& [darknets, cocos] : kDarknets) {
    if (plain == darknets) return cocos;
  }
  return plain.empty() ? name : plain;
}

}  // namespace

std::vector<std::string> tidied_names(const std::vector<std::string>& names) {
  constexpr std::string_view kMarkOfUtf8 = "\xEF\xBB\xBF";
  const std::set<std::string> given(names.begin(), names.end());
  std::set<std::string> made;
  std::vector<std::string> tidied;
  for (const std::string& name : names) {
    std::string line = name;
    while (line.starts_with(kMarkOfUtf8)) line.erase(0, kMarkOfUtf8.size());
    std::ranges::replace_if(
        line, [](char letter) { return letter == '\n' || letter == '\r' || letter == '\0'; }, ' ');
    line = printable(trimmed(line));
    if (line.empty()) line = std::to_string(tidied.size());
    if (line != name && (given.contains(line) || !made.insert(line).second)) line += formatted(" ({})", tidied.size());
    tidied.push_back(line);
  }
  return tidied;
}

std::vector<int> match_classes(const std::vector<std::string>& names, const std::vector<std::string>& known) {
  std::vector<int> places(names.size(), kNoClass);
  for (const bool exact : {true, false}) {
    // In order, so that ImageNet's two classes named "crane" each find their own.
    const std::set<int> taken(places.begin(), places.end());
    std::multimap<std::string, int> free;
    for (int id = 0; id < std::ssize(known); ++id) {
      if (!taken.contains(id)) free.emplace(exact ? known[id] : plain_spelling(known[id]), id);
    }
    for (size_t i = 0; i < names.size(); ++i) {
      const auto [found, end] = free.equal_range(exact ? names[i] : plain_spelling(names[i]));
      if (places[i] != kNoClass || found == end) continue;
      places[i] = found->second;
      free.erase(found);
    }
  }
  return places;
}

}  // namespace dusknet
