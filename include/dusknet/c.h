/* dusknet for C, and for other languages' foreign function interfaces.
 *
 * A function that can fail returns a status, and then leaves null in its result. No exception crosses this interface.
 * Any number of threads may use a handle at once, until one frees it. The free functions accept null. */
#ifndef DUSKNET_C_H
#define DUSKNET_C_H

#include <stddef.h>
#include <stdint.h>

#include "dusknet/api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add statuses. */
typedef enum dusknet_status {
  DUSKNET_OK = 0,
  DUSKNET_ERROR_IO = 1,
  DUSKNET_ERROR_CFG = 2,
  DUSKNET_ERROR_WEIGHTS = 3,
  DUSKNET_ERROR_IMAGE = 4,
  DUSKNET_ERROR_DATA = 5,
  DUSKNET_ERROR_ARGUMENT = 6,
  DUSKNET_ERROR_MEMORY = 7,
  DUSKNET_ERROR_TRAINING = 8,
  DUSKNET_ERROR_DEVICE = 9,
  DUSKNET_ERROR_INTERNAL = 100
} dusknet_status;

/* What the calling thread's last failure was about. It lasts until that thread's next failure. */
DUSKNET_API const char* dusknet_last_error(void);
DUSKNET_API const char* dusknet_version(void);

typedef struct dusknet_image dusknet_image;

typedef enum dusknet_pixel_format {
  DUSKNET_GREY,
  DUSKNET_RGB,
  DUSKNET_RGBA,
  DUSKNET_BGR,
  DUSKNET_BGRA
} dusknet_pixel_format;

/* JPEG, PNG, WebP, BMP or binary PNM. */
DUSKNET_API dusknet_status dusknet_image_load(const char* path, dusknet_image** image);
DUSKNET_API dusknet_status dusknet_image_decode(const void* file_bytes, size_t size, dusknet_image** image);
/* Copies interleaved 8-bit pixels. `format` is a dusknet_pixel_format. A row_stride of 0 means rows with no gaps. */
DUSKNET_API dusknet_status dusknet_image_from_pixels(const uint8_t* pixels, size_t size, int width, int height,
                                                     int format, size_t row_stride, dusknet_image** image);
DUSKNET_API int dusknet_image_width(const dusknet_image* image);
DUSKNET_API int dusknet_image_height(const dusknet_image* image);
DUSKNET_API void dusknet_image_free(dusknet_image* image);

typedef struct dusknet_model dusknet_model;

/* Set the members that you need in one that is all zeros. */
typedef struct dusknet_options {
  const char* weights;   /* after a cfg */
  const char* names;     /* a file with a class on each line; by default the model's own */
  const char* device;    /* as below */
  const char* precision; /* "float32" or "int16" */
  int threads;
  int width, height; /* of the network's input */
} dusknet_options;

/* `path` is a run's folder, an .onnx file, "yolox-nano" once it is in the cache, or a cfg. `options` may be null. */
DUSKNET_API dusknet_status dusknet_model_open(const char* path, const dusknet_options* options, dusknet_model** model);
/* `device` is "cpu", "cuda", "cuda:N", or null for the CPU. 0 threads means the CPUs that this process may use. */
DUSKNET_API dusknet_status dusknet_model_load(const char* cfg_path, const char* weights_path, const char* device,
                                              int threads, dusknet_model** model);
DUSKNET_API dusknet_status dusknet_model_from_memory(const char* cfg_text, const void* weights, size_t size,
                                                     const char* device, int threads, dusknet_model** model);
/* A second model with another input size. The two share their weights, and each is freed on its own. */
DUSKNET_API dusknet_status dusknet_model_resize(const dusknet_model* model, int width, int height,
                                                dusknet_model** resized);
/* What was doubtful in its cfg, a line for each; often empty. It lasts as long as the model. */
DUSKNET_API const char* dusknet_model_warnings(const dusknet_model* model);
DUSKNET_API int dusknet_model_is_detector(const dusknet_model* model);
typedef enum dusknet_task { DUSKNET_CLASSIFY, DUSKNET_DETECT, DUSKNET_REGRESS, DUSKNET_SEGMENT } dusknet_task;
DUSKNET_API dusknet_task dusknet_model_task(const dusknet_model* model);
DUSKNET_API int dusknet_model_classes(const dusknet_model* model);
/* It lasts as long as the model. Null if the model has no names, or no such class. */
DUSKNET_API const char* dusknet_model_name(const dusknet_model* model, int class_id);
/* The threshold that the command would use: a run's own, or else 0.25. */
DUSKNET_API float dusknet_model_threshold(const dusknet_model* model);
DUSKNET_API int dusknet_model_width(const dusknet_model* model);
DUSKNET_API int dusknet_model_height(const dusknet_model* model);
DUSKNET_API int dusknet_model_channels(const dusknet_model* model);
DUSKNET_API void dusknet_model_free(dusknet_model* model);

/* The box's centre and size are fractions of the image; from a classifier they are 0. */
typedef struct dusknet_object {
  int class_id;
  float score, x, y, width, height;
} dusknet_object;

typedef enum dusknet_fit { DUSKNET_FIT_AS_CFG, DUSKNET_FIT_STRETCH, DUSKNET_FIT_LETTERBOX } dusknet_fit;

/* Both give `count` objects, best first. The usual thresholds are dusknet_model_threshold() and 0.45.
 * `fit` is a dusknet_fit. */
DUSKNET_API dusknet_status dusknet_detect(const dusknet_model* model, const dusknet_image* image, float threshold,
                                          float nms_threshold, int fit, dusknet_object** objects, size_t* count);
DUSKNET_API dusknet_status dusknet_classify(const dusknet_model* model, const dusknet_image* image, int top,
                                            dusknet_object** objects, size_t* count);
DUSKNET_API void dusknet_objects_free(dusknet_object* objects);

typedef struct dusknet_outlines dusknet_outlines;

/* As dusknet_detect, with each object's outline, from a model that has them. */
DUSKNET_API int dusknet_model_has_outlines(const dusknet_model* model);
DUSKNET_API dusknet_status dusknet_outline(const dusknet_model* model, const dusknet_image* image, float threshold,
                                           float nms_threshold, int fit, dusknet_outlines** outlines);
DUSKNET_API size_t dusknet_outlines_count(const dusknet_outlines* outlines);

/* An object is whatever is inside any of its polygons. A polygon is x, y, x, y... in the image's pixels. */
typedef struct dusknet_polygon {
  const float* xy;
  size_t points;
} dusknet_polygon;
typedef struct dusknet_outlined {
  dusknet_object object;
  int64_t area; /* in pixels */
  const dusknet_polygon* polygons;
  size_t polygon_count;
} dusknet_outlined;

/* It lasts until the outlines are freed. Null if there is no such index. */
DUSKNET_API const dusknet_outlined* dusknet_outlines_get(const dusknet_outlines* outlines, size_t index);
DUSKNET_API void dusknet_outlines_free(dusknet_outlines* outlines);

/* These fill the caller's array of `count` items: a number for each of dusknet_model_classes(); or a class for each of
 * the image's pixels, row after row. */
DUSKNET_API dusknet_status dusknet_regress(const dusknet_model* model, const dusknet_image* image, float* numbers,
                                           size_t count);
DUSKNET_API dusknet_status dusknet_segment(const dusknet_model* model, const dusknet_image* image, uint8_t* classes,
                                           size_t count);

typedef struct dusknet_tensors dusknet_tensors;

/* Runs float32 values of the shape {batch, channels, height, width}, at that size. The outputs are each detection
 * head's, or else the last layer's. */
DUSKNET_API dusknet_status dusknet_forward(const dusknet_model* model, const float* values, const int shape[4],
                                           dusknet_tensors** outputs);
DUSKNET_API size_t dusknet_tensors_count(const dusknet_tensors* tensors);
/* Fills in `shape`, unless it is null. The values last until the tensors are freed. Null if there is no such index. */
DUSKNET_API const float* dusknet_tensors_get(const dusknet_tensors* tensors, size_t index, int shape[4]);
DUSKNET_API void dusknet_tensors_free(dusknet_tensors* tensors);

#ifdef __cplusplus
}
#endif

#endif
