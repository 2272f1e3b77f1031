// Label files that no layout takes.

#include "engine/core/text.h"
#include "tools/data/layout/layout.h"
#include "tools/data/readers/coco_file.h"
#include "tools/data/readers/yolo_text.h"
#include "tools/formats/files.h"
#include "tools/vision/bitmap.h"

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
    {".xml", "<box ", "dlib's XML", kExport},
    {".json", "rectanglelabels", "Label Studio's own JSON", "in Label Studio, export as COCO or YOLO"},
    {".json", "polygonlabels", "Label Studio's own JSON", "in Label Studio, export as COCO or YOLO"},
    {".csv", "rectanglelabels", "Label Studio's CSV", "in Label Studio, export as COCO or YOLO"},
    {".json", "\"coordinates\"", "Create ML's JSON", kExport},
    {".json", "shape_attributes", "the VGG Image Annotator's JSON", kExport},
    {".csv", "shape_attributes", "the VGG Image Annotator's CSV", kExport},
    {".json", "\"geometrytype\"", "Supervisely's JSON", kExport},
    {".json", "\"categories\"", "COCO's JSON in a folder apart from its photos", "move it to them, or to annotations/"},
    {".json", "box\"", "boxes in JSON that is not COCO's", kExport},
    {".json", "\"box2d\"", "BDD's JSON", kExport},
    {".jsonl", "box", "boxes in JSON Lines", kExport},
    {".csv", "xmin", "TensorFlow's CSV of boxes", kExport},
    {".csv", "x_min", "a CSV of boxes", kExport},
    {".csv", "bbox", "a CSV of boxes", kExport},
    {".csv", "x1,y1", "a CSV of boxes", kExport},
    {".tfrecord", "", "a TFRecord", kExport}};

}  // namespace

bool holds_labels(const ListedFile& file) {
  constexpr size_t kSearchedBytes = 1 << 12;
  if (file.ending == ".txt") return file_holds(file.path, "") ? file.label_depth > 0 : looks_like_labels(file.path);
  if (file.ending == ".xml")
    return lowered(read_start(file.path, kSearchedBytes)).find("<annotation") != std::string::npos;
  if (has_table_extension(file.path)) {
    const std::string start = read_start(file.path, kSearchedBytes);
    return std::ranges::any_of(split(start, ",;\t\r\n\""),
                               [](std::string_view cell) { return has_image_extension(std::string(cell)); });
  }
  return file.ending == ".json" && (is_labelme_file(file.path) || is_coco_file(file.path));
}

std::string prefix_hint(const ListedFile& labels, const Listing& listing) {
  constexpr size_t kDigits = 8;
  if (labels.stem.find_first_not_of("0123456789abcdef") != kDigits || labels.stem[kDigits] != '-') return "";
  ListedFile bare = labels;
  bare.stem.erase(0, kDigits + 1);
  if (listing.partners(bare).empty()) return "";
  return "; it has Label Studio's prefix of 8 hex digits and a hyphen, and its image does not, so rename one";
}

void refuse_stray_labels(const Search& search) {
  constexpr int kMostRead = 8;  // in each folder: the labels of a set are all of one kind
  constexpr size_t kSearchedBytes = 1 << 16;
  constexpr const char* kOrClassify = "To train a classifier on the folders' names, give --format folders";
  std::map<const ListedFolder*, int> read;
  for (const ListedFile& file : search.listing.files) {
    const bool may_be_foreign = std::ranges::count(kForeignFormats, file.ending, &ForeignFormat::ending) > 0;
    if ((!may_be_foreign && file.ending != ".txt") || ++read[file.folder] > kMostRead) continue;
    const std::string start = lowered(read_start(file.path, kSearchedBytes));
    for (const ForeignFormat& format : kForeignFormats) {
      if (format.ending == file.ending && start.find(format.mark) != std::string::npos)
        fail(ErrorKind::data, {file.path}, "is {}, which dusknet does not read; {}. {}", format.name, format.remedy,
             kOrClassify);
    }
    if (!has_table_extension(file.path) && holds_labels(file))
      fail(ErrorKind::data, {file.path}, "has labels, but for no photo that is here{}; {}. {}",
           prefix_hint(file, search.listing), kUnpaired, kOrClassify);
  }
}

}  // namespace dusknet
