"""Names and literals in Thrift."""

from pt2gen.plugin import Definition, Namer, Schema

_KEYWORDS = """
async binary bool byte cocoa_prefix const cpp_include cpp_namespace cpp_type
csharp_namespace delphi_namespace double enum exception extends false i16 i32 i64 i8
include java_package list map namespace oneway optional perl_package php_namespace
py_module required ruby_namespace senum service set slist smalltalk_category
smalltalk_prefix string struct throws true typedef union uuid void xsd_all xsd_attrs
xsd_namespace xsd_nillable xsd_optional
"""
# The compiler also refuses these words of the languages that it writes.
_FOREIGN_KEYWORDS = """
BEGIN END __CLASS__ __DIR__ __FILE__ __FUNCTION__ __LINE__ __METHOD__ __NAMESPACE__
abstract alias and args as assert begin break case catch class clone continue declare
def default del delete do dynamic elif else elseif elsif end enddeclare endfor
endforeach endif endswitch endwhile ensure except exec finally float for foreach from
function global goto if implements import in inline instanceof interface is lambda
module native new next nil not or package pass print private protected public raise
redo register rescue retry return self sizeof static super switch synchronized then
this throw transient try undef unless unsigned until use var virtual volatile when
while with xor yield False None True nonlocal
"""
NAMER = Namer(reserved=frozenset((_KEYWORDS + _FOREIGN_KEYWORDS).split()))

_ESCAPES = str.maketrans(
    {"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
)


def global_names(schema: Schema) -> dict[str, str]:
    types = NAMER.types(schema)
    return types | NAMER.assign(dict(schema.constants), set(types.values()))


def member_names(definition: Definition) -> dict[str, str]:
    names = NAMER.parts(definition)
    return names | ({"(extra)": extra_name(definition)} if definition.extra else {})


def extra_name(struct: Definition) -> str:
    return NAMER.free("extra", NAMER.parts(struct).values())


def string(text: str) -> str | None:
    """None for text that Thrift's five escapes cannot spell."""
    escaped = text.translate(_ESCAPES)
    has_control = any(c < " " or "\ud800" <= c <= "\udfff" for c in escaped)
    return None if has_control else f'"{escaped}"'
