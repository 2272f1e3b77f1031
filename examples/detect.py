"""Prints the objects in some images: python detect.py CFG WEIGHTS IMAGE..."""

import sys

import dusknet

cfg, weights, *paths = sys.argv[1:]
model = dusknet.Model.load(cfg, weights)
for path in paths:
    for found in model.detect(path):  # or a NumPy array of uint8: height x width x RGB
        print(f"{path}: class {found.class_id}, score {found.score:.2f}, {found.box}")
