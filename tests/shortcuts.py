"""Work that gives the same answer every time, done once in each process that runs tests."""

from functools import cache, lru_cache

import httpcore2
from django.conf import LazySettings
from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from whitenoise.middleware import WhiteNoiseMiddleware

from support.search import embeddings


def load_certificates_once(patch):
    """Each new HTTP client would read the trusted certificates again."""
    patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))


def list_static_files_once(patch):
    """Each new test client would read the size and date of every static file again."""
    find, found = WhiteNoiseMiddleware.add_files_from_finders, {}

    def add_files(middleware):
        if not found:
            find(middleware)
            found.update(middleware.files)
        middleware.files.update(found)

    patch.setattr(WhiteNoiseMiddleware, "add_files_from_finders", add_files)


def embed_each_text_once(patch):
    """Each test that searches would put the demo's articles through the model again."""
    real_open = embeddings._open

    def open_model(directory):
        model = real_open(directory)
        remembered = lru_cache(maxsize=4096)(model.onnx_embed)
        model.onnx_embed = lambda texts: remembered(tuple(texts))
        return model

    patch.setattr(embeddings, "_open", open_model)


def convert_each_query_once(patch):
    """Django would rewrite the placeholders of each query for SQLite, with a regular expression."""
    real_convert = SQLiteCursorWrapper.convert_query
    remembered = lru_cache(maxsize=4096)(lambda query: real_convert(None, query))

    def convert(cursor, query, *, param_names=None):
        if param_names is None:
            return remembered(query)
        return real_convert(cursor, query, param_names=param_names)

    patch.setattr(SQLiteCursorWrapper, "convert_query", convert)


def read_settings_directly(patch):
    """Django would ask of each setting, at each use, whether it is a proxied method."""
    patch.setattr(LazySettings, "__getattribute__", object.__getattribute__, raising=False)


ALL = (
    load_certificates_once,
    list_static_files_once,
    embed_each_text_once,
    convert_each_query_once,
    read_settings_directly,
)
