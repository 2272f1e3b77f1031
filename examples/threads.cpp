// Several threads on one model, whose weights are in memory once.

#include <dusknet/dusknet.h>

#include <cstdio>
#include <future>

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("usage: threads CFG WEIGHTS IMAGE...\n", stderr);
    return 2;
  }
  try {
    // The callers are the parallelism here, so the model needs no threads of its own.
    const auto model = dusknet::Model::load(argv[1], argv[2], {.threads = 1});
    std::vector<std::future<size_t>> counts;
    for (int i = 3; i < argc; ++i) {
      counts.push_back(std::async(
          std::launch::async, [&model, path = argv[i]] { return model.detect(dusknet::Image::load(path)).size(); }));
    }
    for (int i = 3; i < argc; ++i) std::printf("%s: %zu objects\n", argv[i], counts[i - 3].get());
  } catch (const dusknet::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
