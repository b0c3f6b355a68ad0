//! The machines that code is compiled for, with one record of facts for each.

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::{ByteOrder, DataLayout, Scalar, Type, UnknownTarget};

/// A machine that code is compiled for. Its name parses from a triple too.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(try_from = "String", into = "String")]
pub enum Target {
    #[strum(to_string = "x86-32")]
    X86_32,
    #[strum(to_string = "x86-64")]
    X86_64,
    #[strum(to_string = "aarch64")]
    Aarch64,
    #[strum(to_string = "riscv64")]
    Riscv64,
    #[strum(to_string = "amdgcn")]
    Amdgcn,
}

impl TryFrom<String> for Target {
    type Error = UnknownTarget;

    fn try_from(name: String) -> Result<Self, UnknownTarget> {
        name.parse()
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

/// Which floating results may come back in an x87 register, where a NaN's bits may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X87Results {
    None,
    /// The lanes of an odd vector for which the SSE result registers have run out.
    OddVectors,
    /// All but vectors of 128 bits.
    AllButFullVectors,
}

/// The facts about one target. They follow LLVM's data layout for its ELF triple, and alignments are
/// in bytes. Every other type is aligned to its size, rounded up to a power of two.
struct Record {
    /// What names it, alone or at the start of a triple.
    architectures: &'static [&'static str],
    system: &'static str,
    pointer_bits: u32,
    byte_order: ByteOrder,
    /// The alignment of the scalars of 33 to 64 bits.
    align_64: u64,
    /// The alignment of wider integers.
    align_128: u64,
    /// The first version of LLVM with `align_128`, if earlier ones give those integers `align_64`.
    align_128_since: Option<u32>,
    runs: bool,
    is_gpu: bool,
    generates_rival: bool,
    x87_results: X87Results,
}

impl Target {
    const fn record(self) -> Record {
        match self {
            Self::X86_32 => Record {
                architectures: &["x86-32", "i386", "i486", "i586", "i686", "i786"],
                system: "Linux",
                pointer_bits: 32,
                byte_order: ByteOrder::Little,
                align_64: 4,
                align_128: 16,
                align_128_since: Some(18),
                runs: true,
                is_gpu: false,
                generates_rival: true,
                x87_results: X87Results::AllButFullVectors,
            },
            Self::X86_64 => Record {
                architectures: &["x86-64", "x86_64", "x86_64h", "amd64"],
                system: "Linux",
                pointer_bits: 64,
                byte_order: ByteOrder::Little,
                align_64: 8,
                align_128: 16,
                align_128_since: Some(18),
                runs: true,
                is_gpu: false,
                generates_rival: true,
                x87_results: X87Results::OddVectors,
            },
            Self::Aarch64 => Record {
                architectures: &["aarch64", "arm64"],
                system: "Linux",
                pointer_bits: 64,
                byte_order: ByteOrder::Little,
                align_64: 8,
                align_128: 16,
                align_128_since: None,
                runs: true,
                is_gpu: false,
                generates_rival: false,
                x87_results: X87Results::None,
            },
            Self::Riscv64 => Record {
                architectures: &["riscv64", "riscv64gc"],
                system: "Linux",
                pointer_bits: 64,
                byte_order: ByteOrder::Little,
                align_64: 8,
                align_128: 16,
                align_128_since: None,
                runs: true,
                is_gpu: false,
                generates_rival: false,
                x87_results: X87Results::None,
            },
            Self::Amdgcn => Record {
                architectures: &["amdgcn"],
                system: "amdhsa",
                pointer_bits: 64,
                byte_order: ByteOrder::Little,
                align_64: 8,
                align_128: 8,
                align_128_since: None,
                runs: false,
                is_gpu: true,
                generates_rival: false,
                x87_results: X87Results::None,
            },
        }
    }

    pub(crate) fn of_architecture(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|it| it.record().architectures.contains(&name))
    }

    /// The system whose ABI is tested.
    pub const fn system(self) -> &'static str {
        self.record().system
    }

    /// Whether its programs are kernels, whose stack and functions have address spaces of their own.
    pub const fn is_gpu(self) -> bool {
        self.record().is_gpu
    }

    /// Whether generated cases may have a rival thread.
    pub const fn generates_rival(self) -> bool {
        self.record().generates_rival
    }

    pub const fn x87_results(self) -> X87Results {
        self.record().x87_results
    }

    /// Whether phidiff can execute this target's code. If not, it is only compiled and verified.
    pub const fn runs(self) -> bool {
        self.record().runs
    }

    pub const fn pointer_bits(self) -> u32 {
        self.record().pointer_bits
    }

    pub const fn byte_order(self) -> ByteOrder {
        self.record().byte_order
    }

    /// How this major version of LLVM lays types out, or else the newest. A program's layout is
    /// [`Module::layout`](crate::Module::layout).
    pub const fn layout(self, llvm: Option<u32>) -> DataLayout {
        let Record { align_64, align_128, align_128_since, .. } = self.record();
        let align_128 = match (llvm, align_128_since) {
            (Some(version), Some(first)) if version < first => align_64,
            _ => align_128,
        };
        DataLayout { target: self, align_64, align_128 }
    }

    /// The integer type as wide as a pointer.
    pub fn pointer_int(self) -> Type {
        Type::int(self.pointer_bits() as u16)
    }

    pub fn scalar_bits(self, scalar: Scalar) -> u32 {
        scalar.fixed_bits().unwrap_or(self.pointer_bits())
    }

    /// The width of a scalar or vector, with lanes packed bit by bit.
    pub fn bits(self, ty: Type) -> u32 {
        self.scalar_bits(ty.element()) * ty.lanes() as u32
    }

    /// How many bytes a load or store of this type touches.
    pub fn store_size(self, ty: Type) -> u64 {
        self.bits(ty).div_ceil(8).into()
    }
}
