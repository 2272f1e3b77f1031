// Bad luck, limits, and files from earlier releases.

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "engine/core/file.h"
#include "engine/formats/safetensors.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/npy.h"
#include "tools/train/report/history.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

// Runs the command under a limit that it inherits.
Finished run_limited(const Folder& folder, decltype(RLIMIT_AS) resource, rlim_t limit, const std::string& words) {
  return folder.wait(folder.start(words, "", [=] {
    const rlimit cap{limit, limit};
    setrlimit(resource, &cap);
  }));
}

void await(const Folder& folder, const std::string& name) {
  for (int i = 0; i < 6000 && !folder.has(name); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  REQUIRE(folder.has(name));
}

int saved_step(const Folder& folder, const std::string& run) {
  return std::stoi(read_safetensors(folder / run + "/last.ckpt").metadata["step"]);
}
int logged_steps(const Folder& folder, const std::string& run) {
  return static_cast<int>(std::ranges::count(folder.read(run + "/log.csv"), '\n')) - 1;
}

struct EarlierRun {
  EarlierRun() {
    folder.add_classifier("max_batches=100000000");
    folder.output("train net.cfg data --out run --steps 3");
    checkpoint = folder.read("run/last.ckpt");
  }
  void check_failed(const Finished& finished, const std::string& message) const {
    CHECK(finished.status == 1);
    CHECK_HAS(finished.err, message);
    CHECK(folder.read("run/last.ckpt") == checkpoint);
    folder.output("predict net.cfg run/last.weights data/valid");
  }

  Folder folder;
  std::string checkpoint;
};

TEST_CASE_FIXTURE(EarlierRun, "a disk that fills up leaves the earlier files whole") {
  for (const rlim_t bytes : {rlim_t{500}, checkpoint.size() - 1}) {
    check_failed(run_limited(folder, RLIMIT_FSIZE, bytes, "train net.cfg data --out run --resume --steps 5"),
                 "cannot write");
    CHECK(!folder.has("run/last.ckpt.dusknet-partial"));
  }
}

TEST_CASE_FIXTURE(EarlierRun, "a folder that cannot be written is an error before the first step") {
  check_failed(folder.run("train net.cfg data --out net.cfg/run"), "cannot create this folder");
  fs::permissions(folder / "", fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  fs::permissions(folder / "run", fs::perms::owner_write, fs::perm_options::remove);
  // The superuser may write anywhere, so it gives that up.
  check_failed(folder.wait(folder.start("train net.cfg data --out run --resume", "",
                                        [] { prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE); })),
               "cannot write in this folder");
  fs::permissions(folder / "run", fs::perms::owner_write, fs::perm_options::add);
}

TEST_CASE_FIXTURE(EarlierRun, "a closed output pipe is an error, not a signal") {
  const auto close_output = [] {
    int ends[2];
    if (pipe(ends) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0) close(ends[0]);
  };
  check_failed(folder.wait(folder.start("predict net.cfg run/last.weights data", "", close_output)),
               "cannot write to standard output");
  const Finished trained =
      folder.wait(folder.start("train net.cfg data --out run --resume --validate-every 7", "", close_output));
  CHECK(trained.status == 1);
  CHECK_HAS(trained.err, "cannot write to standard output");
  CHECK(saved_step(folder, "run") == 7);
}

TEST_CASE_FIXTURE(EarlierRun, "a second run is kept out of a folder, and a vanished image is named") {
  const int first = folder.start("train net.cfg data --out busy --cache 0 --save-every 100000000");
  await(folder, "busy/last.ckpt");
  const Finished second =
      Folder().run(formatted("train {} {} --out {} --resume", folder / "net.cfg", folder / "data", folder / "busy"));
  check_failed(second, "in use by another run");
  fs::remove(folder / "data/train/dark/4.png");
  check_failed(folder.wait(first), "4.png: cannot open");
  CHECK(saved_step(folder, "busy") == logged_steps(folder, "busy"));
  const std::string log = folder.read("busy/log.csv");
  folder.output(formatted("train net.cfg data --out busy --resume --steps {}", std::ranges::count(log, '\n')));
}

TEST_CASE_FIXTURE(EarlierRun, "a closed terminal saves the run") {
  const int process =
      folder.start("train net.cfg data --out long --save-every 100000000", "", [] { std::signal(SIGHUP, SIG_DFL); });
  await(folder, "long/last.ckpt");
  kill(process, SIGHUP);
  CHECK_HAS(folder.wait(process).err, "stopped and saved");
  CHECK(saved_step(folder, "long") == logged_steps(folder, "long"));
}

TEST_CASE_FIXTURE(EarlierRun, "a folder without a whole checkpoint is no dead end, and loses nothing") {
  const std::string weights = folder.read("run/last.weights");
  SUBCASE("killed in the first save") { fs::remove(folder / "run/last.ckpt"); }
  SUBCASE("damaged") { folder.write("run/last.ckpt", checkpoint.substr(0, 100)); }
  CHECK_HAS(folder.run("train net.cfg data --out run --resume").err, "leave out --resume");
  folder.output("train net.cfg data --out run --steps 1");
  CHECK(folder.read("run/earlier1_last.weights") == weights);
}

TEST_CASE("no output replaces a file that is not an earlier output, and links are written through") {
  const Folder folder;
  folder.add_detector();
  folder.output("train net.cfg data --out run --steps 1");
  write_npy(folder / "x.npy", {{1, 3, 8, 8}, random_values(192, 1)});
  const std::string model = " net.cfg run/last.weights ";
  const std::pair<std::string, std::string> outputs[] = {
      {"eval" + model + "data --coco-json o/a.json", "o/a.json"},
      {"predict" + model + "data/valid/images/32.png --draw o", "o/32.png"},
      {"export" + model + "o/a.onnx", "o/a.onnx"},
      {"partial" + model + "o/a.weights 1", "o/a.weights"},
      {"forward" + model + "--input x.npy --out o --layers 0", "o/0.npy"},
      {"train net.cfg data --preview o", "o/step1_0.png"},
      {"detect" + model + "data/valid/images/32.png -out o/r.json", "o/r.json"}};
  for (const auto& output : outputs) {
    INFO(output.first);
    const auto& [words, name] = output;
    folder.write(name, "0 .5 .5 .1 .1\n");
    const std::string said = folder.run(words).err;
    // These formats have no place for a mark, so a file in the way is kept under another name.
    const bool is_moved = name.ends_with(".json") || name.ends_with(".weights");
    const std::string kept = is_moved ? std::string(name).insert(name.rfind('.'), ".earlier1") : name;
    CHECK_HAS(said, is_moved ? "is kept as" : "would be overwritten");
    CHECK(folder.read(kept) == "0 .5 .5 .1 .1\n");
    fs::remove(folder / name);
    fs::create_symlink("../behind", folder / name);
    folder.output(words);
    CHECK((fs::is_symlink(folder / name) && !folder.read("behind").empty()));
    folder.output(words);
    fs::remove(folder / "behind");
  }
  folder.write("predictions.jpg", "mine");
  folder.output("detect" + model + "data/valid/images/32.png");
  CHECK(folder.read("predictions.earlier1.jpg") == "mine");
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__clang__)
#define DUSKNET_CAN_CAP_MEMORY true
#else
#define DUSKNET_CAN_CAP_MEMORY false  // the address sanitizer maps terabytes
#endif

TEST_CASE_FIXTURE(EarlierRun,
                  "what cannot fit under a memory cap is refused" * doctest::skip(!DUSKNET_CAN_CAP_MEMORY)) {
  folder.write("huge.ppm", "P6 16000 16000 255\n");
  folder.write("wide.cfg", cfg_text("[net] width=12 height=12 channels=3 max_batches=1 [connected] output=200000 "
                                    "[connected] output=2 [softmax]"));
  for (const char* words :
       {"predict net.cfg run/last.weights huge.ppm", "predict net.cfg run/last.weights data --size 9000x9000",
        "train net.cfg data --out big --size 3000x3000", "train wide.cfg data", "bench net.cfg --batch 1000000"}) {
    INFO(words);
    check_failed(run_limited(folder, RLIMIT_AS, rlim_t{800} << 20, formatted("{} --threads 1", words)),
                 "MB more are needed");
  }
}

TEST_CASE_FIXTURE(EarlierRun, "the image cache shrinks under a memory cap" * doctest::skip(!DUSKNET_CAN_CAP_MEMORY)) {
  const std::string large = folder.write("large.pgm", "P5 2000 2000 255\n" + std::string(4'000'000, 'a'));
  for (int i = 0; i < 30; ++i) fs::create_symlink(large, folder / formatted("data/train/dark/large{}.pgm", i));
  const Finished finished =
      run_limited(folder, RLIMIT_AS, rlim_t{200} << 20, "train net.cfg data --out capped --steps 1 --threads 1");
  CHECK_MESSAGE(finished.status == 0, finished.err);
}

TEST_CASE_FIXTURE(EarlierRun, "names and paths stay text, and drawings replace no input and no other drawing") {
  folder.write("odd.names", "\"a\\\x01,<b>\n\xFF\xC3\xA9\n");
  for (const char* name : {"in/\"x\".png", "in/same.png", "in/same.PNG", "in/in/same.png"})
    folder.write(name, noise(9, 9, 3, 1));
  const auto frames =
      nlohmann::json::parse(folder.output("predict net.cfg run/last.weights in --names odd.names --json --draw out"));
  CHECK(frames[0]["filename"] == "in/\"x\".png");
  for (const auto& object : frames[0]["objects"])
    CHECK(object["name"] == (object["class_id"] == 0 ? "\"a\\?,<b>" : "\uFFFD\u00E9"));
  CHECK(std::distance(fs::recursive_directory_iterator(folder / "out"), {}) == 5);
  for (const char* target : {"in", "."})
    check_failed(folder.run(formatted("predict net.cfg run/last.weights in --draw {}", target)), "would overwrite");
}

TEST_CASE_FIXTURE(EarlierRun, "a slip does not turn an input into an output, or a checkpoint into weights") {
  check_failed(folder.run("train net.cfg data --out next --weights run/last.ckpt"), "is a checkpoint");
  check_failed(folder.run("export net.cfg run/last.weights run/last.weights"), "would be overwritten");
  folder.write("c.data", "classes=2");
  check_failed(folder.run("classifier predict c.data net.cfg run/last.weights -out data/valid/dark/16.png"),
               "would be overwritten");
}

TEST_CASE("classes keep the order that they were trained in") {
  const Folder folder;
  folder.add_classifier();
  folder.write("run/classes.names", "stale\nnames\n");
  folder.write("data/data.yml", "names: ['light', dark]");
  folder.output("train net.cfg data --out run --steps 39");
  CHECK(folder.read("run/classes.names") == "light\ndark\n");
  fs::remove(folder / "data/data.yml");
  CHECK_HAS(folder.output("eval net.cfg run/last.weights data/valid"), "top1 1.0000");
  CHECK_HAS(folder.run("train net.cfg data --out run --resume").err, "differs from the data's classes");
  fs::copy(folder / "data/train", folder / "data/train2012", fs::copy_options::recursive);
  CHECK_HAS(folder.run("check net.cfg data").err, "both data/train and data/train2012");
}

TEST_CASE("in Darknet's spelling, a new run sets all of an earlier one aside") {
  const Folder folder;
  folder.add_detector("max_batches=2");
  folder.write("d.data", "classes=2\ntrain=data/train\nvalid=data/valid\nbackup=backup");
  folder.output("detector train d.data net.cfg -map");
  const std::string best = folder.read("backup/net_best.weights");
  folder.output("detector train d.data net.cfg -seed 5");
  CHECK((!folder.has("backup/net_best.weights") && folder.read("backup/net_earlier1_best.weights") == best));
  CHECK_HAS(folder.run("detector train d.data net.cfg -gpus 0,1").err, "mpirun -n 2");
}

TEST_CASE("the first release's weights and checkpoint still open") {
  const Folder folder;
  folder.add_classifier();
  fs::copy(DUSKNET_SOURCE "/tests/fixtures", folder / "old");
  const auto frames =
      nlohmann::json::parse(folder.output("predict old/net.cfg old/last.weights data/valid/light/17.png --json"));
  CHECK(frames[0]["objects"][0]["class_id"] == 1);
  CHECK(frames[0]["objects"][0]["confidence"].get<double>() == doctest::Approx(0.990929).epsilon(1e-4));
  // One more step's loss shows the weights and the data position, and the next one's shows the momentum.
  folder.output("train old/net.cfg data --out old --resume --steps 22");
  const std::vector<StepRecord> log = read_log(folder / "old/log.csv", {}, 22).records;
  REQUIRE(log.size() == 2);
  CHECK(log[1].loss.total() == doctest::Approx(0.0394719).epsilon(1e-4));
}

}  // namespace
}  // namespace dusknet
