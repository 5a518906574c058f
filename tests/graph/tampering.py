"""Make changed copies of fixtures without pt2kit, and see what it finds in them."""

import io
import json
import zipfile

from pt2kit import graph
from tests.paths import FIXTURES

HEAD = FIXTURES / "torch-2.13"
G = "$.graph_module.graph"
SPECS = "$.graph_module.signature"


def found(source, **options):
    return [(f.code, f.path) for f in graph.validate(source, **options)]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def named(members, *endings):
    [name] = [name for name in members if name.endswith(endings)]
    return name


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


class Tampered:
    """An archive's members, with its program as JSON values to change in place."""

    def __init__(self, case, release="torch-2.13"):
        self.members = members_of(FIXTURES / release / f"{case}.pt2")
        self.name = named(self.members, "models/model.json", "exported_program.json")
        self.program = json.loads(self.members[self.name])
        self.module = self.program["graph_module"]
        self.graph = self.module["graph"]
        self.nodes = self.graph["nodes"]

    def put(self, ending, data):
        self.members[named(self.members, ending)] = data

    def change_delegate(self, change):
        """Change the lowered module of the first node, and give that node's path."""
        argument = self.nodes[0]["inputs"][0]["arg"]
        module = json.loads(argument["as_string"])
        change(module)
        argument["as_string"] = json.dumps(module)
        return "$.graph_module.graph.nodes[0]"

    def json(self):
        return json.dumps(self.program).encode()

    def archive(self):
        return zipped({**self.members, self.name: self.json()})

    def saved(self, folder):
        path = folder / "tampered.pt2"
        path.write_bytes(self.archive())
        return path


def payload_calling(module, function, as_table=False):
    """A torch.save payload of `((function(),), {})`, or of `{"a": function()}`."""
    call = f"c{module}\n{function}\n)R".encode()
    body = b"}X\1\0\0\0a%bs" % call if as_table else call + b"\x85}\x86"
    return zipped({"archive/data.pkl": b"\x80\2%b." % body, "archive/version": b"3\n"})
