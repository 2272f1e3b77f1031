#define FMT_HEADER_ONLY
#include "engine/core/error.h"

#include <fmt/format.h>

namespace dusknet {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string located(const Place& place, const std::string& message) {
  if (place.file.empty()) return message;
  if (place.line == 0) return place.file + ": " + message;
  return formatted("{}:{}: {}", place.file, place.line, message);
}

Error::Error(ErrorKind kind, const std::string& message, std::string file, int line)
    : std::runtime_error(located({file, line}, message)), kind_(kind), file_(std::move(file)), line_(line) {}

}  // namespace dusknet
