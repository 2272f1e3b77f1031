// What the library does with a table of fields: it checks a request, and spells one as flags.
#pragma once

#include <algorithm>

#include "engine/core/error.h"
#include "tools/request/fields.h"

namespace dusknet {

// As in "save-every".
inline std::string flag_name(const FieldFacts& field) {
  std::string name = field.flag != nullptr ? field.flag : field.name;
  std::ranges::replace(name, '_', '-');
  return name;
}

// As in "yolo|voc".
inline std::string choices_text(const FieldFacts& field) {
  std::string list;
  for (const std::string_view word : field.words) list += formatted("{}{}", list.empty() ? "" : "|", word);
  return list;
}

template <class T>
void require_allowed(const FieldFacts& field, const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    if (!field.words.empty() && std::ranges::count(field.words, value) == 0)
      fail(ErrorKind::argument, {}, "{} must be one of {}, not '{}'", field.name, choices_text(field), value);
  } else if constexpr (std::is_same_v<T, SizeValue>) {
    require_allowed(field, value.width);
    require_allowed(field, value.height);
  } else if constexpr (!std::is_arithmetic_v<T>) {
    if (value) require_allowed(field, *value);
  } else if constexpr (!std::is_same_v<T, bool>) {
    if (!(value >= static_cast<T>(field.least) && value <= static_cast<T>(field.most)))
      fail(ErrorKind::argument, {}, "{} must be from {} to {}, not {}", field.name, field.least, field.most, value);
  }
}

// Throws for a value that is neither its field's default nor within its limits.
template <class Request>
void require_valid(const Fields<Request>& fields, std::type_identity_t<Request> request) {
  for_each_field(fields, request, [](const FieldFacts& field, const auto& value, const auto& usual) {
    if (value != usual) require_allowed(field, value);
  });
}

// The words, switches and shares that are not at their defaults, each after a space, as in " --format voc --no-flip".
template <class Request>
std::string as_flags(const Fields<Request>& fields, std::type_identity_t<Request> request) {
  std::string flags;
  for_each_field(fields, request, [&]<class T>(const FieldFacts& field, const T& value, const T& usual) {
    if (value == usual) return;
    if constexpr (std::is_same_v<T, std::optional<bool>>)
      flags += formatted(" --{}{}", *value ? "" : "no-", flag_name(field));
    if constexpr (std::is_same_v<T, std::optional<double>>) flags += formatted(" --{} {:g}", flag_name(field), *value);
    if constexpr (std::is_same_v<T, std::string>) flags += formatted(" --{} {}", flag_name(field), value);
  });
  return flags;
}

}  // namespace dusknet
