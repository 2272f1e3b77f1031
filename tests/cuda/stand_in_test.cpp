// What only the stand-in can show: how the backend uses the device, and that the stand-in catches misuse.

#include <cublas_v2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "dusknet/dusknet.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/train/train_step.h"

namespace dusknet {
namespace {

using stand_in::machine;

TEST_CASE("inference replays a graph, and a training step neither allocates nor waits") {
  TestNetwork net(
      {{2, 3, 8, 8}, "[conv] filters=6 size=3 batch_normalize=1 [maxpool] size=2 [yolo] classes=1 anchors=2,2"}, gpu);
  machine = {};
  for (int i = 0; i < 3; ++i) net.predict(net.random_input());
  CHECK(machine.graph_launches == 2);

  TrainStep train_step(net.parameters, net.input);
  for (int step = 1; step <= 10; ++step) {
    machine = {};
    train_step.load({{.step = step}, net.input, net.random_input(), {{}, {{0, {0.5F, 0.5F, 0.2F, 0.2F}}}, {0, 1, 1}}});
    train_step.finish_step(2, 0.001F);
  }
  CHECK(machine.allocations + machine.waits == 0);
  CHECK(train_step.take_loss().total() > 0);
}

TEST_CASE("a step of the default recipe sends its samples, fetches its loss, and waits once") {
  const Folder folder;
  folder.add_outliner(
      "whiten_gradients=1 clip_norm=10 ema_decay=.999 mosaic=1 letter_box=1 window_width=16 window_height=16");
  std::vector<stand_in::Machine> steps;
  const auto count = [&](const TrainProgress&) {
    steps.push_back(std::exchange(machine, {}));
    return true;
  };
  train(folder / "net.cfg", folder / "data", {.out = folder / "run", .steps = 15, .on_step = count},
        {.device = "cuda"});
  // Whitening's matrices are inverted on the host, at steps 1, 2, 4, 8 and so on, and then at every 256th.
  for (const stand_in::Machine& step : std::span(steps).subspan(8, 6)) {
    CHECK((step.waits == 1 && step.downloads == 1 && step.downloaded_bytes == sizeof(Loss)));
    CHECK(step.uploads == 6);  // pixels; truths and where each sample's begin; points and which are inside; a loss of 0
  }
}

TEST_CASE("a detector's batch gives each thread a sample, and a GPU more") {
  const Blueprint network = blueprint_of("[net] width=8 height=8 channels=6 [yolo] classes=1 anchors=2,2");
  const auto batch = [&](Hardware hardware) { return box_recipe().batch(network, /*imported=*/true, hardware); };
  CHECK((batch({.threads = 2}) == 4 && batch({.threads = 6}) == 6 && batch({.threads = 64}) == 16));
  CHECK((batch({.is_gpu = true}) == 16 && batch({.ranks = 2, .threads = 4}) == 8));
}

TEST_CASE("frozen layers are not unpacked again as training goes on") {
  const auto launches_of_a_step = [](const char* key) {
    TestNetwork net(
        {{2, 3, 8, 8},
         formatted("[conv] filters=4 batch_normalize=1 [empty] {} [conv] filters=6 [yolo] classes=1 anchors=2,2", key)},
        gpu);
    TrainStep train_step(net.parameters, net.input);
    train_step.load({{.step = 1}, net.input, net.random_input(), {{}, {}, {0, 0, 0}}});
    std::array<int, 2> launches{};
    for (int& count : launches) {
      machine = {};
      train_step.finish_step(2, 0.001F);
      count = machine.launches;
    }
    return launches[0] - launches[1];
  };
  CHECK(launches_of_a_step("") == 0);
  CHECK(launches_of_a_step("stopbackward=1") == 2);  // its batch norm's folding, and its filters' unpacking
}

TEST_CASE("a GPU predicts large pictures in batches") {
  ThreadPool pool(1);
  CHECK(gpu(pool)->batch_for({1, 3, 416, 416}) == 16);
  CHECK(cpu_backend(pool)->batch_for({1, 3, 416, 416}) == 1);
}

TEST_CASE("tf32 is used only when asked for") {
  const Case tested{{1, 9, 5, 5}, "[conv] filters=4 size=3 activation=linear"};
  TestNetwork coarse(tested, [](ThreadPool&) { return cuda_backend(0, true); }), fine(tested, gpu);
  const double error = difference(coarse.predict(fine.random_input()), fine.predict(fine.random_input()));
  CHECK((error > 1e-5 && error < 1e-2));
}

TEST_CASE("with no driver, asking for the GPU is an error") {
  machine.gpus = 0;
  CHECK_FAILS(cuda_backend(0, false), "no GPU can be used");
  machine = {};
}

TEST_CASE("a driver or card that is too old is named, with what to do") {
  machine = {.driver = 12040};
  CHECK_FAILS(cuda_backend(0, false), "it runs CUDA 12.4, and this build needs 13; update it");
  machine = {.capability = 61, .loading = cudaErrorNoKernelImageForDevice};
  CHECK_FAILS(cuda_backend(0, false),
              "(compute capability 6.1); run 'make clean', and then 'CUDAARCHS=61 make CUDA=1' with CUDA 12");
  machine = {.loading = cudaErrorUnsupportedPtxVersion};
  CHECK_FAILS(cuda_backend(0, false), "the driver is too old to make it");
  machine = {};
}

TEST_CASE("filters are unpacked once, and a bias and ReLU need no launch where cuBLASLt can add them") {
  const Case tested{{1, 8, 3, 5}, "[conv] filters=12 size=1 batch_normalize=1 activation=relu"};
  TestNetwork expected(tested, portable_backend);
  const Values x = expected.random_input();
  using enum stand_in::Machine::Refusal;
  const auto launches_of_second_run = [&](stand_in::Machine::Refusal refusal) {
    TestNetwork net(tested, gpu);
    machine = {.refusal = refusal};
    net.predict(x);
    machine.launches = 0;
    CHECK(difference(net.predict(x), expected.predict(x)) < 1e-5);
    CHECK((machine.fused_products > 0) == (refusal == none));
    return std::exchange(machine, {}).launches;
  };
  constexpr int kTransposes = 2;  // in and out
  CHECK(launches_of_second_run(none) == kTransposes);
  for (const auto refusal : {nothing_found, search, state, product})
    CHECK(launches_of_second_run(refusal) == kTransposes + 1);
}

TEST_CASE("the stand-in refuses host access, allocation during capture, and a short leading dimension") {
  const std::unique_ptr<Backend> backend = cuda_backend(0, false);
  Buffer<float> buffer;
  float* values = buffer.reserve(*backend, 16);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int) { _exit(7); });
    _exit(*static_cast<volatile float*>(values) == 0 ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 7);

  std::unique_ptr<Recording> recording;
  for (const bool allocates : {true, false}) {
    std::vector<std::string> outcomes;  // during capture, and then run directly
    backend->repeat(recording, [&] {
      outcomes.push_back(error_of([&] { allocates ? void(Buffer<int>().reserve(*backend, 1)) : backend->wait(); }));
    });
    CHECK(outcomes == std::vector<std::string>{"CUDA failed: not permitted during capture", "(no error)"});
  }

  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  REQUIRE(cublasSetWorkspace(blas, values, 4) == CUBLAS_STATUS_SUCCESS);
  const float one = 1;
  CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 1, &one, values, 1, values, 1, &one, values + 4, 2) ==
        CUBLAS_STATUS_INVALID_VALUE);
  cublasDestroy(blas);
}

}  // namespace
}  // namespace dusknet
