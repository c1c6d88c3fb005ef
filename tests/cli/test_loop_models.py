"""What must hold on every server model. tests/bench/model_sweep.py looks for further faults."""

import runpy
from pathlib import Path

import pytest
from harness import headroom, printed_table, run

SWEEP = runpy.run_path(str(Path(__file__).parents[1] / "bench/model_sweep.py"))
X86, ARM = SWEEP["MODELS"]["x86_64"], SWEEP["MODELS"]["aarch64"]
AVX512 = ["skylake-avx512", "icelake-server", "sapphirerapids", "znver4"]


def cycles_of(folder, cpu, bodies):
    """Of a counted loop around each body."""
    compiler = "aarch64-linux-gnu-gcc -march=armv8.2-a+sve" if cpu in ARM else "gcc"
    close = "subs x0, x0, 1; b.ne 1b; ret\n" if cpu in ARM else "dec %rdi; jnz 1b; ret\n"
    functions = [f"f{index}: 1: {body}; {close}" for index, body in enumerate(bodies)]
    (folder / "loops.s").write_text("".join(functions))
    run([*compiler.split(), "-shared", "-nostdlib", "loops.s", "-o", "loops.so"], cwd=folder)
    rows = printed_table("loops", folder / "loops.so", "--cpu", cpu)
    return dict(zip(bodies, (row["cycles"] for row in rows), strict=True))


@pytest.mark.parametrize("cpu", X86)
def test_idioms_break_chains(tmp_path, cpu):
    sse, avx = "; mulps %xmm1, %xmm1" * 3, "; vmulps %ymm1, %ymm1, %ymm1" * 3
    integer = "; imul %rax, %rax" * 3
    names = "pxor xorps xorpd psubb psubq psubusw pcmpgtd pcmpeqd pcmpeqq".split() + ["pandn"] * ("zn" in cpu)
    breaking = [f"{name} %xmm1, %xmm1{sse}" for name in names]
    breaking += [f"v{name} %{kind}1, %{kind}1, %{kind}1{avx}" for name in names for kind in ["xmm", "ymm"]]
    breaking += [f"{name} %{kind}, %{kind}{integer}" for name in ["xor", "sub"] for kind in ["eax", "rax"]]
    keeping = [f"pxor %xmm2, %xmm1{sse}", f"subps %xmm1, %xmm1{sse}", f"xor %al, %al{integer}",
               f"xor %ah, %al{integer}"]
    if cpu in AVX512:
        high = "; vmulps %zmm17, %zmm17, %zmm17" * 3
        breaking += [f"{name} %{kind}17, %{kind}17, %{kind}17{high}" for kind in ["xmm", "ymm", "zmm"]
                     for name in ["vpxord", "vpxorq", "vxorps", "vxorpd", "vpsubd"]]
        keeping.append(f"vpxord %zmm17, %zmm17, %zmm17{{%k1}}{high}")
    cycles = cycles_of(tmp_path, cpu, breaking + keeping)
    assert [body for body in breaking if cycles[body] > 4] == []
    assert [body for body in keeping if cycles[body] < 9] == []


@pytest.mark.parametrize("cpu", ARM)
def test_arm_chains(tmp_path, cpu):
    chain = "; fmul v1.2d, v1.2d, v1.2d" * 4
    breaking = [zero + chain for zero in ["movi v1.2d, 0", "movi d1, 0", "fmov d1, xzr", "dup v1.4s, wzr"]]
    breaking.append("mov x1, xzr" + "; mul w1, w1, w1" * 2 + "; scvtf d1, x1; fcvtzs x1, d1; cmp x1, 0")
    if cpu in ["neoverse-n2", "neoverse-v1", "neoverse-v2", "a64fx"]:
        breaking += [zeroing + "; fmul z1.d, z1.d, z1.d" * 4 for zeroing in ["movi v1.2d, 0", "mov z1.d, 0"]]
    cycles = cycles_of(tmp_path, cpu, [chain[2:], "ldr q1, [x1], 16", "ldr d1, [x1, 8]!", *breaking])
    assert [body for body in breaking if cycles[body] > cycles[chain[2:]] / 2] == []
    assert max(cycles["ldr q1, [x1], 16"], cycles["ldr d1, [x1, 8]!"]) <= 1.5


@pytest.mark.parametrize("cpu", X86)
def test_a_load_does_not_lengthen_a_chain(tmp_path, cpu):
    forms = ["vpaddq {}, %ymm0, %ymm0", "vmaxpd {}, %ymm0, %ymm0", "vfmadd231pd {}, %ymm2, %ymm0"]
    forms += ["vpminsq {}, %ymm0, %ymm0", "vaddpd {}, %ymm0, %ymm0{{%k1}}"] * (cpu in AVX512)
    pairs = [["; ".join([form.format(source)] * 3) for source in ["%ymm1", "(%rsi)"]] for form in forms]
    cycles = cycles_of(tmp_path, cpu, sum(pairs, []))
    assert [loading for plain, loading in pairs if cycles[loading] > 1.05 * cycles[plain]] == []


GATHER = "kxnorw %k0, %k0, %k1; vpxor %xmm0, %xmm0, %xmm0; vgatherdps (%rsi,%zmm1,4), %zmm0{%k1}"
TWELVE_SUMS = "; ".join(f"vfmadd231pd %zmm20, %zmm21, %zmm{index}" for index in range(12))


@pytest.mark.parametrize("cpu, measured", [
    ("icelake-server", {"mov %r8d, %eax; cltd; idiv %r9d": 6, "mov %r8, %rax; cqto; idiv %r9": 10,
                        "or %r8d, %eax; xor %edx, %edx; div %r9d": 12, TWELVE_SUMS: 6.4,
                        "kxorw %k1, %k1, %k1; kshiftlw $1, %k1, %k1; kshiftlw $1, %k1, %k1": 2,
                        "; ".join(f"vmovupd %zmm1, {64 * index}(%rsi)" for index in range(4)): 4}),
    ("sapphirerapids", {"vdivsd %xmm1, %xmm2, %xmm0": 4, "vdivpd %zmm1, %zmm2, %zmm0": 16,
                        "vdivps %ymm1, %ymm2, %ymm0": 5, "vsqrtsd %xmm1, %xmm2, %xmm0": 6, GATHER: 5.3}),
    ("znver4", {GATHER: 17}),
    ("a64fx", {"fdiv d0, d1, d2": 43, "fadd d0, d0, d1": 9}),
    ("neoverse-v1", {"fmadd d0, d1, d2, d0": 2, "fmadd d0, d0, d1, d2": 4, "fmla z0.d, p0/m, z1.d, z2.d": 2}),
])
def test_cycles_are_near_those_of_the_hardware(tmp_path, cpu, measured):
    assert cycles_of(tmp_path, cpu, list(measured)) == pytest.approx(measured, rel=0.15)


def test_placeholders_are_not_taken_for_costs(tmp_path):
    swap, deposit = "vperm2f128 $1, %ymm0, %ymm0, %ymm0", "pdep %rax, %rax, %rax"
    assert cycles_of(tmp_path, "znver2", [swap, deposit]) == {swap: 3, deposit: None}


def test_a_model_of_another_core_is_named(tmp_path):
    cycles_of(tmp_path, "haswell", ["nop"])
    assert "performance core" in headroom("loops", tmp_path / "loops.so", "--cpu", "clearwaterforest").stderr
    assert headroom("loops", tmp_path / "loops.so", "--cpu", "graniterapids").stderr == ""


@pytest.mark.parametrize("flags, models", [("-O2", X86[2:]), (SWEEP["AVX512"], AVX512)])
def test_no_model_stands_alone_on_our_kernels(tmp_path, flags, models):
    cycles = SWEEP["cycles_by_model"](SWEEP["build"](f"gcc {flags}", SWEEP["SOURCES"][0], tmp_path), models)
    assert len(cycles) > 50
    assert list(SWEEP["outliers"](cycles, 2.5)) == []
