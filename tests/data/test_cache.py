import os
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from samples import class_folders, noise, save
from uda_cli.data import cache, prepare
from uda_cli.data.decode import Unreadable
from uda_cli.data.pool import Item
from uda_cli.data.store import store_images
from uda_cli.settings import ImageSettings


def stored(paths, **settings):
    items = [Item((Path(path),), None, None, "") for path in paths]
    return store_images(items, ImageSettings(**{"size": 16} | settings), "source")


def pixels(paths, **settings):
    store = stored(paths, **settings)
    return store.pixels[store.rows]


@pytest.fixture
def decodes(monkeypatch):
    calls, real = [], prepare.preprocess
    monkeypatch.setattr(prepare, "preprocess", lambda *args: calls.append(1) or real(*args))
    return calls


def test_images_are_decoded_once_whatever_their_order_and_are_memory_mapped(decodes):
    paths = class_folders("data")
    assert np.array_equal(pixels(paths), pixels(paths[::-1])[::-1])
    assert len(decodes) == len(paths)
    assert isinstance(stored(paths).pixels, np.memmap)


def test_a_file_changed_under_the_same_size_and_time_is_never_stale():
    path = save(noise(0), "a.bmp")
    before = path.stat()
    pixels([path])
    save(noise(1), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert np.array_equal(pixels([path])[0], noise(1))


def test_a_file_changed_during_the_build_is_not_kept_under_its_old_hash(monkeypatch):
    path, real = save(noise(0), "a.png"), cache.array

    def change_then_build(*args):
        monkeypatch.setattr(cache, "array", real)
        save(noise(1), path)
        return real(*args)

    monkeypatch.setattr(cache, "array", change_then_build)
    assert np.array_equal(pixels([path])[0], noise(1))
    assert np.array_equal(pixels([save(noise(0), path)])[0], noise(0))


@pytest.mark.parametrize(
    "change",
    [{"size": 12}, {"margin": 0.5}, {"grey": True}, {"graham": True}, {"field_of_view": True}],
)
def test_a_changed_setting_is_never_stale(change):
    path = save(noise(0).resize((30, 16)), "a.png")
    plain, changed = pixels([path])[0], pixels([path], **change)[0]
    expected = prepare.preprocess(path.read_bytes(), ImageSettings(**{"size": 16} | change))
    assert np.array_equal(changed, expected) and not np.array_equal(changed, plain)


def test_an_interrupted_or_truncated_build_is_done_again(monkeypatch):
    paths = class_folders("data")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(prepare, "preprocess", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        stored(paths)
    assert cache.files() == []
    whole = pixels(paths)
    os.truncate(next(cache.folder().glob("*.images")), 100)
    assert np.array_equal(pixels(paths), whole)


def test_two_runs_at_once_share_one_build(decodes):
    paths = class_folders("data", each=20)
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(pixels, [paths, paths])
    assert np.array_equal(first, second) and len(decodes) == len(paths)


def test_a_failure_is_not_remembered_once_its_cause_is_gone(monkeypatch):
    paths = class_folders("data")

    def no_decoder(*_):
        raise Unreadable("no decoder")

    with monkeypatch.context() as patch:
        patch.setattr(prepare, "preprocess", no_decoder)
        failed = stored(paths)
    assert len(failed.problems) == len(paths)
    assert not stored(paths).problems and pixels(paths).any((1, 2, 3)).all()


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_only_the_owner_can_read_the_cache():
    stored(class_folders("data"))
    assert stat.S_IMODE(cache.folder().stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in cache.files()} == {0o600}


def test_the_command_shows_and_clears_the_cache_and_nothing_else(uda):
    stored(class_folders("data"))
    (mine := cache.folder().with_name("notes.txt")).write_text("mine")
    assert uda("cache", "--json").json["bytes"] >= 12 * 16 * 16 * 3
    assert uda("cache", "--clear", "--json").json["bytes"] == 0
    assert mine.exists()
