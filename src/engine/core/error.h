// Building messages, and throwing them.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <string>

#include "dusknet/error.h"

namespace dusknet {

struct Place {
  std::string file;
  int line = 0;
};

using Warn = std::function<void(const std::string&)>;
inline void ignore_warning(const std::string& /*warning*/) {}

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format, with the formatting code compiled once instead of in every source file.
template <class... Args>
std::string formatted(fmt::format_string<Args...> pattern, Args&&... arguments) {
#if FMT_VERSION < 100000  // later versions have get(), and deprecate the conversion
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#endif
}

// With a question mark for each control character, which a terminal would obey. Tabs and line ends stay.
std::string printable(std::string_view text);
// "file:line: message", printable.
std::string located(const Place& place, const std::string& message);

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, const Place& place, fmt::format_string<Args...> pattern, Args&&... arguments) {
  throw Error(kind, formatted(pattern, std::forward<Args>(arguments)...), place.file, place.line);
}

}  // namespace dusknet
