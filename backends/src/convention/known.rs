//! The processors and features whose effect on the calling convention is known, from LLVM 12 to 22.
//!
//! A name may end in `*`, and the first rule that lists it applies. A feature that no rule lists is
//! unsafe to add. It is safe to remove, since that only removes those that imply it.

use enumset::{EnumSet, enum_set};
use phidiff_ir::Target;

use super::Property::{self, *};

type Properties = EnumSet<Property>;

const NONE: Properties = enum_set!();
const WIDE: Properties = enum_set!(Vectors256 | Vectors512);

pub struct KnownSubtargets {
    pub processors: &'static [(&'static str, Properties)],
    pub unknown_processor: Properties,
    /// The features, with the properties that they add and those that they remove.
    pub features: &'static [(&'static str, Properties, Properties)],
    /// The features that LLVM gives to every processor.
    pub implied: &'static str,
    /// The features that the standard convention needs, beyond those of the processor `generic`.
    pub needed: &'static str,
    /// The values of `-target-abi` and `-mabi`.
    pub abis: &'static [(&'static str, Properties)],
    /// The first version of LLVM that has the standard convention without `-target-abi`.
    pub default_abi_since: u32,
    /// The first version of LLVM that passes vectors of floats as the harness does.
    pub float_vectors_since: u32,
    pub change_float_abi: Properties,
    pub change_vector_abi: Properties,
}

impl KnownSubtargets {
    /// `None` for a target whose code is not run.
    pub fn of(target: Target) -> Option<&'static Self> {
        match target {
            Target::X86_32 => Some(&X86_32),
            Target::X86_64 => Some(&X86_64),
            Target::Aarch64 => Some(&AARCH64),
            Target::Riscv64 => Some(&RISCV64),
            Target::Amdgcn => None,
        }
    }

    /// What a feature such as `+avx` adds and removes, if a rule lists it.
    pub fn feature(&self, feature: &str) -> Option<(Properties, Properties)> {
        let (sign, name) = feature.split_at_checked(1)?;
        let rule = self.features.iter().find(|(names, ..)| {
            names.strip_prefix(sign).is_some_and(|names| is_listed(names, name))
        });
        rule.map(|(_, adds, removes)| (*adds, *removes))
    }
}

/// The properties of the first row that lists the name.
pub fn look_up(rows: &[(&str, Properties)], name: &str) -> Option<Properties> {
    rows.iter().find(|(names, _)| is_listed(names, name)).map(|(_, properties)| *properties)
}

fn is_listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => listed == name,
    })
}

const X86_32: KnownSubtargets = KnownSubtargets {
    processors: &[
        (
            "cannonlake cascadelake cooperlake diamondrapids emeraldrapids graniterapids* icelake* \
             knl knm mic_avx512 native novalake rocketlake sapphirerapids skx skylake-avx512 \
             skylake_avx512 tigerlake x86-64-v4 znver4 znver5",
            WIDE,
        ),
        (
            "alderlake arrowlake* bdver* broadwell btver2 clearwaterforest core-avx* core_2nd* \
             core_3rd* core_4th* core_5th* corei7-avx gracemont grandridge haswell ivybridge \
             lunarlake meteorlake pantherlake raptorlake sandybridge sierraforest skylake \
             wildcatlake x86-64-v3 znver1 znver2 znver3",
            enum_set!(Vectors256),
        ),
        (
            "amdfam10 athlon-fx athlon64* atom* barcelona bonnell btver1 core2 core_2_duo* \
             core_aes* core_i7* corei7 goldmont* k8* nehalem nocona opteron* penryn pentium-m \
             pentium4* pentium_4* pentium_m prescott silvermont slm tremont westmere x86-64 \
             x86-64-v2 yonah",
            NONE,
        ),
        ("athlon* c3* generic geode i386 i486 i586 i686 k6* pentium* winchip*", enum_set!(NoSimd)),
        ("lakemont", enum_set!(NoFpu | NoSimd)),
    ],
    unknown_processor: enum_set!(NoFpu | NoSimd | Vectors512),
    features: &[
        ("+ soft-float", enum_set!(OtherFloats | OtherVectors), NONE),
        ("- soft-float", NONE, enum_set!(OtherFloats | OtherVectors)),
        ("+ x87", NONE, enum_set!(NoFpu)),
        ("- x87 80387", enum_set!(NoFpu), NONE),
        ("- sse sse2", enum_set!(NoSimd), WIDE),
        ("- sse3 ssse3 sse4 sse4.1 sse4.2 avx", NONE, WIDE),
        ("- avx2 avx512f f16c fma", NONE, enum_set!(Vectors512)),
        ("- 16bit-mode 32bit-mode 64bit-mode", enum_set!(Unsafe), NONE),
        ("+ amx-avx512 avx10* avx512*", WIDE, enum_set!(NoSimd)),
        (
            "+ avx* f16c fma fma4 sha512 sm3 sm4 vaes vpclmulqdq xop",
            enum_set!(Vectors256),
            enum_set!(NoSimd),
        ),
        ("+ aes gfni kl pclmul sha sse2 sse3 sse4* ssse3 widekl", NONE, enum_set!(NoSimd)),
        (
            "+ 3dnow* 64bit adx amx-* bmi bmi2 ccmp cf cldemote clflushopt clwb clzero cmov \
             cmpccxadd crc32 cx16 cx8 egpr enqcmd ermsb evex512 fsgsbase fsrm fxsr hreset invpcid \
             lwp lzcnt mmx movbe movdir64b movdiri movrs mwaitx ndd nf nopl pconfig pku popcnt ppx \
             prefetch* prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd rdseed rtm sahf serialize \
             sgx shstk sse tbm tsxldtrk uintr usermsr waitpkg wbnoinvd xsave* zu",
            NONE,
            NONE,
        ),
        // Tuning and hardening.
        (
            "+ allow-light-256-bit branch-hint branchfusion false-deps-* fast* harden-sls-* idiv* \
             inline-asm-use-gpr32 lea-* lvi-* macrofusion no-bypass-delay* pad-short-functions \
             prefer-* retpoline retpoline-indirect-* sbb-dep-breaking seses slow-* tuning-* use-* \
             vzeroupper",
            NONE,
            NONE,
        ),
    ],
    implied: "",
    needed: "+sse2",
    abis: &[("sysv", NONE)],
    default_abi_since: 0,
    float_vectors_since: 0,
    change_float_abi: enum_set!(NoFpu | OtherFloats),
    change_vector_abi: enum_set!(NoSimd | OtherVectors),
};

const X86_64: KnownSubtargets = KnownSubtargets {
    implied: "+sse2",
    needed: "",
    change_float_abi: enum_set!(NoSimd | OtherFloats),
    ..X86_32
};

const AARCH64: KnownSubtargets = KnownSubtargets {
    processors: &[(
        "a64fx ampere* apple-* c1-* carmel cobalt-100 cortex-* cyclone exynos-* falkor \
         fujitsu-monaka gb10 generic grace kryo native neoverse-* olympus oryon-* saphira thunderx* \
         tsv110",
        NONE,
    )],
    unknown_processor: enum_set!(NoFpu | NoSimd),
    features: &[
        ("- fp-armv8", enum_set!(NoFpu | NoSimd), NONE),
        ("- neon", enum_set!(NoSimd), NONE),
        ("+ fp-armv8", NONE, enum_set!(NoFpu)),
        ("+ neon", NONE, enum_set!(NoFpu | NoSimd)),
        // Registers that carry no argument and have no fixed role.
        (
            "+ reserve-x9 reserve-x10 reserve-x11 reserve-x12 reserve-x13 reserve-x14 reserve-x15 \
             reserve-x18 reserve-x20 reserve-x21 reserve-x22 reserve-x23 reserve-x24 reserve-x25 \
             reserve-x26 reserve-x27 reserve-x28",
            NONE,
            NONE,
        ),
        (
            "+ CONTEXTIDREL2 aes altnzcv am amvs b16b16 bf16 brbe bti btie ccdp ccidx ccpp chk \
             clrbhb cmh cmpbr complxnum cpa crc crypto cssc d128 dit dotprod ecv el2vmsa el3 ete \
             f16* f32mm f64mm f8* faminmax fgt flagm fmv fp16fml fp8* fpac fprcvt fptoint fullfp16 \
             gcie gcs hbc hcx i8mm ite jsconv lor ls64 lscp lse* lsfe lsui lut mec mops* mpam* mte* \
             nmi nv occmo pan* pauth* pcdphint perfmon pmu poe2 pops predres prfm-slc-target rand \
             ras* rcpc* rdm rme sb sel2 sha2 sha3 sm4 sme* spe spe-eef specres* ssbs ssve-* sve* \
             tev the tlb* tme tpidr* tracev8.4 trbe uaops v8* v9* vh wfxt xs",
            NONE,
            NONE,
        ),
        // Tuning and hardening.
        (
            "+ a3* a5* a6* a7* addr-lsl-* aggressive-* alternate-* alu-lsl-fast ampere* apple-* \
             arith-* ascend-store-address avoid-ldapur balance-fp-ops c1-* carmel cmp-bcc-fusion \
             cortex-* custom-cheap-as-move disable-* enable-select-opt execute-only exynos* falkor \
             fix-cortex-* force-32bit-jump-tables fujitsu-monaka fuse-* harden-sls-* kryo \
             ldp-aligned-only lsl-fast max-interleave-* neoverse* no-bti-* no-neg-immediates \
             no-sve-* no-zcz-* olympus oryon-* outline-atomics predictable-select-expensive saphira \
             slow-* store-pair-suppress stp-aligned-only strict-align thunderx* tsv110 use-* zcm* \
             zcz*",
            NONE,
            NONE,
        ),
    ],
    implied: "",
    needed: "",
    abis: &[("aapcs lp64", NONE), ("aapcs-soft", enum_set!(OtherFloats | OtherVectors))],
    default_abi_since: 0,
    float_vectors_since: 0,
    change_float_abi: enum_set!(NoFpu | OtherFloats),
    change_vector_abi: enum_set!(NoSimd | OtherVectors),
};

const RISCV64: KnownSubtargets = KnownSubtargets {
    processors: &[
        (
            "andes-ax25 andes-ax45 andes-nx45 mips-p8700 sifive-p450 sifive-p550 sifive-s54 \
             sifive-s76 sifive-u54 sifive-u74 syntacore-scr4-rv64 syntacore-scr5-rv64 veyron-v1 \
             xiangshan-nanhu",
            NONE,
        ),
        (
            "andes-ax45mpv sifive-p470 sifive-p670 sifive-p870 sifive-x280 sifive-x390 spacemit-x60 \
             syntacore-scr7 tt-ascalon-d8 xiangshan-kunminghu",
            enum_set!(OtherVectors),
        ),
        (
            "generic generic-rv64 rocket-rv64 sifive-7-rv64 sifive-s21 sifive-s51 syntacore-scr3-rv64",
            enum_set!(NoFpu),
        ),
    ],
    unknown_processor: enum_set!(NoFpu | OtherVectors),
    features: &[
        ("- 64bit i", enum_set!(Unsafe), NONE),
        // These take the place of F and D, or exist only on riscv32.
        ("+ zdinx zfinx zhinx* zclsd zcf zilsd*", enum_set!(Unsafe), NONE),
        ("- d f zicsr", enum_set!(NoFpu), NONE),
        // Without `v`, the smaller vector extensions that it implied remain.
        ("- zve32x zvl32b", NONE, enum_set!(OtherVectors)),
        ("+ v zve64d rva23* experimental-rva23*", enum_set!(OtherVectors), enum_set!(NoFpu)),
        ("+ d q rva20* rva22* rvb23* zcd", NONE, enum_set!(NoFpu)),
        (
            "+ xandesperf xmips* xsfcease xsifive* xtheadb* xtheadc* xtheadfmemidx xtheadm* \
             xtheadsync xventanacondops",
            NONE,
            NONE,
        ),
        (
            "+ experimental-v experimental-xrivos* experimental-zv* xandes* xsf* xsmtvdot \
             xtheadvdot zv*",
            enum_set!(OtherVectors),
            NONE,
        ),
        // Registers that carry no argument and have no fixed role.
        (
            "+ reserve-x3 reserve-x4 reserve-x18 reserve-x19 reserve-x20 reserve-x21 reserve-x22 \
             reserve-x23 reserve-x24 reserve-x25 reserve-x26 reserve-x27 reserve-x28 reserve-x29 \
             reserve-x30 reserve-x31",
            NONE,
            NONE,
        ),
        (
            "+ 64bit a b c experimental experimental-b experimental-s* experimental-za* \
             experimental-zb* experimental-zf* experimental-zi* f h i m rvi20u64 sd* sh* sm* ss* supm \
             sv* za* zb* zc* zf* zh* zi* zk* zmmul ztso",
            NONE,
            NONE,
        ),
        // Tuning.
        (
            "+ add-load-fusion addi-load-fusion andes45 auipc-* bfext-fusion conditional-cmv-fusion \
             disable-* dlen-factor-2 enable-vsetvli-* exact-asm fast-unaligned-access \
             forced-atomics ld-add-fusion log-vrgather lui-* mips-p8700 no-default-unroll \
             no-rvc-hints no-sink-splat-operands no-trailing-seq-cst-fence optimized-* \
             permissive-zalrsc predictable-select-expensive prefer-* relax sifive7 \
             single-element-vec-fp64 unaligned-* use-postra-scheduler ventana-veyron \
             vl-dependent-latency vxrm-pipeline-flush zexth-fusion zextw-fusion",
            NONE,
            NONE,
        ),
    ],
    implied: "",
    needed: "+d",
    abis: &[("lp64d", NONE), ("lp64 lp64f", enum_set!(OtherFloats))],
    default_abi_since: 15,
    float_vectors_since: 13,
    change_float_abi: enum_set!(NoFpu | OtherFloats),
    change_vector_abi: enum_set!(OtherVectors),
};
