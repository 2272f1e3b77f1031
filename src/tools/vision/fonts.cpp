#include "tools/vision/fonts.h"

#include <algorithm>
#include <fstream>

#include "engine/core/platform/path.h"
#include "engine/core/text.h"

namespace dusknet {

std::vector<std::string> font_files() {
  namespace fs = std::filesystem;
  const auto under = [](const char* variable, const char* folder) {
    return std::getenv(variable) != nullptr ? Path(std::getenv(variable)) / folder : Path();
  };
  constexpr std::string_view kBest[] = {
      "dejavusans.ttf",          "arial.ttf", "liberationsans-regular.ttf", "notosans-regular.ttf",
      "notosanscjk-regular.ttc", "msyh.ttc"};
  std::vector<std::pair<ptrdiff_t, std::string>> ranked;
  for (const Path& folder : {Path("/usr/share/fonts"), Path("/usr/local/share/fonts"), Path("/System/Library/Fonts"),
                             under("HOME", ".local/share/fonts"), under("WINDIR", "Fonts")}) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
      const std::string name = lowered(entry->path().filename().string());
      if ((name.ends_with(".ttf") || name.ends_with(".ttc") || name.ends_with(".otf")) && std::ifstream(entry->path()))
        ranked.emplace_back(std::ranges::find(kBest, name) - kBest, entry->path().string());
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::string> files(ranked.size());
  std::ranges::transform(ranked, files.begin(), [](const auto& font) { return font.second; });
  return files;
}

}  // namespace dusknet
