// MNIST's layout: train-images-idx3-ubyte and train-labels-idx1-ubyte, and the same for t10k, gzipped or not.

#include "tools/data/layout/layout.h"

namespace dusknet {

std::optional<DataLayout> idx_layout(Search& search) {
  const auto find = [&](const char* prefix, const char* part) {
    std::string found;
    for (const ListedFile& file : search.listing.files) {
      if (file.kind != ListedFile::Kind::other || (!search.photos.empty() && !file.folder->names.empty())) continue;
      const std::string name = lower_name(file.path);
      if (name.find("ubyte") == std::string::npos || name.find(formatted("{}-{}", prefix, part)) == std::string::npos ||
          file.path == found + ".gz" || (!found.empty() && Path(found).parent_path() != Path(file.path).parent_path()))
        continue;
      if (!found.empty()) fail(ErrorKind::data, {found}, "or {} could be meant; give each set a folder", file.path);
      found = file.path;
    }
    return found;
  };
  DataLayout layout{.origin = search.path};
  for (const auto& [prefix, name] : {std::pair("train", SplitName::train),
                                     {"val", SplitName::valid},
                                     {"t10k", SplitName::test},
                                     {"test", SplitName::test}}) {
    const std::string images = find(prefix, "images");
    if (images.empty() || layout[name].exists()) continue;
    layout[name] = {.source = images, .named = {images, find(prefix, "labels")}};
    if (layout[name].named[1].empty())
      fail(ErrorKind::data, {images}, "has no {}-labels-idx1-ubyte file beside it", prefix);
  }
  if (std::ranges::none_of(layout.splits, &SplitFiles::exists)) return std::nullopt;
  if (const std::vector<std::string> files = search.names_files(layout); !files.empty()) layout.name_classes(files[0]);
  return layout;
}

}  // namespace dusknet
