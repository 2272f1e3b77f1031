"""TIFF and HEIC, as other programs write them, against the same pixels as PNG."""

import subprocess

import dusknet
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

rng = np.random.default_rng(0)
PIXELS = np.asarray(Image.fromarray(rng.integers(256, size=(5, 7, 3), dtype=np.uint8)).resize((70, 50), Image.BICUBIC))


def read(path):
    image = dusknet.Image.load(path)
    image.save(path.with_name("read.png"))
    return np.asarray(Image.open(path.with_name("read.png")).convert("RGB")).astype(int)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P", "1", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_tiff_from_pillow(tmp_path, mode, compression, orientation):
    picture = Image.fromarray(PIXELS).convert(mode)
    picture.save(tmp_path / "a.tif", compression=compression, tiffinfo={274: orientation})
    expected = picture.convert("RGB")
    expected.getexif()[274] = orientation
    assert np.abs(read(tmp_path / "a.tif") - ImageOps.exif_transpose(expected)).max() <= 1


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("form", [{"tile": (16, 32)}, {"rowsperstrip": 7, "bigtiff": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("planar", [False, True])
def test_tiff_of_16_bits(tmp_path, byteorder, form, planar):
    deep = np.dstack([PIXELS, PIXELS[..., :1]]).astype(np.uint16) * 256 + 7  # the fourth band is no transparency
    tifffile.imwrite(
        tmp_path / "a.tif",
        deep.transpose(2, 0, 1) if planar else deep,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unspecified"],
        byteorder=byteorder,
        **form,
    )
    assert (read(tmp_path / "a.tif") == PIXELS).all()


def test_tiffs_that_cannot_be_read(tmp_path, capfd):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS.astype(np.float32), photometric="rgb")
    with pytest.raises(dusknet.Error, match="unsigned whole numbers"):
        dusknet.Image.load(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", PIXELS)
    subprocess.run(["truncate", "--size=-500", tmp_path / "a.tif"], check=True)
    with pytest.raises(dusknet.Error, match="cut short"):
        dusknet.Image.load(tmp_path / "a.tif")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic(tmp_path, orientation):
    pillow_heif.register_heif_opener()
    picture = Image.fromarray(PIXELS).resize((256, 192))
    picture.getexif()[274] = orientation
    picture.save(tmp_path / "a.heic", quality=95, exif=picture.getexif().tobytes())
    assert np.abs(read(tmp_path / "a.heic") - ImageOps.exif_transpose(picture)).mean() < 3
