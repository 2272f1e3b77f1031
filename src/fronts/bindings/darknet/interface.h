// The structs that darknet.py passes to libdarknet. Their layouts are fixed by that script.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "dusknet/dusknet.h"

namespace dusknet::darknet {

// Planar, from 0 to 1.
struct Picture {
  int width, height, channels;
  float* values;

  size_t count() const { return static_cast<size_t>(width) * height * channels; }
};

struct Candidate {
  Box box;
  int classes, best_class;
  float *scores, *mask;
  float objectness;
  int sort_class;
  float* uncertainty;
  int points;
  float* embeddings;
  int embedding_size;
  float similarity;
  int track_id;
};
static_assert(sizeof(void*) != 8 || sizeof(Candidate) == 88);

struct Candidates {
  int count;
  Candidate* items;
};

struct Names {
  int count;
  char** items;
};

// The interface has no way to return an error.
template <class Work>
auto or_exit(const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    std::fflush(nullptr);
    std::_Exit(1);  // other threads may be inside a network, which exit() would take apart
  }
}

// Zeroed, for free().
template <class T>
T* allocated(size_t count) {
  return or_exit([&] {
    void* block = std::calloc(count + 1, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer
    return block != nullptr ? static_cast<T*>(block) : throw std::bad_alloc();
  });
}

// The size to which a letterbox of `width` x `height` shrinks a picture.
std::pair<int, int> fitted_size(int picture_width, int picture_height, int width, int height);
// Into `to`, with grey around it if `letterbox`.
void resize_into(const Picture& from, const Picture& to, bool letterbox);

}  // namespace dusknet::darknet

#define DARKNET_API extern "C" __attribute__((visibility("default")))
