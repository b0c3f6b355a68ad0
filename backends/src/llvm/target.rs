//! What LLVM needs and offers for each target.

use enumset::enum_set;
use phidiff_ir::Feature::*;
use phidiff_ir::{FeatureSet, Target};

pub struct LlvmTarget {
    pub triple: &'static str,
    /// Its name in `llc --version`.
    pub registered_name: &'static str,
    /// Options that every configuration starts from.
    pub flags: &'static str,
    /// The features that are added if nobody has chosen a processor.
    pub default_features: &'static str,
    /// A processor that has them. Unlike features, it yields to a function's attributes.
    pub default_processor: &'static str,
    /// The default configurations for other selectors, each from a version of LLVM on.
    pub selector_configs: &'static [(u32, &'static str)],
    pub has_fast_isel: bool,
    pub global_isel_at_o0: bool,
    /// Whether the machine outliner takes `minsize` functions without being asked.
    pub outlines: bool,
    /// Text to append to each module.
    pub module_flags: &'static str,
    /// What the parser takes but the target does not claim to compile, each until a version.
    never_lowered: &'static [(u32, FeatureSet)],
    /// `None` for a target that is not run.
    pub runner: Option<Runner>,
}

/// How a reproducer is linked and run.
#[derive(Clone, Copy)]
pub enum Runner {
    /// On the processor, after the host's C compiler has linked it with these options.
    Host(&'static str),
    /// Under qemu-user, which gets this `-cpu` if it has no `max`.
    Qemu { architecture: &'static str, cpu: &'static str },
}

const ALWAYS: u32 = u32::MAX;

const X86_64: LlvmTarget = LlvmTarget {
    triple: "x86_64-unknown-linux-gnu",
    registered_name: "x86-64",
    flags: "",
    default_features: "-mattr=+cx16",
    default_processor: "-mcpu=nocona",
    selector_configs: &[(0, "-O1 -fast-isel"), (0, "-O0 -global-isel")],
    has_fast_isel: true,
    global_isel_at_o0: false,
    outlines: false,
    module_flags: "",
    never_lowered: &[(ALWAYS, enum_set!(Kernels)), (17, enum_set!(Minimum))],
    runner: Some(Runner::Host("-m64")),
};

const X86_32: LlvmTarget = LlvmTarget {
    triple: "i686-unknown-linux-gnu",
    registered_name: "x86",
    // x87 arithmetic would round twice.
    default_features: "-mattr=+sse4.1,+cmov,+cx8",
    default_processor: "-mcpu=penryn",
    // Its run-time library has no 128-bit routines, so these wait for LLVM's own expansions.
    never_lowered: &[
        (ALWAYS, enum_set!(Kernels)),
        (16, enum_set!(WideDivide | WideFloatConversions)),
        (17, enum_set!(Minimum)),
    ],
    runner: Some(Runner::Host("-m32 -msse2")),
    ..X86_64
};

const AARCH64: LlvmTarget = LlvmTarget {
    triple: "aarch64-unknown-linux-gnu",
    registered_name: "aarch64",
    flags: "",
    default_features: "",
    default_processor: "",
    selector_configs: &[(0, "-O0 -fast-isel -global-isel=0"), (0, "-O2 -global-isel")],
    has_fast_isel: true,
    global_isel_at_o0: true,
    outlines: true,
    module_flags: "",
    never_lowered: &[(ALWAYS, enum_set!(Kernels))],
    runner: Some(Runner::Qemu { architecture: "aarch64", cpu: "max" }),
};

const RISCV64: LlvmTarget = LlvmTarget {
    triple: "riscv64-unknown-linux-gnu",
    registered_name: "riscv64",
    flags: "-target-abi=lp64d",
    default_features: "-mattr=+m,+a,+f,+d,+c",
    default_processor: "-mcpu=sifive-u54",
    selector_configs: &[(18, "-O0 -global-isel"), (18, "-O2 -global-isel")],
    has_fast_isel: false,
    global_isel_at_o0: false,
    outlines: true,
    // Only this keeps small globals from sharing one section.
    module_flags: "\n!llvm.module.flags = !{!999999999}\n\
                   !999999999 = !{i32 1, !\"SmallDataLimit\", i32 0}\n",
    never_lowered: &[(ALWAYS, enum_set!(Kernels)), (18, enum_set!(Minimum))],
    runner: Some(Runner::Qemu {
        architecture: "riscv64",
        cpu: "rv64,v=true,vext_spec=v1.0,Zfh=true,zbkb=true,zbkc=true,zbkx=true,zk=true,zks=true",
    }),
};

const AMDGCN: LlvmTarget = LlvmTarget {
    triple: "amdgcn-amd-amdhsa",
    registered_name: "amdgcn",
    flags: "-mcpu=gfx906",
    default_features: "",
    default_processor: "",
    selector_configs: &[(0, "-O2 -global-isel")],
    has_fast_isel: false,
    global_isel_at_o0: false,
    outlines: false,
    module_flags: "",
    // A kernel has no library to call, and no stack that grows.
    never_lowered: &[
        (ALWAYS, enum_set!(WideDivide | WideFloatConversions | WideAtomics | Minimum | Frem)),
        (ALWAYS, enum_set!(DynamicAlloca | StackSave)),
        (19, enum_set!(NarrowAtomics)),
    ],
    runner: None,
};

impl LlvmTarget {
    pub fn of(target: Target) -> &'static Self {
        match target {
            Target::X86_32 => &X86_32,
            Target::X86_64 => &X86_64,
            Target::Aarch64 => &AARCH64,
            Target::Riscv64 => &RISCV64,
            Target::Amdgcn => &AMDGCN,
        }
    }

    pub fn never_lowered(&self, version: u32) -> FeatureSet {
        self.never_lowered
            .iter()
            .filter(|(until, _)| version < *until)
            .flat_map(|it| it.1)
            .collect()
    }
}
