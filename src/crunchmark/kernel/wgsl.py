"""Print a program as WGSL."""

from crunchmark.kernel import source
from crunchmark.kernel.trace import Array, Program
from crunchmark.kernel.types import F16, Type
from crunchmark.kernel.values import Value

_SUFFIXES = {"f16": "h", "f32": "f", "f64": "lf", "u32": "u"}

_TEMPLATES = source.COMMON | {
    "let": "let {name} = {0};",
    "scalar": "scalars.{name}",
    "constant": "{detail}",
    "group": "group",
    "local": "local",
    "abs": "abs({0})",
    "rotate": "({0} << ({1} & 31u)) | ({0} >> ((32u - ({1} & 31u)) & 31u))",
    "select": "select({2}, {1}, {0})",
    "convert": "{type}({0})",
    "view": "bitcast<{type}>({0})",
    "vector": "{type}({all})",
    "element": "{0}[{detail}]",
    "variable": "var {name} = {0};",
    "load atomic": "atomicLoad(&{detail}[{0}])",
    "store atomic": "atomicStore(&{detail}[{0}], {1});",
    "claim": "atomicAdd(&{detail}[0], 1u)",
    "barrier": "workgroupBarrier();",
    "loop": "for (var {name} = 0u; {name} < {0}; {name}++) {{",
}

# NVIDIA's compiler makes one funnel shift of this, which is far faster than the shifts above.
_WIDE_ROTATE = {"rotate": "u32((((u64({0}) << 32u) | u64({0})) << ({1} & 31u)) >> 32u)"}

# A dispatch holds 65,535 groups a dimension, so a launch is a rectangle whose last row may be partly idle.
_ENTRY = """fn run(@builtin(workgroup_id) place: vec3<u32>, @builtin(local_invocation_index) local: u32) {
let group = place.y * scalars.row + place.x;
if (group >= scalars.groups) { return; }"""


def emit(program: Program, *, wide_rotate: bool = False) -> str:
    """The immediate data is the number of groups, the groups in a row, then the program's scalars."""
    fields = "".join(f", {scalar.name}: {_spell(scalar.type)}" for scalar in program.scalars)
    lines = ["enable f16;"] if F16 in program.types else []
    lines += [f"struct Scalars {{ groups: u32, row: u32{fields} }}", "var<immediate> scalars: Scalars;"]
    lines += [_binding(number, array) for number, array in enumerate(program.buffers)]
    lines += [f"var<workgroup> {a.name}: array<{_spell(a.type)}, {a.count}>;" for a in program.shared]
    lines += [f"@compute @workgroup_size({program.size})", _ENTRY]
    lines += source.body(program, _TEMPLATES | (_WIDE_ROTATE if wide_rotate else {}), _spell, _literal)
    return "\n".join([*lines, "}\n"])


def _binding(number: int, array: Array) -> str:
    element = "atomic<u32>" if array.atomic else _spell(array.type)
    access = "read_write" if array.written else "read"
    return f"@group(0) @binding({number}) var<storage, {access}> {array.name}: array<{element}>;"


def _spell(type: Type) -> str:
    name = "bool" if type.kind == "b" else type.name
    return f"vec{type.width}<{name}>" if type.width > 1 else name


def _literal(value: Value) -> str:
    if value.type.kind == "i":
        return f"i32({value.detail})"
    return f"{float(value.detail) if value.type.kind == 'f' else value.detail!r}{_SUFFIXES[value.type.name]}"
