"""onnx_runtime.py MODEL.onnx PHOTO runs an export as `dusknet predict` would, on ONNX Runtime and OpenCV alone."""

import json
import sys

import cv2
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
meta = session.get_modelmeta().custom_metadata_map
height, width = session.get_inputs()[0].shape[2:]
photo = cv2.cvtColor(cv2.imread(sys.argv[2]), cv2.COLOR_BGR2RGB).astype(np.float32)
own, wanted = np.array(photo.shape[1::-1]), np.array([width, height])

# The photo is resized to `size`, and its corner is put at `corner` of the input.
size, aligns_corners = wanted, meta["interpolation"] == "darknet"
at_top_left = meta["letter_box"] == "1" and meta["letter_box_place"] == "top_left"
if meta["letter_box"] == "1" or float(meta["center_crop"]) > 0:
    zoom = min(wanted / own) if meta["letter_box"] == "1" else round(width / float(meta["center_crop"])) / min(own)
    size = (own * zoom + (1e-6 if aligns_corners or at_top_left else 0.5)).astype(int)
corner = np.zeros(2, int) if at_top_left else ((wanted - size) / 2).astype(int)
if aligns_corners:
    columns, rows = (np.linspace(0, own[axis] - 1, size[axis], dtype=np.float32) for axis in (0, 1))
    resized = cv2.remap(photo, *np.meshgrid(columns, rows), cv2.INTER_LINEAR)
else:
    resized = cv2.resize(photo, size)
move = np.array([[1, 0, corner[0]], [0, 1, corner[1]]], np.float32)
pixels = cv2.warpAffine(resized, move, (width, height), borderValue=[float(meta["letter_box_fill"])] * 3)

outputs = session.run(None, {"images": pixels.transpose(2, 0, 1)[None] / 255})
*boxes, scores = (output[0] for output in outputs[:2])  # any others are for outlines
names = json.loads(meta["names"]) if "names" in meta else range(scores.shape[-1])
if not boxes:
    print(json.dumps({"name": str(names[scores.argmax()]), "confidence": float(scores.max())}))
    sys.exit()

if meta["best_class_only"] == "1":
    scores = np.where(scores == scores.max(1, keepdims=True), scores, 0)
slots, classes = np.nonzero(scores > float(meta["threshold"]))
sides = boxes[0][slots, 2:] * wanted * own / size
found = np.hstack([(boxes[0][slots, :2] * wanted - corner) * own / size - sides / 2, sides])  # left, top, width, height
for i in cv2.dnn.NMSBoxesBatched(found, scores[slots, classes], classes, 0, float(meta["nms_threshold"])):
    score = float(scores[slots[i], classes[i]])
    box = found[i]
    if meta["nms_merge"] == "1":  # the mean of the boxes that agree with this one
        starts, ends = np.maximum(found[:, :2], box[:2]), np.minimum(found[:, :2] + sides, box[:2] + box[2:])
        both = np.maximum(ends - starts, 0).prod(1)
        overlaps, others = both / (sides.prod(1) + box[2:].prod() - both), scores[slots, classes]
        box = np.average(found, 0, others**2 * ((overlaps >= 0.7) & (classes == classes[i]) & (others <= score)))
    print(json.dumps({"name": str(names[classes[i]]), "confidence": score, "box": box.tolist()}))
