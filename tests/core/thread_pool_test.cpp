#include "engine/core/thread_pool.h"

#include "support/checks.h"

namespace dusknet {
namespace {

TEST_CASE("every task runs once, also when loops nest beside a background job") {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> runs(100);
  for (int round = 0; round < 200; ++round) {
    BackgroundJob job(pool, 100, [&](int i) { ++runs[i]; });
    pool.for_each(10, [&](int outer) { pool.for_each(10, [&](int inner) { ++runs[10 * outer + inner]; }); });
    job.finish();
  }
  for (const std::atomic<int>& count : runs) CHECK(count == 400);
}

TEST_CASE("a worker is woken, however far it has got in falling asleep") {
  for (int microseconds = 0; microseconds < 600; microseconds += 3) {
    ThreadPool pool(3);
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    std::atomic<bool> done = false;
    const BackgroundJob job(pool, 1, [&](int) { done = true; });
    for (int waits = 0; !done && waits < 100'000; ++waits) std::this_thread::sleep_for(std::chrono::microseconds(100));
    REQUIRE(done);
  }
}

TEST_CASE("a task's error reaches the caller, and the pool goes on working") {
  ThreadPool pool(3);
  const auto task = [](int i) {
    if (i >= 7) fail(ErrorKind::data, {}, "task {}", i);
  };
  CHECK_FAILS(pool.for_each(8, task), "task 7");
  CHECK_FAILS(BackgroundJob(pool, 20, task).finish(), "task 7");
  std::atomic<size_t> covered = 0;
  pool.for_ranges(1001, 10, [&](size_t begin, size_t end) { covered += end - begin; });
  CHECK(covered == 1001);
}

}  // namespace
}  // namespace dusknet
