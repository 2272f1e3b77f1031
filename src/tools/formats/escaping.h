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

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// It passes over line ends and padding.
inline std::string from_base64(std::string_view text) {
  std::string bytes;
  size_t group = 0, bits = 0;
  for (const char letter : text) {
    const size_t digit = kBase64Digits.find(letter);
    if (digit == std::string_view::npos) continue;
    group = group << 6 | digit;
    bits += 6;
    if (bits >= 8) bytes += static_cast<char>(group >> (bits -= 8));
  }
  return bytes;
}

inline std::string base64(std::string_view bytes) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); i += 3) {
    unsigned group = 0;
    for (size_t j = i; j < i + 3; ++j)
      group = group << 8 | (j < bytes.size() ? static_cast<unsigned char>(bytes[j]) : 0);
    for (size_t digit = 0; digit < 4; ++digit)
      text += i + digit <= bytes.size() ? kBase64Digits[group >> (18 - 6 * digit) & 63] : '=';
  }
  return text;
}

}  // namespace dusknet
