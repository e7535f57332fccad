import pytest

from cpgen_isaac.policy.corpus import Corpus, unpack


@pytest.fixture
def corpus_of(tmp_path_factory):
    def make(card, *paths):
        folder = tmp_path_factory.mktemp("unpacked")
        unpack(paths, card, folder)
        return Corpus(card, folder)

    return make
