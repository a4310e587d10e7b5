"""Print a program as OpenCL C."""

from crunchmark.kernel import source
from crunchmark.kernel.trace import Program
from crunchmark.kernel.types import F16, F64, Type
from crunchmark.kernel.values import Value

EXTENSIONS = {F16: "cl_khr_fp16", F64: "cl_khr_fp64"}

_NAMES = {"f16": "half", "f32": "float", "f64": "double", "i32": "int", "u16": "ushort", "u32": "uint"}
_NAMES |= {"b16": "short", "b32": "int", "b64": "long"}

_TEMPLATES = source.COMMON | {
    "let": "const {type} {name} = {0};",
    "scalar": "",
    "constant": "{detail}",
    "group": "get_group_id(0)",
    "local": "get_local_id(0)",
    # C promotes a ushort to a signed int, whose overflow is undefined.
    "mul u16": "(uint){0} * {1}",
    "fma u16": "(uint){0} * {1} + {2}",
    # In 16 bits, NVIDIA's compiler runs these a sixth slower.
    "fma u16x4": "convert_ushort4(convert_uint4({0}) * convert_uint4({1}) + convert_uint4({2}))",
    "abs": "fabs({0})",
    "min f": "fmin({0}, {1})",
    "max f": "fmax({0}, {1})",
    "rotate": "rotate({0}, {1})",
    "select": "{0} ? {1} : {2}",
    "convert": "({type}){0}",
    "convert vector": "convert_{type}({0})",
    "view": "as_{type}({0})",
    "vector": "({type})({all})",
    "element": "{0}.s{detail}",
    "variable": "{type} {name} = {0};",
    "claim": "atomic_inc({detail})",
    "barrier": "barrier(CLK_LOCAL_MEM_FENCE);",
    "loop": '_Pragma("unroll 1") for (uint {name} = 0; {name} < {0}; {name}++) {{',
    # This starts at 0 too. Otherwise PoCL 3.1 miscompiles a break in a kernel that has a barrier.
    "loop masked": '_Pragma("unroll 1") for (uint {name} = get_local_id(1); {name} < {0}; {name}++) {{',
}

# NVIDIA's compiler spends extra instructions on `rotate`, and takes integer multiply-adds apart.
_INLINE_PTX = {
    "rotate": 'uint {name}; asm("shf.l.wrap.b32 %0, %1, %1, %2;" : "=r"({name}) : "r"({0}), "r"({1}));',
    "fma u32": 'uint {name}; asm("mad.lo.u32 %0,%1,%2,%3;" : "=r"({name}) : "r"({0}), "r"({1}), "r"({2}));',
}


def emit(program: Program, *, inline_ptx: bool = False) -> str:
    parameters = [
        f"__global {'' if array.written else 'const '}{_spell(array.type)} *restrict {array.name}"
        for array in program.buffers
    ] + [f"const {_spell(scalar.type)} {scalar.name}" for scalar in program.scalars]
    lines = [
        f"#pragma OPENCL EXTENSION {name} : enable" for t, name in EXTENSIONS.items() if t in program.types
    ]
    lines.append(f"__kernel __attribute__((reqd_work_group_size({program.size}, 1, 1)))")
    lines.append(f"void run({', '.join(parameters)}) {{")
    lines += [f"__local {_spell(array.type)} {array.name}[{array.count}];" for array in program.shared]
    lines += source.body(program, _TEMPLATES | (_INLINE_PTX if inline_ptx else {}), _spell, _literal)
    return "\n".join([*lines, "}\n"])


def _spell(type: Type) -> str:
    return _NAMES[type.name] + (str(type.width) if type.width > 1 else "")


def _literal(value: Value) -> str:
    if value.type.kind == "f":
        return repr(float(value.detail)) + ("" if value.type == F64 else "f")
    return f"{value.detail}{'u' if value.type.kind == 'u' else ''}"
