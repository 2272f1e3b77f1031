#include "dusknet/dusknet.h"
#include "engine/core/file.h"
#include "support/folder.h"
#include "support/rig.h"
#include "tools/model/run_record.h"

namespace dusknet {
namespace {

TEST_CASE("a cfg is printed as it was written, with its comments, and edits go in place") {
  const std::string text =
      "# mine\n[net]\nwidth=8 # even\nheight=4\nchannels=3\n\n; first\n[conv]\nfilters=2\n\n[maxpool]\n[route]\n"
      "layers=0,-1\n# the end\n";
  NetworkSpec spec = NetworkSpec::parse(text);
  CHECK(spec.text() == text);
  CHECK(spec.layers[2].inputs == std::vector{0, 1});
  spec.net.set({{"width", 16}, {"hue", 0.1}});
  spec.layers[2].inputs = {1, 0};
  CHECK_HAS(spec.text(), "width=16 # even\nheight=4\nchannels=3\nhue=0.1\n\n; first");
  CHECK_HAS(spec.text(), "[route]\nlayers=-1,-2\n");
  CHECK_HAS(NetworkSpec::parse("[net]\nw=1\nw=2\n").text(), "w=1\n# w=2\n");
  spec.net.set({{"hue", "1\n[conv]"}});
  CHECK_FAILS(spec.text(), "cannot be written");
}

TEST_CASE("a network that is built in code, with inputs from anywhere, is the one that its cfg describes") {
  for (int seed = 0; seed < 20; ++seed) {
    Random random = seeded(seed);
    NetworkSpec spec{.net = {"net", {{"width", 3}, {"height", 2}, {"channels", 2}}}};
    std::vector<int> made{spec.add({"convolutional", {{"filters", 4}}})};
    const auto any = [&] { return made[random.below(static_cast<int>(made.size()))]; };
    while (made.size() < 15) {
      const int kind = random.below(3), first = any(), second = any();
      if (kind == 0) made.push_back(spec.add({"convolutional", {{"filters", 4}}, {first}}));
      if (kind == 1) made.push_back(spec.add({"shortcut", {}, {first, second}}));
      if (kind == 2) made.push_back(spec.add({"route", {{"groups", 2}}, {first, second}}));
      CHECK(spec.layers[made.back()].name == std::array{"convolutional", "shortcut", "route"}[kind]);
    }
    CHECK(fingerprint(NetworkSpec::parse(spec.text())) == fingerprint(spec));
    const Tensor x{{1, 2, 2, 3}, random_values(12, seed)};
    CHECK(Network::from_spec(spec).forward(x)[0].values == Network::from_text(spec.text()).forward(x)[0].values);
  }
}

TEST_CASE("inputs and tensors that do not fit are refused") {
  const auto build = [](const Section& layer) {
    NetworkSpec spec{.net = {"net", {{"inputs", 2}}}};
    spec.add({"connected", {{"output", 2}}});
    spec.add(layer);
    Network::from_spec(spec);
  };
  CHECK_FAILS(build({"shortcut", {}, {0, -1}}), "begin with an [empty] layer");
  CHECK_FAILS(build({"route", {}, {7}}), "reads layer 7");
  CHECK_FAILS(build({"connected", {}, {0, 0}}), "it takes one input");
  CHECK_FAILS(build({.name = "connected", .tensors = {{"weights", {1, 2, 3}}}}), "layers.1.weights does not fit");
}

TEST_CASE("no comment changes how a model is trained, or whether its cfg is kept") {
  const Folder folder;
  folder.add_classifier();
  folder.write("a.onnx", read_file(DUSKNET_SOURCE "/tests/fuzz/classifier.onnx", 1 << 20));
  for (const std::string name : {"plain", "noted"}) {
    folder.output("import a.onnx --outputs classes " + name);
    if (name == "noted") folder.write("noted/model.cfg", "# fixed_statistics=1\n" + folder.read("noted/model.cfg"));
    folder.output(formatted("train data --weights {0} --out {0}-run --steps 2 --size 32 --freeze 1", name));
  }
  CHECK_HAS(folder.read("noted-run/model.cfg"), "batch_normalize=1");
  CHECK(folder.read("noted-run/last.weights") == folder.read("plain-run/last.weights"));

  folder.output("train net.cfg data --out run --steps 1");
  folder.write("run/model.cfg", "# my note\n" + folder.read("run/model.cfg"));
  folder.output("train data --out run --resume --steps 2");
  CHECK((folder.read("run/model.cfg").starts_with("# my note\n") && !folder.has("run/earlier1_model.cfg")));
}

}  // namespace

}  // namespace dusknet
