#include <zlib.h>

#include "engine/core/file.h"
#include "support/folder.h"
#include "tools/data/layout/darknet_data.h"
#include "tools/data/layout/paths.h"
#include "tools/data/names.h"
#include "tools/data/readers/idx.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/npy.h"
#include "tools/formats/safetensors_writer.h"

namespace dusknet {
namespace {

struct Labels : Example, Findings {
  Labels(const std::string& file, RowRules rules) {
    read_labels(file, rules, *this, *this);
    list_blemishes(true);
  }
};

TEST_CASE("label lines as tools and people write them") {
  const Folder folder;
  for (const char* line : {"21 0.5 0.7 0.08 0.1", "21, 0.5, 0.70, 0.08, 0.1\r\n\r\n", "21,.5,.7,.08,.1",
                           "21 0,5 0,7 0,08 0,1", "\uFEFF21.0\t5e-1\t0.7\t0.08\t0.1 \n"}) {
    const Labels labels(folder.write("a.txt", line), {30});
    REQUIRE(labels.truths.size() == 1);
    const auto [class_id, box] = labels.truths[0];
    CHECK(class_id == 21);
    CHECK(Values{box.x, box.y, box.width, box.height} == Values{0.5F, 0.7F, 0.08F, 0.1F});
  }
}

TEST_CASE("wrong labels are errors; empty and overhanging boxes are counted") {
  const Folder folder;
  const Labels labels(
      folder.write("a.txt",
                   "3 .5 .5 .1 .1\n0 120 80 30 30\n0 .5 .5 .1\ncat .5 .5 .1 .1\n0 .5 .5 0 .1\n0 .95 .5 .2 .2\n"),
      {3});
  REQUIRE(labels.errors.size() == 4);
  CHECK_HAS(labels.errors[0].what(), "a.txt:1: class 3 is out of range; the cfg has classes=3, so use 0 to 2");
  CHECK_HAS(labels.errors[1].what(), "from 0 to 1, not pixels");
  CHECK_HAS(labels.errors[2].what(), "a.txt:3: has 4 numbers");
  CHECK_HAS(labels.errors[3].what(), "'cat' is not a number");
  CHECK_HAS(labels.warnings.at(0), "a.txt:6: a box over");
  CHECK_HAS(labels.warnings.at(1), "a.txt:5: a box with no area");
  CHECK(labels.truths.at(0).box.width == doctest::Approx(0.15));
}

TEST_CASE("polygons, keypoints, sixth numbers and repeats each give one box") {
  const Folder folder;
  const std::pair<const char*, bool> rows[] = {{"1 .25 .25 .75 .25 .5 .5", false},
                                               {"1 .5 .375 .5 .25 .9 .9", true},
                                               {"1 .5 .375 .5 .25 17", false},
                                               {"1 .5 .375 .5 .25\n1 .50 .375 .5 .25", false}};
  for (const auto& [text, pose] : rows) {
    const Labels labels(folder.write("a.txt", text), {2, pose});
    REQUIRE(labels.truths.size() == 1);
    const Box box = labels.truths[0].box;
    CHECK(Values{box.x, box.y, box.width, box.height} == Values{0.5F, 0.375F, 0.5F, 0.25F});
  }
  CHECK(Labels(folder.write("a.txt", "0 .5 .5 .1 .1\n1 .5 .5 .1 .1"), {2}).truths.size() == 2);
  CHECK_HAS(Labels(folder.write("a.txt", "0 .5 .5 .1 .1 .2 .2 1"), {2}).errors.at(0).what(), "kpt_shape");
}

TEST_CASE("lists, names and .data files") {
  const Folder folder;
  Findings findings;
  const std::string image = folder.write("set/my images/a b.jpg", "");
  for (const char* line : {"my images/a b.jpg", "my images\\a b.jpg \r\n", "\"my images/a b.jpg\"\n\n"})
    CHECK(read_list(folder.write("set/list.txt", line), findings).at(0) == image);
  CHECK_FAILS(read_list(folder.write("list.txt", std::string("\xFF\xFEx\0", 4)), findings), "UTF-16");
  const std::vector<std::string> names{"cat", "hot dog"};
  CHECK(read_names(folder.write("a.names",
                                "\xEF\xBB\xBF"
                                "cat\r\nhot dog \r\n\r\n")) == names);
  for (const char* yaml : {"nc: 2\nnames: ['cat', \"hot dog\"]", "names:\n  - cat\n  - hot dog\nnc: 2",
                           "names:\n  0: cat\n  1: hot dog # 1"})
    CHECK(read_names(folder.write("a.yaml", yaml)) == names);
  const DataFile data =
      read_data_file(folder.write("a.data", "classes = 2 # two\r\ntrain = my set/#1.txt\r\n"), ignore_warning);
  CHECK(data_number(data, "classes", 0) == 2);
  CHECK(data.find("train")->value == "my set/#1.txt");
}

TEST_CASE("IDX files, plain, gzipped and damaged") {
  const Folder folder;
  const std::string bytes(
      "\0\0\x08\x02\0\0\0\x02\0\0\0\x03"
      "abcdef",
      18);
  gzFile zipped = gzopen((folder / "a.gz").c_str(), "wb");
  gzwrite(zipped, bytes.data(), bytes.size());
  gzclose(zipped);
  for (const std::string& path : {folder.write("a", bytes), folder / "a.gz"}) {
    CHECK(read_idx(path).sides == std::vector{2, 3});
    CHECK(read_idx(path).values.at(5) == 'f');
  }
  CHECK_FAILS(read_idx(folder.write("b", bytes.substr(0, 17))), "cut short");
  CHECK_FAILS(read_idx(folder.write("b", folder.read("a.gz").substr(0, 32))), "damaged");
  CHECK_FAILS(read_idx(folder.write("b", bytes.substr(0, 4) + std::string(8, '\x7F'))), "past the limit");
}

TEST_CASE("npy and safetensors files come back the same, and are refused when cut short") {
  const Folder folder;
  const Array array{{2, 3, 1, 5}, random_values(30, 1)};
  write_npy(folder / "a.npy", array);
  CHECK(read_npy(folder / "a.npy").shape == array.shape);
  CHECK(read_npy(folder / "a.npy").values == array.values);
  write_safetensors(folder / "a.st", {{"key", "\"text\""}}, {{"t", {6, 5}, [&] { return array.values; }}});
  CHECK(read_safetensors(folder / "a.st").tensors["t"].values == array.values);
  CHECK(read_safetensors(folder / "a.st").metadata["key"] == "\"text\"");
  for (const size_t length : {0, 9, 70, 200}) {
    CHECK_FAILS(read_npy(folder.write("b", folder.read("a.npy").substr(0, length))), folder / "b: ");
    CHECK_FAILS(read_safetensors(folder.write("b", folder.read("a.st").substr(0, length))), "cut short");
  }
}

TEST_CASE("a write that is not committed leaves the earlier file") {
  const Folder folder;
  OutputFile(folder.write("a", "old")).write("new");
  CHECK(folder.read("a") == "old");
  CHECK(!folder.has("a.dusknet-partial"));
}

}  // namespace
}  // namespace dusknet
