"""The type lists. Typedefs are resolved as on 64-bit Linux, which `configure` insists on."""

from .model import Type

_ALL = (
    Type("float", "float", "float32"),
    Type("double", "double", "float64"),
    Type("longdouble", "long double", "long_double"),
    Type("char", "char", "plain_char"),
    Type("schar", "signed char", "int8"),
    Type("short", "short", "int16"),
    Type("int", "int", "int32"),
    Type("long", "long", "int64"),
    Type("longlong", "long long", "int64"),
    Type("uchar", "unsigned char", "uint8"),
    Type("ushort", "unsigned short", "uint16"),
    Type("uint", "unsigned int", "uint32"),
    Type("ulong", "unsigned long", "uint64"),
    Type("ulonglong", "unsigned long long", "uint64"),
    Type("int8", "int8_t", "int8", "signed char"),
    Type("int16", "int16_t", "int16", "short"),
    Type("int32", "int32_t", "int32", "int"),
    Type("int64", "int64_t", "int64", "long"),
    Type("uint8", "uint8_t", "uint8", "unsigned char"),
    Type("uint16", "uint16_t", "uint16", "unsigned short"),
    Type("uint32", "uint32_t", "uint32", "unsigned int"),
    Type("uint64", "uint64_t", "uint64", "unsigned long"),
    Type("size", "size_t", "uint64", "unsigned long"),
    Type("ptrdiff", "ptrdiff_t", "int64", "long"),
)


def pick(names: str) -> tuple[Type, ...]:
    by_name = {each.name: each for each in _ALL}
    return tuple(by_name[name] for name in names.split())


def sized(*bits: int) -> tuple[Type, ...]:
    return tuple(Type(str(each), "void", size=each // 8) for each in bits)


RMA = _ALL
SIZED = sized(8, 16, 32, 64, 128)
BYTES = (Type("mem", "void", size=1),)
COMPLEX = (
    Type("complexf", "isomem_complexf_t", "complex64"),
    Type("complexd", "isomem_complexd_t", "complex128"),
)
HALVES = (
    Type("half", "shmemx_half_t", "float16", "unsigned short"),
    Type("bfloat16", "shmemx_bfloat16_t", "bfloat16", "unsigned short"),
)

AMO = pick("int long longlong uint ulong ulonglong int32 int64 uint32 uint64 size ptrdiff")
EXTENDED_AMO = pick("float double") + AMO
BITWISE_AMO = pick("uint ulong ulonglong int32 int64 uint32 uint64")

# The standard leaves out the first four; Sandia OpenSHMEM has them, so programs use them.
BITWISE_REDUCE = pick(
    "short int long longlong uchar ushort uint ulong ulonglong "
    "int8 int16 int32 int64 uint8 uint16 uint32 uint64 size"
)
