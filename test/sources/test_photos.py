import numpy as np
import PIL.Image
import pytest
from PIL import ImageCms

from rose_ros.errors import RoseError
from rose_ros.sources.photos import crop, load_photo, photo_from_message

# What a camera stores for each EXIF orientation, given the upright picture.
STORED = {
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def save(path, values, orientation=1, mode=None, **options):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    picture = PIL.Image.fromarray(np.ascontiguousarray(STORED.get(orientation, np.asarray)(values)))
    picture.convert(mode or picture.mode).save(path, exif=exif.tobytes(), **options)
    return path


def assert_alike(image, expected):
    assert image.shape == expected.shape
    assert np.abs(image.astype(int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((name, "RGB") for name in ("a.jpg", "A.JPG", "tasse à café 2.jpeg", "a.heic", "a.webp", "a.png", "a.tiff")),
        ("cmyk.jpg", "CMYK"),
        ("opaque.png", "RGBA"),
    ],
)
def test_every_format_gives_the_plain_picture(tmp_path, picture, name, mode):
    photo = load_photo(save(tmp_path / name, picture, mode=mode, **({} if "tiff" in name else {"quality": 95})))
    assert_alike(photo.image, picture)
    assert photo.alpha is None


@pytest.mark.parametrize(
    ("suffix", "orientation"), [*(("jpg", n) for n in STORED), ("heic", 6), ("tiff", 6), ("png", 8)]
)
def test_a_turned_photo_and_its_box_are_upright(tmp_path, picture, suffix, orientation):
    file = save(tmp_path / f"a.{suffix}", picture, orientation)
    assert_alike(load_photo(file).image, picture)
    assert_alike(load_photo(file, (40, 5, 24, 20)).image, picture[5:25, 40:])


@pytest.mark.parametrize("scale", [1, 16, 257])
def test_grey_of_8_12_and_16_bits(tmp_path, picture, scale):
    values = picture[..., 0] if scale == 1 else picture[..., 0].astype(np.uint16) * scale
    assert np.array_equal(load_photo(save(tmp_path / "a.png", values)).image, picture[..., [0, 0, 0]])


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(tmp_path, picture):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    assert_alike(load_photo(save(tmp_path / "a.png", picture[..., ::-1], icc_profile=swapped)).image, picture)
    assert_alike(load_photo(save(tmp_path / "b.png", picture, icc_profile=b"nonsense")).image, picture)


def test_48_megapixels_are_read_small_but_a_box_is_in_the_full_upright_pixels(tmp_path, picture):
    large = np.full((6000, 8000, 3), 128, np.uint8)
    large[4000:4048, 7008:7072] = picture
    file, box = save(tmp_path / "a.jpg", large, 6, quality=95), (7008, 4000, 64, 48)
    photo = load_photo(file)
    assert photo.image.shape == (1500, 2000, 3)
    assert_alike(photo.image[1000:1012, 1752:1768], picture.reshape(12, 4, 16, 4, 3).mean(axis=(1, 3)))
    assert_alike(crop(photo, box).image, picture)
    assert load_photo(file, (4000, 2000, 4000, 4000)).image.shape == (1000, 1000, 3)


def test_a_cut_out_keeps_its_transparency(tmp_path, ros, picture):
    alpha = np.zeros((48, 64), np.uint8)
    alpha[10:30, 20:50] = 255
    rgba = np.dstack([picture, alpha])
    file = save(tmp_path / "a.png", rgba)
    messages = ros.raw(rgba, "rgba8"), ros.compressed(file.read_bytes(), "png")
    for photo in load_photo(file), load_photo(save(tmp_path / "a.gif", rgba)), *map(photo_from_message, messages):
        assert np.array_equal(photo.alpha, alpha)
        assert crop(photo, (20, 10, 30, 20)).alpha.all()


def test_a_cameras_unused_fourth_channel_is_not_transparency(ros, picture):
    assert photo_from_message(ros.raw(np.dstack([picture, 0 * picture[..., 0]]), "rgba8")).alpha is None


def test_a_box_is_clipped_to_the_photo_or_refused(tmp_path, picture):
    photo = load_photo(save(tmp_path / "a.png", picture))
    assert np.array_equal(crop(photo, (-5, 40, 15, 100)).image, picture[40:, :10])
    with pytest.raises(RoseError, match="64,0,5,5 holds nothing of the 64x48"):
        crop(photo, (64, 0, 5, 5))


def test_what_is_not_a_photo_is_named_with_the_cause(tmp_path, picture):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "text.jpg").write_text("a mug")
    (tmp_path / "half.jpg").write_bytes(save(tmp_path / "a.jpg", picture).read_bytes()[:-100])
    causes = {
        "empty.jpg": "empty",
        "text.jpg": "not an image",
        "half.jpg": "damaged",
        "no.jpg": "No such",
        "": "directory",
    }
    for name, cause in causes.items():
        with pytest.raises(RoseError, match=f"{name}: .*{cause}"):
            load_photo(tmp_path / name)
