#pragma once

#include "tools/model/download.h"

namespace dusknet {

// It fetches with the curl program, which honours the proxy variables.
Downloader curl_downloader();

}  // namespace dusknet
