"""For the benchmarks that time nothing: each network is loaded once, and each text read once."""

from functools import cache
from unittest import mock

from handful.backbones.entailment import Entailment
from handful.backbones.frozen import Frozen
from handful.backbones.readers import Reader

_READ = Frozen.read


def reuse_features() -> None:
    mock.patch.object(Reader, "of_encoder", cache(Reader.of_encoder)).start()
    mock.patch.object(Entailment, "named", cache(Entailment.named)).start()
    mock.patch.object(Frozen, "read", _read_and_keep).start()


def _read_and_keep(*arguments: object, **_: object) -> object:
    return _READ(*arguments, keep=True)
