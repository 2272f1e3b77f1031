#define FMT_HEADER_ONLY
#include "engine/core/error.h"

#include <fmt/format.h>

namespace dusknet {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto code = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too, and UTF-8 writes them as C2 and that byte.
    const bool is_high_control = code == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    const bool is_control = is_high_control || code == 0x7F || (code < ' ' && code != '\n' && code != '\t');
    shown += is_control ? '?' : text[i];
    if (is_high_control) ++i;
  }
  return shown;
}

std::string located(const Place& place, const std::string& message) {
  if (place.file.empty()) return printable(message);
  if (place.line == 0) return printable(place.file + ": " + message);
  return printable(formatted("{}:{}: {}", place.file, place.line, message));
}

Error::Error(ErrorKind kind, const std::string& message, std::string file, int line)
    : std::runtime_error(located({file, line}, message)), kind_(kind), file_(std::move(file)), line_(line) {}

}  // namespace dusknet
