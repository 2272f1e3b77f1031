// Marks what a shared library exports.
#pragma once

#define DUSKNET_API __attribute__((visibility("default")))
