#include "tools/vision/lettering.h"

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#pragma GCC diagnostic ignored "-Wunused-function"
#include <stb_easy_font.h>
#include <stb_truetype.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/core/file.h"
#include "engine/core/platform/path.h"
#include "engine/core/text.h"

namespace dusknet {
namespace {

// The system's readable TrueType and OpenType files, plain sans-serif ones first.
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

// A byte that is out of place is passed over.
std::vector<int> code_points(const std::string& text) {
  std::vector<int> points;
  for (const unsigned char byte : text) {
    const int ones = std::countl_one(byte);
    if (ones != 1) points.push_back(byte & (0x7F >> ones));
    if (ones == 1 && !points.empty()) points.back() = (points.back() & 0x7FFF) << 6 | (byte & 0x3F);
  }
  return points;
}

// Fonts are opened only until a letter is found, and only those that gave one are kept.
const stbtt_fontinfo* font_with(int letter) {
  struct Font {
    std::string bytes;
    stbtt_fontinfo info;
  };
  static std::mutex mutex;
  static std::list<Font> open;
  static std::map<int, const stbtt_fontinfo*> known;
  static const std::vector<std::string> files = font_files();
  const std::lock_guard lock(mutex);
  if (known.contains(letter)) return known[letter];
  for (const Font& font : open) {
    if (stbtt_FindGlyphIndex(&font.info, letter) != 0) return known[letter] = &font.info;
  }
  for (const std::string& file : files) {
    Font& font = open.emplace_back(Font{read_file(file, kMaxImageBytes), {}});
    const auto* bytes = reinterpret_cast<const unsigned char*>(font.bytes.data());
    const int offset = font.bytes.size() > 256 ? stbtt_GetFontOffsetForIndex(bytes, 0) : -1;
    if (offset >= 0 && stbtt_InitFont(&font.info, bytes, offset) != 0 && stbtt_FindGlyphIndex(&font.info, letter) != 0)
      return known[letter] = &font.info;
    open.pop_back();
  }
  return known[letter] = nullptr;
}

Bitmap plain_lettering(const std::vector<int>& letters, int height) {
  std::string text;
  for (const int letter : letters) text += letter < ' ' || letter > '~' ? '?' : static_cast<char>(letter);
  struct Vertex {
    float x, y, z;
    unsigned char colour[4];
  };
  std::vector<Vertex> corners(text.size() * 64);  // four for each stroke, in a font about 9 units high
  const size_t strokes = stb_easy_font_print(0, 0, text.data(), nullptr, corners.data(),
                                             static_cast<int>(corners.size() * sizeof(Vertex)));
  const int unit = std::max(1, height / 11);
  Bitmap line{(stb_easy_font_width(text.data()) + 1) * unit, height, 1};
  line.bytes.resize(line.row_bytes() * height);
  const auto pixel = [&](float place, int most) { return clamped(static_cast<int>(place) * unit, 0, most); };
  for (size_t i = 0; i < strokes; ++i) {
    const Vertex &from = corners[4 * i], &to = corners[4 * i + 2];
    for (int y = pixel(from.y + 2, height); y < pixel(to.y + 2, height); ++y) {
      for (int x = pixel(from.x, line.width); x < pixel(to.x, line.width); ++x)
        line.bytes[y * line.row_bytes() + x] = 255;
    }
  }
  return line;
}

}  // namespace

bool can_letter(const std::string& text) {
  return std::ranges::all_of(code_points(text),
                             [](int letter) { return letter <= '~' || font_with(letter) != nullptr; });
}

Bitmap lettering(const std::string& text, int height) {
  constexpr size_t kMostLetters = 60;
  std::vector<int> letters = code_points(text);
  letters.resize(std::min(letters.size(), kMostLetters));
  if (font_with('?') == nullptr) return plain_lettering(letters, height);

  const int em = height * 4 / 5;  // which is also where the baseline lies
  const auto font_and_scale = [&](int& letter) {
    if (font_with(letter) == nullptr) letter = '?';
    return std::pair(font_with(letter), stbtt_ScaleForMappingEmToPixels(font_with(letter), static_cast<float>(em)));
  };
  std::vector<int> pens{0};
  for (int& letter : letters) {
    const auto [font, scale] = font_and_scale(letter);
    int advance = 0;
    stbtt_GetCodepointHMetrics(font, letter, &advance, nullptr);
    pens.push_back(pens.back() + static_cast<int>(std::ceil(static_cast<float>(advance) * scale - 0.3F)));
  }
  Bitmap line{pens.back(), height, 1};
  line.bytes.resize(line.row_bytes() * height);
  for (size_t i = 0; i < letters.size(); ++i) {
    const auto [font, scale] = font_and_scale(letters[i]);
    int wide = 0, high = 0, left = 0, top = 0;
    unsigned char* glyph = stbtt_GetCodepointBitmap(font, scale, scale, letters[i], &wide, &high, &left, &top);
    for (int k = 0; glyph != nullptr && k < wide * high; ++k) {
      const int x = pens[i] + left + k % wide, y = em + top + k / wide;
      if (x < 0 || x >= line.width || y < 0 || y >= height) continue;
      std::uint8_t& coverage = line.bytes[y * line.row_bytes() + x];
      coverage = std::max(coverage, glyph[k]);
    }
    stbtt_FreeBitmap(glyph, nullptr);
  }
  return line;
}

}  // namespace dusknet
