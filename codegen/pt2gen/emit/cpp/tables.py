"""The rows by which the parser and the writer know one type."""

from pt2gen.emit.cpp import layout
from pt2gen.emit.cpp.spelling import Scope, Spelling
from pt2gen.model import earlier_names
from pt2gen.plugin import Definition, Field

_IN_DETAIL = Scope(prefix="schema::")


def table(definition: Definition, spelling: Spelling) -> list[str]:
    """The statements that define its shape."""
    name = spelling.names[definition.name]
    owner = f"schema::{name}"
    statements, arguments = [], [_text(definition.name)]

    def add_rows(cls: str, suffix: str, rows: list[str]) -> None:
        arguments.append(f"k{name}{suffix}" if rows else "{}")
        if rows:
            start = f"constexpr {cls} {arguments[-1]}[] ="
            statements.append(layout.braced(start, rows))

    form = ""
    if definition.kind == "struct":
        names = spelling.parts[definition.name]
        rows = [_field(x, f"{owner}::{names[x.name]}") for x in definition.fields]
        add_rows("Field", "Fields", rows)
    elif definition.kind == "union":
        rows = [
            f"variant<{spelling.type(x.type, _IN_DETAIL)}>({_text(x.name)})"
            for x in definition.fields
        ]
        add_rows("Field", "Variants", rows)
        if definition.untagged or definition.tag is not None:
            form = f", Form::{'Untagged' if definition.untagged else 'Tagged'}Union"
    else:
        add_rows("Member", "Members", _members(definition))
        form = ", Form::StringEnum" * (definition.base == "str")
    add_rows("Rename", "Renames", _renames(definition))

    if definition.tag is not None:
        arguments.append(_text(definition.tag))
    if definition.extra:
        row = f'required<&{owner}::{spelling.helpers[definition.name][None]}>("")'
        statements.append(
            layout.statement(f"constexpr Field k{name}Extra =", f"{row};")
        )
        arguments.append(f"&k{name}Extra")
    if len(arguments) == 3 and arguments[-1] == "{}":
        arguments.pop()
    start = f"const Shape Of<{owner}>::shape ="
    call = f"{definition.kind}_shape<{owner}{form}>("
    if len(call) + len(rest := f"{', '.join(arguments)});") + 4 > layout.WIDTH:
        return [*statements, f"{start} {call}\n    {rest}"]
    return [*statements, layout.statement(start, call + rest)]


def _text(text: str) -> str:
    return layout.sized_string(text, "std::string_view")


def _field(field: Field, member: str) -> str:
    row = "required" if field.is_required else "defaulted"
    row = "may_be_absent" if field.may_be_absent else row
    return f"{row}<&{member}>({_text(field.name)})"


def _members(enum: Definition) -> list[str]:
    return [
        (
            f"{{{_text(each.name)}, {index}, {_text(each.value)}}}"
            if isinstance(each.value, str)
            else f"{{{_text(each.name)}, {layout.integer(each.value)}}}"
        )
        for index, each in enumerate(enum.members)
    ]


def _renames(definition: Definition) -> list[str]:
    today = [x.value for x in definition.members] or [x.name for x in definition.fields]
    places = {key: index for index, key in enumerate(today)}
    earlier = earlier_names(definition).items()
    return [f"{{{_text(old)}, {places[key]}}}" for old, key in earlier]
