//! The extensions that compilers emit and some executor lacks.

use crate::targets::instructions::Pattern;

/// From the opcode maps of the unprivileged RISC-V manual. The first match counts.
pub const EXTENSIONS: &[Pattern] = &[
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

/// What no extension has, as `(mask, value)`: the encodings of 80 bits or more.
pub const UNALLOCATED: &[(u32, u32)] = &[(0x7f, 0x7f)];
