// Paths are UTF-8 strings everywhere. Path takes one apart, and turns back into one by itself.
#pragma once

#include <filesystem>
#include <string>

namespace dusknet {

#ifndef _WIN32
using Path = std::filesystem::path;

inline Path made_absolute(const Path& path) { return std::filesystem::absolute(path); }
#else
std::wstring to_utf16(std::string_view text);  // with U+FFFD for bytes that are not UTF-8

// Here the standard class holds UTF-16, and joins with backslashes; and GCC's misreads narrow text, so give no
// function of std::filesystem a plain string. This one takes and gives UTF-8 with slashes, which Windows
// takes too, so that the rules about folders' names need to know only one form.
struct Path : std::filesystem::path {
  using Base = std::filesystem::path;
  Path() = default;
  Path(Base other) : Base(std::move(other)) {}
  Path(std::string_view text) : Base(to_utf16(text)) {}
  Path(const std::string& text) : Path(std::string_view(text)) {}
  Path(const char* text) : Path(std::string_view(text)) {}

  // GCC would drop one of the two slashes of //server/share, and so name a local folder.
  bool is_on_network() const { return native().find_first_not_of(L"/\\") == 2; }
  std::string server_slash() const { return is_on_network() ? "/" : ""; }
  std::string string() const { return server_slash().append(generic_string()); }
  operator std::string() const { return string(); }
  Path parent_path() const { return Base::parent_path(); }
  Path filename() const { return Base::filename(); }
  Path stem() const { return Base::stem(); }
  Path lexically_normal() const { return server_slash().append(Base::lexically_normal().generic_string()); }
  Path lexically_relative(const Path& base) const { return Base::lexically_relative(base); }
  Path& replace_extension(const Base& ending = {}) { return static_cast<Path&>(Base::replace_extension(ending)); }
  Path& replace_filename(const Path& name) { return static_cast<Path&>(Base::replace_filename(name)); }
  template <class Part>
  Path operator/(const Part& part) const {
    return Base(*this) /= Path(part);
  }
};

inline Path made_absolute(const Path& path) {
  return path.is_on_network() ? path : Path(std::filesystem::absolute(path));
}
#endif

}  // namespace dusknet
