#include "support/rig.h"

namespace dusknet {
namespace {

std::string meaning(const std::string& text, Warnings& warnings) {
  const Blueprint blueprint = parsed(text, warnings.collect());
  std::string words = to_string(blueprint.input());
  for (int i = 0; i < blueprint.size(); ++i) words += " " + blueprint.layer(i).description();
  return words;
}

std::string net() { return "[net]\nwidth=8\nheight=4\nchannels=3\n"; }

TEST_CASE("untidy text reads as the clean file, without warnings") {
  for (const std::string& text :
       {net() + "[conv]\nfilters=30\nactivation=leaky\n",
        std::string("\xEF\xBB\xBF[net]\r\nwidth = 8 "
                    "\r\n\r\n\theight=4\r\nchannels=3\r\n[conv]\r\nfilters=30\r\nactivation=leaky"),
        net() + "# a note\n; another\n[convolutional]\rfilters=30 # note\ractivation=leaky\r"}) {
    Warnings warnings;
    CHECK(meaning(text, warnings) == "8x4x3 30 1x1/1 leaky");
    CHECK(warnings.text == "");
  }
}

TEST_CASE("where Darknet would read otherwise, the evident meaning holds, with a warning") {
  const auto check = [](const std::string& layers, const char* meant, const char* warning) {
    Warnings warnings;
    CHECK_HAS(meaning(net() + layers, warnings), meant);
    CHECK_HAS(warnings.text, warning);
  };
  check("[conv]\nactivation=leaky # note", "leaky", "net.cfg:6: read as activation=leaky");
  check("[Conv]\nfilters=2", "2 1x1", "net.cfg:5: read as [conv]");
  check("[conv]\nfilters=2\nfilters=9", "2 1x1", "net.cfg:7: 'filters' is given twice");
  check("[conv]\nfilter=2", "1 1x1",
        "net.cfg:6: [conv] has no key 'filter', so it is ignored; did you mean 'filters'?");
  check("[conv]\nfilters=12\n[yolo]\nclasses=1\nnum=2\nanchors=1,1,2,2\nmask=0,1,", "2 anchors",
        "net.cfg:11: the comma");
  check("[conv]\nfilters=6\n[yolo]\nclasses=1\nnum=2\nanchors=1,1\nmask=0", "1 anchors", "num=2 asks for 4 numbers");
}

TEST_CASE("mistakes are errors with the line and the fix") {
  const auto read = [](const std::string& layers) { parsed(net() + layers); };
  CHECK_FAILS(read("[conv]\nactivation=leeky"),
              "net.cfg:6: layer 0, [conv]: activation=leeky is not supported; did you mean 'leaky'?");
  CHECK_FAILS(read("[convolutonal]"),
              "net.cfg:5: layer 0, [convolutonal]: there is no such section; did you mean 'convolutional'?");
  CHECK_FAILS(read("[conv]\nfilters=(5+C)*3"), "net.cfg:6: layer 0, [conv]: filters: '(5+C)*3' is not a whole number");
  CHECK_FAILS(read("[conv]\nstride=0"), "at least 1");
  CHECK_FAILS(read("[conv]\nfilters 3"), "net.cfg:6: 'filters 3' is neither");
  CHECK_FAILS(read("[route]\nlayers=4"), "only those before it");
  CHECK_FAILS(read("[yolo]\nnum=2\nanchors=1,1\nmask=1"), "mask uses anchor 1, which is missing");
  CHECK_FAILS(read(""), "no layers");
  CHECK_FAILS(parsed(""), "is empty");
  CHECK_FAILS(parsed(std::string("\xFF\xFE[\0n\0", 6)), "UTF-16; save it as UTF-8");
}

TEST_CASE("features that are not implemented are refused by name") {
  for (const auto& [layers, name] : {std::pair{"[conv] xnor=1", "xnor"},
                                     {"[conv] antialiasing=1", "antialiasing"},
                                     {"[conv] activation=normalize_channels", "normalize_channels"},
                                     {"[maxpool] maxpool_depth=1", "maxpool_depth"},
                                     {"[empty] [shortcut] from=0 weights_type=per_feature", "weights_type"},
                                     {"[softmax] tree=a.tree", "tree"},
                                     {"[reorg] flatten=1", "flatten"},
                                     {"[lstm]", "[lstm]"},
                                     {"[Detection]", "[Detection]"}}) {
    const std::string message = error_of([text = net() + layers] { blueprint_of(text); });
    CHECK_HAS(message, name);
    CHECK_HAS(message, "not supported");
  }
}

TEST_CASE("keys that only training reads never stop prediction") {
  const Blueprint blueprint =
      blueprint_of(net() + "policy=random batch=64 subdivisions=7 blur=1 [dropout] dropblock=1");
  CHECK(blueprint.input().n == 1);
  CHECK(blueprint.training_notes().errors.size() == 2);
  CHECK(blueprint.training_notes().warnings.size() == 2);
}

}  // namespace
}  // namespace dusknet
