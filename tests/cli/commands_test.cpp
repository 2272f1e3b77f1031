// The commands that do not train, and Darknet's spellings.

#include <nlohmann/json.hpp>

#include "support/folder.h"
#include "support/rig.h"
#include "tools/formats/npy.h"

namespace dusknet {
namespace {

using nlohmann::json;

struct Trained : Folder {
  Trained() {
    add_detector("max_batches=20");
    write("set.data",
          "classes=2\ntrain=data/train/images\nvalid=data/valid/images\nnames=data/colours.names\nbackup=backup");
    output("detector train set.data net.cfg -map -dont_show");
    write("w", read("backup/net_final.weights"));
  }
};

TEST_CASE("exit status: 2 for wrong usage, 1 for bad input") {
  const Folder folder;
  folder.write("b.cfg", "");
  CHECK_HAS(folder.output("--version"), "dusknet 0.");
  CHECK_HAS(folder.output("train --help"), "--resume");
  for (const char* words :
       {"predcit", "predict b.cfg", "info a.cfg --size 0x4", "bench a.cfg --runs 1.5", "detector test"})
    CHECK_MESSAGE(folder.run(words).status == 2, words);
  CHECK_HAS(folder.run("predcit").err, "did you mean 'predict'?");
  const Finished missing = folder.run("info a.cfg");
  CHECK(missing.status == 1);
  CHECK_HAS(missing.err, "a.cfg: there is no such file");
}

TEST_CASE("a network past ONNX's limit is refused before its weights are read") {
  const Folder folder;
  folder.write("wide.cfg", cfg_text("[net] width=1 height=1 channels=30000 [conv] filters=30000"));
  CHECK_HAS(folder.run("export wide.cfg absent.weights a.onnx").err, "past ONNX's limit");
}

TEST_CASE("info, bench and forward") {
  const Folder folder;
  folder.add_classifier();
  const json info = json::parse(folder.output("info net.cfg --json --size 6x4"));
  CHECK(info["parameters"] == 8 * 27 + 8 * 4 + 8 * 2 + 2);
  CHECK(info["layers"][0]["flops"] == 2 * 6 * 4 * 8 * 27);
  const json timed = json::parse(folder.output("bench net.cfg --train --runs 2 --threads 1 --profile --json"));
  CHECK((timed["threads"] == 1 && timed["batch"] == 8 && timed["layers"].size() == 5));
  folder.write("pool.cfg", cfg_text("[net] width=8 height=8 channels=1 [maxpool] size=2 stride=2"));
  write_npy(folder / "x.npy", {{1, 1, 1, 3}, {1, 5, -2}});
  folder.output("forward pool.cfg --input x.npy --out y");
  CHECK(read_npy(folder / "y/0.npy").values == Values{5, -2});
}

TEST_CASE_FIXTURE(Trained, "predict takes files, folders and lists, and names a bad image while doing the rest") {
  write("my pictures/a.PNG", noise(30, 20, 3, 1));
  write("my pictures/broken.jpg", "");
  write("my pictures/deeper/a.png", noise(30, 20, 1, 2));
  write("list.txt", "data/valid/images/32.png\r\n");
  write("odd.names",
        "\"red\" \\ <b>\ngr\xFC"
        "n\n");
  const Finished finished = run(
      "predict net.cfg w my~pictures list.txt --thresh 0 --json --names odd.names --draw drawn --save-labels labels");
  CHECK(finished.status == 1);
  CHECK_HAS(finished.err, "broken.jpg");
  const json frames = json::parse(finished.out);
  CHECK(frames.size() == 3);
  CHECK(frames[2]["objects"][0]["relative_coordinates"].size() == 4);
  CHECK_HAS(finished.out, R"("name":"\"red\" \\ <b>")");
  CHECK((has("drawn/a.png") && has("drawn/deeper/a.png") && has("drawn/32.png") &&
         !read("labels/labels/32.txt").empty()));
  CHECK_HAS(run("predict net.cfg w my~pictures --draw my~pictures").err, "would overwrite");
}

TEST_CASE_FIXTURE(Trained, "Darknet's spellings and printed forms") {
  const Finished tested = run("detector test set.data net.cfg w -thresh 0.001 -ext_output -dont_show -out r.json",
                              "data/valid/images/32.png\ndata/valid/images/33.png\n");
  CHECK_HAS(tested.out, "33.png: Predicted in ");
  CHECK_HAS(tested.out, "%\t(left_x: ");
  CHECK(json::parse(read("r.json"))[1]["frame_id"] == 2);
  CHECK(has("predictions.jpg"));
  CHECK_HAS(output("detect net.cfg w data/valid/images/32.png -letter_box"), "Predicted in");
  CHECK_HAS(output("detector map set.data net.cfg w -iou_thresh 0.25 -points 11"),
            "mean average precision (mAP@0.25) = ");
  CHECK_HAS(output("detector calc_anchors set.data -num_of_clusters 1 -width 100 -height 50"), "anchors = 40,20");
  CHECK((has("backup/net_best.weights") && has("backup/net_last.weights")));
  CHECK_HAS(run("detector train set.data net.cfg w").err, "add -clear");
  output("detector train set.data net.cfg w -clear");
  CHECK(read("backup/net_earlier1_final.weights") == read("w"));
}

TEST_CASE("Darknet's classifier commands") {
  const Folder folder;
  folder.add_classifier();
  folder.write("labels.txt", "dark\nlight");
  folder.write("set.data", "classes=2\ntrain=data/train\nvalid=data/valid\nlabels=labels.txt\ntop=2");
  folder.output("classifier train set.data net.cfg");
  CHECK_HAS(folder.output("classifier valid set.data net.cfg backup/net_final.weights"), "top 1: 1.000000");
  CHECK_HAS(folder.output("classifier predict set.data net.cfg backup/net_final.weights data/valid/dark/16.png"),
            "seconds.\ndark: 0.");
}

}  // namespace
}  // namespace dusknet
