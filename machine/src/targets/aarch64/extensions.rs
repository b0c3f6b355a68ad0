//! The extensions that compilers emit and some executor lacks.

use crate::targets::instructions::Pattern;

/// From the A64 encoding index of the Arm Architecture Reference Manual.
pub const EXTENSIONS: &[Pattern] = &[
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

/// The groups in which no extension has an instruction, as `(mask, value)`: three at the top of the
/// index, and one among the floating-point and SIMD groups.
pub const UNALLOCATED: &[(u32, u32)] =
    &[(0x9e00_0000, 0), (0x1a00_0000, 0x0200_0000), (0xde00_0000, 0xde00_0000)];
