// Prints an image's likeliest classes.

#include <dusknet/dusknet.h>

#include <cstdio>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: classify CFG WEIGHTS IMAGE\n", stderr);
    return 2;
  }
  try {
    const auto model = dusknet::Model::load(argv[1], argv[2]);
    for (const auto& [class_id, score] : model.classify(dusknet::Image::load(argv[3]), 3))
      std::printf("class %d, score %.4f\n", class_id, score);
  } catch (const dusknet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
