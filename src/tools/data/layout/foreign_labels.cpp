#include "tools/data/layout/foreign_labels.h"

#include "engine/core/file.h"
#include "engine/core/text.h"
#include "tools/data/layout/folders.h"

namespace dusknet {
namespace {

struct ForeignFormat {
  std::string_view ending, mark;  // the mark is in lower case, near the file's start
  const char *name, *remedy;
};

constexpr const char* kExport = "export or convert the labels as COCO, YOLO or Pascal VOC";
constexpr const char* kUnpaired = "give each file its photo's name, and put it beside the photo";
constexpr ForeignFormat kForeignFormats[] = {
    {".xml", "<annotations>", "CVAT's own XML", "in CVAT, export as COCO 1.0 or YOLO 1.1"},
    {".xml", "<bndbox>", "Pascal VOC, for no photo that is here", kUnpaired},
    {".xml", "<box ", "dlib's XML", kExport},
    {".json", "rectanglelabels", "Label Studio's own JSON", "in Label Studio, export as COCO or YOLO"},
    {".json", "polygonlabels", "Label Studio's own JSON", "in Label Studio, export as COCO or YOLO"},
    {".csv", "rectanglelabels", "Label Studio's CSV", "in Label Studio, export as COCO or YOLO"},
    {".json", "\"shape_type\"", "LabelMe's JSON, for no photo that is here", kUnpaired},
    {".json", "\"coordinates\"", "Create ML's JSON", kExport},
    {".json", "shape_attributes", "the VGG Image Annotator's JSON", kExport},
    {".csv", "shape_attributes", "the VGG Image Annotator's CSV", kExport},
    {".json", "\"geometrytype\"", "Supervisely's JSON", kExport},
    {".json", "box\"", "boxes in JSON that is not COCO's", kExport},
    {".json", "\"box2d\"", "BDD's JSON", kExport},
    {".jsonl", "box", "boxes in JSON Lines", kExport},
    {".csv", "xmin", "TensorFlow's CSV of boxes", kExport},
    {".csv", "x_min", "a CSV of boxes", kExport},
    {".csv", "bbox", "a CSV of boxes", kExport},
    {".csv", "x1,y1", "a CSV of boxes", kExport},
    {".tfrecord", "", "a TFRecord", kExport}};

void look_in(const Path& folder, int depth) {
  constexpr int kMostDepth = 3, kMostRead = 8;  // in each folder: the labels of a set are all of one kind
  constexpr size_t kSearchedBytes = 1 << 16;
  int read = 0;
  for (const Path& entry : folder_entries(folder)) {
    if (has_image_extension(entry)) continue;
    if (depth < kMostDepth && is_folder(entry)) look_in(entry, depth + 1);
    const std::string ending = lower_extension(entry);
    if (std::ranges::count(kForeignFormats, ending, &ForeignFormat::ending) == 0 || !is_file(entry) ||
        ++read > kMostRead)
      continue;
    const std::string start = lowered(read_start(entry, kSearchedBytes));
    for (const ForeignFormat& format : kForeignFormats) {
      if (format.ending == ending && start.find(format.mark) != std::string::npos)
        fail(ErrorKind::data, {entry},
             "is {}, which dusknet does not read; {}. To train a classifier on the folders' names, move it away",
             format.name, format.remedy);
    }
  }
}

}  // namespace

void refuse_foreign_labels(const std::string& root) { look_in(root, 0); }

}  // namespace dusknet
