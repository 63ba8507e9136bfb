import numpy as np
import pytest
from fastembed import TextEmbedding

from support.search.embeddings import embed
from tests.programs import lacking


def test_vectors_are_of_unit_length_and_do_not_depend_on_their_company():
    vectors = embed(["a refund", "my money back", "a tall giraffe " * 400])
    if vectors is None:
        lacking("the embedding model could not be downloaded")
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]
    assert np.array_equal(embed(["a refund"])[0], vectors[0])


def test_it_can_be_turned_off(settings):
    settings.SUPPORT_EMBEDDINGS = False
    assert embed(["a refund"]) is None


def test_a_failed_download_is_tried_once_and_logged_once(settings, tmp_path, monkeypatch, caplog):
    attempts = []

    def offline(*arguments, local_files_only=False, **options):
        attempts.append(local_files_only)
        raise OSError("No route to host")

    monkeypatch.setattr(TextEmbedding, "download_files_from_huggingface", offline)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    settings.SUPPORT_EMBEDDINGS_DIR = tmp_path
    assert (embed(["one"]), embed(["two"])) == (None, None)
    assert attempts.count(False) == 1
    assert caplog.text.count("keywords alone") == 1
