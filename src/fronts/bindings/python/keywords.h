// Python's keyword arguments, their signatures and their help, from the tables of fields.
#pragma once

#include "binding.h"
#include "tools/request/fields.h"

namespace dusknet::python {

// Reads a call's keyword arguments by name. One that is None keeps its default.
class Keywords {
 public:
  explicit Keywords(const nb::kwargs& given) : left_(given) {}

  template <class T>
  void read(const char* name, T& value) {
    const nb::object given = left_.attr("pop")(name, nb::none());
    if (!given.is_none() && !nb::try_cast(given, value))
      throw nb::type_error(nb::str("{} cannot be {!r}").format(name, given).c_str());
  }

  template <class Request>
  void read(const Fields<Request>& fields, Request& request) {
    for_each_field(fields, request, [&]<class T>(const FieldFacts& field, T& value, const T& /*usual*/) {
      if constexpr (std::is_same_v<T, SizeValue>) {
        std::pair size(value.width, value.height);
        read(field.name, size);
        std::tie(value.width, value.height) = size;
      } else if constexpr (std::is_same_v<T, std::string>) {
        Path text = value;  // which a str or a PathLike can be
        read(field.name, text);
        value = text.string();
      } else {
        read(field.name, value);
      }
    });
  }

  // Those fields and `layers`, with Python's warnings and downloads.
  Options read_options(const Fields<Options>& fields);

  // Throws if any has not been read.
  void finish() const {
    for (const auto [name, value] : left_)
      throw nb::type_error(nb::str("unexpected keyword argument {!r}").format(name).c_str());
  }

 private:
  nb::dict left_;
};

// The type and the default of a keyword, as a stub has them.
template <class T>
std::string annotation(const FieldFacts& field, const T& usual) {
  if constexpr (std::is_same_v<T, SizeValue>) {
    return "tuple[int, int] | None = None";
  } else if constexpr (requires { *usual; }) {
    return std::is_same_v<T, std::optional<bool>> ? "bool | None = None" : "float | None = None";
  } else {
    if (field.path != nullptr) return "str | os.PathLike | None = None";
    const nb::object value = nb::cast(usual);
    const char* form = std::is_same_v<T, float> ? "{} = {:.6g}" : "{} = {!r}";
    return nb::str(form).format(value.type().attr("__name__"), value).c_str();
  }
}

// Makes a function's signature and its docstring from its first arguments and its tables.
class Signature {
 public:
  template <class... Request>
  Signature(const std::string& head, const char* result, const char* doc, const Fields<Request>&... tables)
      : text_("def " + head), doc_(doc) {
    doc_ += '\n';
    (add(tables), ...);
    text_ += std::string(") -> ") + result;
  }
  nb::sig sig() const { return {text_.c_str()}; }
  const char* doc() const { return doc_.c_str(); }

 private:
  template <class Request>
  void add(const Fields<Request>& fields) {
    Request request;
    for_each_field(fields, request, [&](const FieldFacts& field, const auto& /*value*/, const auto& usual) {
      text_ += std::string(", ") + field.name + ": " + annotation(field, usual);
      doc_ += std::string("\n") + field.name + ": " + field.help;
    });
  }

  std::string text_, doc_;
};

inline const std::string kLayersKeyword =
    ", layers: dict[str, collections.abc.Callable[..., dusknet.layers.Layer | dusknet.layers.Loss]] | None = None";

// A dataset, or a list of them to join. Returns the first, and leaves the others in `more`.
using Datasets = std::variant<Path, std::vector<Path>>;
std::string first_dataset(const Datasets& data, std::vector<std::string>& more);
inline const std::string kDatasets = "data: str | os.PathLike | collections.abc.Sequence[str | os.PathLike]";

}  // namespace dusknet::python
