#include "fronts/cli/outputs.h"

#include <algorithm>
#include "engine/core/platform/path.h"
#include "engine/core/text.h"
#include "fronts/cli/console.h"
#include "fronts/cli/video/ffmpeg.h"
#include "tools/formats/files.h"
#include "tools/formats/npy.h"
#include "tools/formats/sha256.h"

namespace dusknet {
namespace {

bool bears_our_mark(const std::string& path) {
  // A picture's comment; an ONNX file's version and producer; a page's generator; and the spacing of our npy header.
  constexpr std::string_view kOnnxStart =
      "\x08\x07\x12\x07"
      "dusknet";
  constexpr std::string_view kMarks[] = {kDrawn, kCopied, kOnnxStart, "content='dusknet'", kNpySignature};
  const std::string start = read_start(path, 128);
  if (std::ranges::any_of(kMarks, [&](std::string_view mark) { return start.find(mark) != std::string::npos; }))
    return true;
  try {
    return VideoSource::is_named_by(path) && probe(VideoSource(path)).comment == kDrawn;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::image) throw;
    return false;
  }
}

[[noreturn]] void refuse_to_replace(const std::string& path, const char* reason) {
  fail(ErrorKind::io, {path}, "would be overwritten, and {}; choose another name or folder, or delete it", reason);
}

}  // namespace

void make_room(const std::string& path, std::string_view kept) {
  // An empty label file says "background". Other empty files hold nothing to lose.
  if (!is_file(path) || (file_holds(path, "") && !path.ends_with(".txt"))) return;
  if (!lowered(path).ends_with(kept)) refuse_to_replace(path, "is another kind of file");
  if (bears_our_mark(path)) return;
  if (kept.empty()) refuse_to_replace(path, "does not bear dusknet's mark");
  move_aside(path);
}

void write_keeping_earlier(const std::string& path, const std::string& bytes) {
  if (is_file(path) && file_holds(path, bytes)) return;
  make_room(path, lowered(Path(path).extension().string()));
  write_file(path, bytes);
}

void require_apart(const std::string& output, const std::string& input) {
  if (same_file(output, input)) refuse_to_replace(output, "is an input");
}

void move_aside(const std::string& path) {
  const Path name = behind_links(path);
  Path aside = name;
  for (int number = 1; std::filesystem::exists(aside); ++number)
    aside.replace_filename(formatted("{}.earlier{}{}", name.stem().string(), number, name.extension().string()));
  std::filesystem::rename(name, aside);
  warn(located({path}, formatted("was there already, and is kept as {}", aside.string())));
}

std::string file_name_for(std::string name) {
  if (size_t kept = 100; name.size() > kept) {
    while (kept > 0 && (name[kept] & 0xC0) == 0x80) --kept;  // within a letter of UTF-8
    name = formatted("{}-{}", name.substr(0, kept), sha256(name).substr(0, 8));
  }
  for (size_t at = 0; (at = name.find_first_of(R"(/\:*?"<>|)")) != std::string::npos;) name[at] = '_';
  if (name.starts_with('.')) name[0] = '_';
  // Windows drops a last dot or space, and keeps some names for devices.
  if (name.ends_with('.') || name.ends_with(' ')) name.back() = '_';
  std::string stem = lowered(name.substr(0, name.find('.')));
  if (stem.size() == 4 && stem[3] >= '1' && stem[3] <= '9') stem[3] = '1';
  for (const char* device : {"con", "prn", "aux", "nul", "com1", "lpt1"}) {
    if (stem == device) return '_' + name;
  }
  return name;
}

}  // namespace dusknet
