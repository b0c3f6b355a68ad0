//! Names the extension that an instruction belongs to, for the reason that it was not run.
//!
//! The tables hold what compilers emit and some engine lacks. They decide no verdict.

use iced_x86::{CpuidFeature, Instruction};
use phidiff_ir::Target;

use super::x86;
use crate::targets::Isa;

/// The name for the instructions whose bits under a mask have a value: `(mask, value, name)`.
type Pattern = (u32, u32, &'static str);

/// What an engine needs to run the instruction that `bytes` start with.
pub fn needed_by(isa: &Isa, bytes: &[u8], address: u64) -> Option<String> {
    let patterns = match isa.target {
        Target::X86_32 | Target::X86_64 => return on_x86(&x86::decode(isa, bytes, address)),
        Target::Aarch64 => AARCH64,
        Target::Riscv64 => RISCV,
        Target::Amdgcn => &[],
    };
    let word = bytes.iter().take(4).rfold(0, |word, byte| word << 8 | u32::from(*byte));
    let found = patterns.iter().find(|(mask, value, _)| word & mask == *value);
    found.map(|(_, _, name)| (*name).to_owned())
}

fn on_x86(instruction: &Instruction) -> Option<String> {
    if instruction.is_invalid() {
        return None;
    }
    if x86::is_thread_local(instruction) {
        return Some("thread-local storage".to_owned());
    }
    let mnemonic = format!("`{:?}`", instruction.mnemonic()).to_lowercase();
    let extension = match instruction.cpuid_features().last()? {
        _ if x86::is_baseline(instruction) => return Some(mnemonic),
        // Code for AVX2 is mostly made of AVX instructions.
        CpuidFeature::AVX | CpuidFeature::AVX2 => "AVX or AVX2".to_owned(),
        feature => format!("{feature:?}").replace("SSE4_", "SSE4."),
    };
    Some(match extension.strip_prefix("AVX512") {
        Some("F" | "VL" | "BW" | "DQ" | "CD") => "AVX-512".to_owned(),
        Some(part) => format!("AVX-512 {}", part.trim_start_matches('_')),
        None if x86::is_miscomputed(instruction) => format!("{extension}'s {mnemonic}"),
        None => extension,
    })
}

/// From the A64 encoding index of the Arm Architecture Reference Manual.
const AARCH64: &[Pattern] = &[
    (0x1e00_0000, 0x0400_0000, "SVE or SVE2"),
    (0x9e00_0000, 0x8000_0000, "SME"),
    (0xffff_f8ff, 0xd503_407f, "SME"),
    (0x3f20_ec00, 0x3820_4000, "LSE's narrow `ldsmax` or `ldsmin`"),
    (0xff20_0c00, 0x1920_0000, "LSE128"),
    (0x3f20_0c00, 0x3c20_0000, "LSFE"),
    (0x3b20_0c00, 0x1900_0400, "MOPS"),
    (0x7fff_f800, 0x5ac0_1800, "CSSC"),
    (0x7fff_fc00, 0x5ac0_2000, "CSSC"),
    (0x7fe0_f000, 0x1ac0_6000, "CSSC"),
    (0x7ff0_0000, 0x11c0_0000, "CSSC"),
    (0xbf20_0c00, 0x9900_0800, "RCPC3"),
    (0x3f20_0c00, 0x1d00_0800, "RCPC3"),
    (0xbfbf_fc00, 0x0d01_8400, "RCPC3"),
    (0x7e00_0000, 0x7400_0000, "CMPBR"),
    (0xbfe0_e000, 0x9a00_2000, "CPA"),
    (0xbfe0_fc00, 0x0e80_9c00, "I8MM"),
    (0xdfe0_f400, 0x4e80_a400, "I8MM"),
    (0xffff_fc00, 0x1e63_4000, "BF16"),
    (0xbfff_fc00, 0x0ea1_6800, "BF16"),
    (0xbf60_ec00, 0x2e40_ec00, "BF16"),
    (0x9fa0_fc00, 0x0ea0_dc00, "FAMINMAX"),
    (0x9fe0_fc00, 0x0ec0_1c00, "FAMINMAX"),
    (0xbfe0_fc00, 0x2ec0_3c00, "FP8"),
];

/// From the opcode maps of the unprivileged RISC-V manual. The first match counts.
const RISCV: &[Pattern] = &[
    (0xe003, 0x8000, "Zcb"),
    (0xfc43, 0x9c41, "Zcb"),
    (0x7f, 0x57, "V"),
    // Floating loads and stores, by width.
    (0x705f, 0x1007, "Zfh"),
    (0x705f, 0x4007, "Q"),
    (0x705f, 0x0007, "V"),
    (0x405f, 0x4007, "V"),
    // The control registers `vl`, `vtype` and `vlenb`, then `vstart` to `vcsr`.
    (0xffc0_007f, 0xc200_0073, "V"),
    (0xff80_007f, 0x0080_0073, "V"),
    (0x0600_007f, 0x0400_0053, "Zfh"),
    (0x0600_0073, 0x0400_0043, "Zfh"),
    (0xf9f0_007f, 0x4020_0053, "Zfh"),
    (0xf800_607f, 0x2800_0053, "`fmin` or `fmax` of a signalling NaN"),
    (0x7f, 0x53, "Zfa"),
    (0xf800_007f, 0x2800_002f, "Zacas"),
    (0xf000_007f, 0x3000_002f, "Zalasr"),
    (0x607f, 0x002f, "Zabha"),
    (0xfe00_007f, 0x0e00_0033, "Zicond"),
    (0xfe00_0077, 0x2000_0033, "Zba"),
    (0xfe00_707f, 0x0800_003b, "Zba"),
    (0xfc00_707f, 0x0800_101b, "Zba"),
    (0xfff0_707f, 0x0800_403b, "Zbb"),
    (0xfff0_707f, 0x2870_5013, "Zbb"),
    (0xfff0_707f, 0x6b80_5013, "Zbb"),
    (0xfe00_407f, 0x4000_4033, "Zbb"),
    (0xfe00_407f, 0x0a00_4033, "Zbb"),
    (0xfc00_3057, 0x6000_1013, "Zbb"),
    (0xfe00_407f, 0x0a00_0033, "Zbc"),
    (0xfff0_707f, 0x6870_5013, "Zbkb"),
    (0xfe00_4077, 0x0800_4033, "Zbkb"),
    (0xfc00_305f, 0x4800_1013, "Zbs"),
    (0xbc00_705f, 0x2800_1013, "Zbs"),
    (0x5f, 0x0b, "a vendor's extension"),
    (0x5f, 0x5b, "a vendor's extension"),
];
