// Text and bytes, made safe to put inside other text.
#pragma once

#include <string>

#include "engine/core/error.h"

namespace dusknet {

// For HTML and SVG.
inline std::string html_escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text)
    safe += std::string_view("&<>\"'").find(letter) != std::string_view::npos ? formatted("&#{};", int{letter})
                                                                              : std::string(1, letter);
  return safe;
}

inline std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 3) {
    unsigned group = 0;
    for (size_t j = i; j < i + 3; ++j)
      group = group << 8 | (j < bytes.size() ? static_cast<unsigned char>(bytes[j]) : 0);
    for (size_t digit = 0; digit < 4; ++digit)
      text += i + digit <= bytes.size() ? kDigits[group >> (18 - 6 * digit) & 63] : '=';
  }
  return text;
}

}  // namespace dusknet
