//! The guest's registers while the harness has control.

use phidiff_ir::Extension;

use super::noise::RegisterNoise;
use crate::targets::x86::X87;
use crate::targets::{Isa, members};

/// What a processor reads from a floating register that holds no properly boxed `float`.
pub const CANONICAL_NAN: u32 = 0x7fc0_0000;

pub fn low_bits(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// Extends the low `width` bits to 64.
pub fn extend(bits: u64, width: u32, extension: Extension) -> u64 {
    let spare = 64 - width;
    match extension {
        Extension::Sign => ((bits << spare) as i64 >> spare) as u64,
        Extension::Zero => bits & low_bits(width),
    }
}

/// A target uses the first so many registers of each kind, and the low bits of each.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    pub vectors: [u128; 32],
    pub ints: [u64; 32],
    pub pc: u64,
    pub flags: u64,
    pub x87: X87,
    /// Only reported: code always resumes in the default modes.
    pub modes: u64,
}

impl Registers {
    /// Fills every register with noise.
    pub fn scramble_all(&mut self, isa: &Isa, noise: RegisterNoise) {
        self.scramble(isa, noise, 0, 0);
    }

    /// Fills with noise all that a callee may change.
    pub fn scramble_scratch(&mut self, isa: &Isa, noise: RegisterNoise, reserved_ints: u32) {
        let kept_ints = isa.preserved_ints | reserved_ints | 1 << isa.stack_pointer;
        self.scramble(isa, noise, kept_ints, isa.preserved_vectors);
    }

    fn scramble(&mut self, isa: &Isa, noise: RegisterNoise, kept_ints: u32, kept_vectors: u32) {
        for register in members(!kept_ints & u32::MAX >> (32 - isa.int_names.len())) {
            self.ints[usize::from(register)] = noise.int(register);
        }
        for (register, vector) in (0..isa.vectors.0).zip(&mut self.vectors) {
            let kept = if kept_vectors >> register & 1 == 0 { 0 } else { u128::from(u64::MAX) };
            *vector = *vector & kept | noise.vector(register) & !kept;
        }
        self.flags = noise.flags() & isa.condition_flags;
        self.x87 = X87::default();
    }
}
