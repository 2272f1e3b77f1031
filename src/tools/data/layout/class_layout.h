// A classifier's folders.
//
//   cat/a.jpg   cat/siamese/a.jpg   cat/day1/a.jpg    The classes are the first folders below a split or the root,
//   day1/cat/a.jpg, day2/cat/b.jpg                    unless those are a series, and hold folders of the same names.
//
// Where both levels could be the classes, a names file must say which.
#pragma once

#include "engine/core/platform/path.h"
#include "tools/data/layout/layout.h"

namespace dusknet {

DataLayout class_layout(const Path& root, const DataRequest& request);

}  // namespace dusknet
