"""The right answer to a case, from the validator of a generated Python package."""

import contextlib
import importlib
import sys
from dataclasses import dataclass
from unittest import mock


@dataclass(frozen=True)
class Answer:
    """The bytes to write or, if there are none, the places of the faults."""

    written: bytes | None = None
    paths: tuple[str, ...] = ()  # Python names the first
    unions: tuple[str, ...] = ()  # the paths of the untagged unions around those


class Reference:
    def __init__(self, package, count):
        self.package = package
        self.classes = [getattr(package, x) for x in package.__all__[-count:]]
        self._codec = self._module("_api")._codec
        self._validator = self._module("_validator").Validator
        self._path_text = self._module("_errors").path_text
        keeping = self._module("_keeping").KeepingReader

        class Skipping(keeping):
            tolerated = frozenset({"field", "variant"})
            unknown_number = self._validator.unknown_number

        readers = {"strict": self._validator, "skip": Skipping, "keep": keeping}
        self._readers = {mode: self._collecting(x) for mode, x in readers.items()}

    def answer(self, index, mode, data, narrow=()):
        """The primitives in `narrow` hold only integers of 64 bits."""
        cls = self.classes[index]
        shape = self._codec.shape(cls, "")
        try:
            with self._narrowed(narrow):
                reader = self._readers[mode](self._codec.tables)
                tree = self.package.parse(data)
                value = reader.check_root(tree, shape)
        except self.package.DecodeError as error:
            return Answer(paths=(*reader.paths, error.path))
        except Exception:
            if not reader.paths:  # past a fault, no object can be built
                raise
        if reader.paths:
            return Answer(paths=tuple(reader.paths), unions=tuple(reader.unions))
        if mode == "strict":
            with self._narrowed(narrow):
                keeper = self._readers["skip"](self._codec.tables)
                value = keeper.check_root(tree, shape)
        return Answer(self.written(value, cls))

    def written(self, value, cls):
        """Drops the unknown fields, and writes the rest."""
        structs = tuple(k for k, x in self._codec.tables.items() if x[0] == "struct")
        for each in self.package.walk([value], structs):
            self.package.unknown_fields(each).clear()
        return self.package.dumps(value, cls)

    def _module(self, name):
        return importlib.import_module(f"{self.package.__name__}.{name}")

    def _collecting(self, base):
        path_text = self._path_text

        class Collecting(base):
            def __init__(self, tables):
                super().__init__(tables)
                self.paths, self.unions = [], []

            def check_root(self, tree, shape):
                """With room for the frames that `untagged` adds at each level."""
                limit = sys.getrecursionlimit()
                sys.setrecursionlimit(limit + 1000)
                try:
                    return self.check(tree, shape)
                finally:
                    sys.setrecursionlimit(limit)

            def report(self, path, expected, found):
                self.paths.append(path_text(path))

            def untagged(self, value, owner, path, depth):
                before = len(self.paths)
                try:
                    return super().untagged(value, owner, path, depth)
                finally:
                    if len(self.paths) > before:
                        self.unions.append(path_text(path))

        return Collecting

    @contextlib.contextmanager
    def _narrowed(self, primitives):
        """Patches the base class, so that the choice among variants follows too."""
        scalar, any_json = self._validator.scalar, self._validator.any_json
        mismatch = self._module("_validator").Mismatch

        def bounded(value, primitive):
            is_bounded = primitive in primitives and type(value) is int
            if is_bounded and not -(2**63) <= value < 2**63:
                raise mismatch
            return value

        def narrow_scalar(walker, value, name, path, depth):
            return bounded(scalar(walker, value, name, path, depth), name)

        def narrow_json(walker, value, shape, path, depth):
            if type(value) is int:
                return bounded(value, "json")
            return any_json(walker, value, shape, path, depth)

        if not primitives:
            yield
            return
        patch = {"scalar": narrow_scalar, "any_json": narrow_json, "usual": {}}
        with mock.patch.multiple(self._validator, **patch):
            yield
