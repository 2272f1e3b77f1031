// libdarknet's calls, here so that the leak checker sees them. tests/python drives the built library.

#include "fronts/bindings/darknet/interface.h"
#include "support/folder.h"

namespace dusknet::darknet {

extern "C" {
struct Loaded* load_network(const char*, const char*, int);
void free_network_ptr(Loaded*);
Picture load_image_color(const char*, int, int);
Picture letterbox_image(Picture, int, int);
void rgbgr_image(Picture);
void free_image(Picture);
float* network_predict_ptr(Loaded*, const float*);
Candidate* make_network_boxes(Loaded*, float, int*);
void free_detections(Candidate*, int);
Candidates* network_predict_batch(Loaded*, Picture, int, int, int, float, float, const int*, int, int);
void free_batch_detections(Candidates*, int);
Names get_metadata(const char*);
void free_ptrs(void**, int);
}

TEST_CASE("what libdarknet hands out, its own calls free") {
  const Folder folder;
  folder.add_detector();
  folder.output("train net.cfg data --out run --steps 1");
  Loaded* net = load_network((folder / "net.cfg").c_str(), (folder / "run/last.weights").c_str(), 0);
  const Bitmap pixels = noise(32, 16, 3, 1);
  const Picture picture = load_image_color(folder.write("a.png", pixels).c_str(), 0, 0),
                boxed = letterbox_image(picture, 32, 32);
  rgbgr_image(boxed);
  CHECK(Values{boxed.values[0], boxed.values[256]} == Values{0.5F, static_cast<float>(pixels.bytes[2]) / 255});
  CHECK(network_predict_ptr(net, boxed.values) != nullptr);
  int count = 0;
  Candidate* all = make_network_boxes(net, 0, &count);
  Candidates* batch = network_predict_batch(net, boxed, 1, 32, 32, 0, 0, nullptr, 1, 0);
  CHECK((count > 0 && batch[0].count == count));
  const Names names = get_metadata(folder.write("a.data", "names=run/classes.names").c_str());
  CHECK(names.count == 2);
  free_ptrs(reinterpret_cast<void**>(names.items), names.count);
  free_batch_detections(batch, 1);
  free_detections(all, count);
  free_image(picture);
  free_image(boxed);
  free_network_ptr(net);
}

}  // namespace dusknet::darknet
