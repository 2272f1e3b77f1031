// A whole training run, which its callback ends once the validation score is good enough.

#include <dusknet/dusknet.h>

#include <cstdio>
#include <string>

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: train CFG DATA OUT SCORE\n", stderr);
    return 2;
  }
  try {
    const auto on_step = [wanted = std::stod(argv[4])](const dusknet::TrainProgress& progress) {
      if (progress.score)
        std::printf("step %d: loss %.3f, score %.3f\n", progress.step, progress.loss, *progress.score);
      return progress.score.value_or(-1) < wanted;
    };
    dusknet::train(argv[1], argv[2], {.out = argv[3], .on_step = on_step});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
