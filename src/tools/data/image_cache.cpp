#include "tools/data/image_cache.h"

#include <zlib.h>

#include "engine/core/file.h"
#include "tools/data/augment/windows.h"
#include "tools/data/near_copies.h"

namespace dusknet {
namespace {

void decode(Split& split, int index, bool with_mask) {
  Example& example = split.examples[index];
  if (split.pixels) {
    const size_t bytes = split.pixels->values.size() / split.pixels->sides[0];
    example.content = checksum(&split.pixels->values[example.row * bytes], bytes);
    return;
  }
  const std::string bytes = read_file(example.path, kMaxImageBytes);
  example.content = checksum(bytes.data(), bytes.size());
  example.cached = std::make_shared<Bitmap>(decode_bitmap(bytes, example.path, split.channels, split.needed));
  example.thumbnail = thumbnail_of(*example.cached);
  if (with_mask && (example.regions || !split.mask_classes.empty())) example.cached_mask = split.reduced_mask(index);
}

}  // namespace

std::uint64_t checksum(const void* bytes, size_t count) {
  const auto* first = static_cast<const Bytef*>(bytes);
  return std::uint64_t{crc32_z(0, first, count)} << 32 | adler32_z(1, first, count);
}

bool decode_all(Dataset& data, size_t cache_bytes, ThreadPool& pool, const Progress& progress,
                const Augmentation& training) {
  // Not the cache's size, which may differ when a run is resumed, and must not change what it learns.
  constexpr size_t kPatchBytes = 800 << 20;
  // The other splits are read only now and then, so they are kept only while the cache is under half full.
  const size_t for_training_alone = cache_bytes / 2;
  int done = 0;
  bool has_room = cache_bytes > 0;
  for (const SplitName name : kSplitNames) {
    Split& split = data[name];
    const int wave = split.pixels ? split.size() : 4 * pool.size();
    for (int first = 0; first < split.size(); first += wave) {
      std::vector<std::optional<Error>> failures(std::min(wave, split.size() - first));
      pool.for_each(static_cast<int>(failures.size()), [&](int i) {
        try {
          decode(split, first + i, name == SplitName::train && has_room);
          if (Example& example = split.examples[first + i]; name == SplitName::train && example.cached)
            example.patches = cut_patches(example, *example.cached, training, kPatchBytes / split.size());
        } catch (const Error& error) {
          failures[i] = error;
        }
      });
      for (int index = first; const std::optional<Error>& failure : failures) {
        Example& example = split.examples[index++];
        if (failure) data.errors.push_back(*failure);
        if (!example.cached) continue;
        example.size = example.cached->full_size();
        for (const Patch& patch : example.patches) cache_bytes -= std::min(cache_bytes, patch.pixels->bytes.size());
        const size_t reserved = name == SplitName::train ? 0 : for_training_alone;
        if (!example.patches.empty() || example.cached->bytes.size() + reserved > cache_bytes) example.cached.reset();
        if (example.cached) cache_bytes -= example.cached->bytes.size();
        has_room = example.cached != nullptr;
        if (!has_room) example.cached_mask.reset();
        if (example.cached_mask) cache_bytes -= std::min(cache_bytes, example.cached_mask->classes.size());
      }
      done += static_cast<int>(failures.size());
      if (!progress(done, data.train.size() + data.valid.size() + data.test.size())) return false;
    }
  }
  return true;
}

}  // namespace dusknet
