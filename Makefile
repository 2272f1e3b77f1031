# A thin front for people. The build itself is in CMakeLists.txt.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FASHION ?= /usr/share/datasets/fashion-mnist
CMAKE_FLAGS ?=

PACKAGES = g++ cmake libhwy-dev zlib1g-dev libfmt-dev nlohmann-json3-dev libstb-dev libprotozero-dev libcli11-dev \
  libyaml-cpp-dev libpugixml-dev libjpeg-dev libwebp-dev libtiff-dev libheif-dev curl
DUSKNET = $(BUILD)/dusknet
MAKEFLAGS += --no-print-directory

# CUDA=1 and MPI=1 hold for a build folder until CUDA=0 or MPI=0.
SWITCHES = $(if $(CUDA),-DDUSKNET_CUDA=$(CUDA)) $(if $(MPI),-DDUSKNET_MPI=$(MPI))

define build
	@command -v cmake >/dev/null || { echo "cmake is missing. Install the dependencies with one of:"; \
	  echo "  sudo apt-get install $(PACKAGES)"; \
	  echo "  brew install cmake highway zlib fmt nlohmann-json protozero cli11 yaml-cpp pugixml jpeg-turbo webp libtiff libheif   (and stb, from github.com/nothings/stb)"; \
	  echo "  conda install -c conda-forge cxx-compiler cmake libhwy zlib fmt nlohmann_json cli11 yaml-cpp pugixml libjpeg-turbo libwebp libtiff libheif   (and the headers of stb and protozero)"; exit 1; }
	@cmake -S . -B $(BUILD) --log-level=WARNING $(SWITCHES) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target $(1)
endef

.PHONY: all darknet wheel examples test test-arm test-newest windows test-windows check-gpu pack-gpu-check demo demo-detect bench size deb clean

all:
	$(call build,dusknet_command dusknet_library)

darknet:
	$(call build,dusknet_command darknet)

examples:
	$(call build,examples)

test:
	@scripts/install-packages $(PACKAGES) doctest-dev
	$(call build,dusknet_tests examples)
	$(BUILD)/tests/dusknet_tests

test-arm:
	@scripts/install-packages $(PACKAGES) doctest-dev g++-aarch64-linux-gnu qemu-user
	$(call build,dusknet_command)
	scripts/test-arm $(BUILD)-arm $(JOBS) $(DUSKNET)

test-newest:
	@scripts/install-packages libstb-dev libprotozero-dev
	scripts/test-newest $(BUILD)-newest $(JOBS) g++ clang++

MINGW = g++-mingw-w64-x86-64-posix libz-mingw-w64-dev nasm dpkg-dev zip
windows:
	@scripts/install-packages $(PACKAGES) $(MINGW)
	scripts/make-windows $(BUILD)-windows $(JOBS)

test-windows:
	@scripts/install-packages $(PACKAGES) $(MINGW) doctest-dev wine wine64
	scripts/make-windows $(BUILD)-windows $(JOBS) dusknet_windows_tests
	scripts/test-windows $(BUILD)-windows

check-gpu pack-gpu-check: CUDA = 1
check-gpu pack-gpu-check: CFGS ?= cfg/detect-small.cfg cfg/detect-small.cfg:16
pack-gpu-check:
	@scripts/install-packages $(PACKAGES) doctest-dev patchelf
	$(call build,dusknet_command dusknet_gpu_tests)
	scripts/pack-gpu-check $(BUILD) $(BUILD)/gpu-check.tar.gz $(CFGS)

check-gpu:
	@scripts/install-packages $(PACKAGES) doctest-dev
	$(call build,dusknet_command dusknet_gpu_tests)
	scripts/check-gpu $(BUILD) $(CFGS)

demo:
	@scripts/install-packages $(PACKAGES) dataset-fashion-mnist
	$(call build,dusknet_command dusknet_library)
	rm -rf $(BUILD)/demo
	$(DUSKNET) train cfg/fashion.cfg $(FASHION) --out $(BUILD)/demo
	$(DUSKNET) eval cfg/fashion.cfg $(BUILD)/demo/last.weights $(FASHION) --names data/fashion.names
	$(DUSKNET) predict cfg/fashion.cfg $(BUILD)/demo/last.weights data/fashion --names data/fashion.names --top 2

demo-detect: RUN = $(BUILD)/demo-detect
demo-detect:
	@scripts/install-packages $(PACKAGES) dataset-fashion-mnist
	$(call build,dusknet_command compose_scenes)
	rm -rf $(RUN)
	$(BUILD)/examples/compose_scenes $(FASHION) $(RUN)/scenes
	cp data/fashion.names $(RUN)/scenes
	$(DUSKNET) train cfg/small-detector.cfg $(RUN)/scenes --out $(RUN)
	$(DUSKNET) eval cfg/small-detector.cfg $(RUN)/best.weights $(RUN)/scenes
	$(DUSKNET) predict cfg/small-detector.cfg $(RUN)/best.weights $(RUN)/scenes/valid/images/?.pgm --draw $(RUN)/drawn
	@echo "The pictures are in $(RUN)/drawn, and the chart is $(RUN)/chart.svg."

# CFG times inference, and CFG:N a training step on N images: make bench CFGS="yolov4-tiny.cfg yolov4-tiny.cfg:8"
bench: CFGS ?= cfg/fashion.cfg cfg/small-detector.cfg cfg/fashion.cfg:128
bench:
	@scripts/install-packages $(PACKAGES) python3-venv python3-dev
	$(call build,dusknet_command)
	test -d $(BUILD)/peers || python3 -m venv $(BUILD)/peers
	$(BUILD)/peers/bin/pip install --quiet --requirement bench/requirements.txt
	$(BUILD)/peers/bin/python bench/compare.py $(DUSKNET) $(CFGS) $(BENCH_FLAGS)

size:
	@scripts/count-lines

wheel:
	@scripts/install-packages $(PACKAGES) python3-venv python3-dev
	test -d $(BUILD)/wheel-tools || python3 -m venv $(BUILD)/wheel-tools
	$(BUILD)/wheel-tools/bin/pip install --quiet auditwheel nanobind patchelf wheel
	PATH="$(abspath $(BUILD))/wheel-tools/bin:$$PATH" scripts/make-wheel $(BUILD)

deb:
	@scripts/install-packages $(PACKAGES) dpkg-dev file
	$(call build,package)

clean:
	rm -rf $(BUILD) $(BUILD)-arm $(BUILD)-newest $(BUILD)-windows build-sanitized
