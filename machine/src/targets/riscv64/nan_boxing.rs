//! riscv's NaN boxing, which unicorn omits.
//!
//! A `float` lies in a 64-bit register with 32 ones above it. The processor writes those ones with
//! every single-precision result, and reads an operand that lacks them as the canonical NaN. Only
//! `fsw` and `fmv.x.w` take the low bits as they are. unicorn does neither, except that `flw` boxes.
//!
//! So a hook before such an instruction puts the NaN in place of each unboxed operand, and a hook
//! after it puts the operands back and boxes the result.

use smallvec::SmallVec;
use unicorn_engine::RegisterRISCV;

use crate::exec::emulator::Uc;
use crate::exec::harness::registers::CANONICAL_NAN;

const BOX: u64 = 0xffff_ffff << 32;

/// An instruction that reads or writes a `float` in a floating register, other than by moving bits.
#[derive(Clone, Copy)]
pub struct SingleOp {
    word: u32,
    /// How many of `rs1`, `rs2` and `rs3` are `float` operands.
    operands: usize,
    writes: Writes,
}

#[derive(Clone, Copy, PartialEq)]
enum Writes {
    Single,
    Double,
    Integer,
}

/// The registers to put right after an instruction.
pub struct Repair {
    unboxed: SmallVec<[(u32, u64); 3]>,
    result: Option<u32>,
}

impl SingleOp {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        use Writes::*;
        let word = u32::from_le_bytes(*bytes.first_chunk()?);
        let (opcode, format, function) = (word & 0x7f, word >> 25 & 3, word >> 27);
        let (operands, writes) = match (opcode, format, function) {
            // The fused multiply-adds.
            (0x43 | 0x47 | 0x4b | 0x4f, 0, _) => (3, Single),
            // fadd, fsub, fmul, fdiv, fsgnj*, fmin and fmax.
            (0x53, 0, 0..=5) => (2, Single),
            // fsqrt.
            (0x53, 0, 0x0b) => (1, Single),
            // fcvt.s.d, fcvt.s from an integer, and fmv.w.x.
            (0x53, 0, 0x08 | 0x1a | 0x1e) => (0, Single),
            // feq, flt and fle.
            (0x53, 0, 0x14) => (2, Integer),
            // fcvt to an integer.
            (0x53, 0, 0x18) => (1, Integer),
            // fclass, and not fmv.x.w.
            (0x53, 0, 0x1c) if word >> 12 & 7 == 1 => (1, Integer),
            // fcvt.d.s.
            (0x53, 1, 0x08) => (1, Double),
            _ => return None,
        };
        Some(Self { word, operands, writes })
    }

    /// Runs before the instruction.
    pub fn prepare(self, unicorn: &mut Uc) -> Repair {
        let target = self.word >> 7 & 31;
        let mut unboxed = SmallVec::new();
        for field in &[15, 20, 27][..self.operands] {
            let number = self.word >> field & 31;
            let bits = read(unicorn, number);
            if bits & BOX != BOX {
                write(unicorn, number, BOX | u64::from(CANONICAL_NAN));
                if number != target || self.writes == Writes::Integer {
                    unboxed.push((number, bits));
                }
            }
        }
        Repair { unboxed, result: (self.writes == Writes::Single).then_some(target) }
    }
}

impl Repair {
    pub fn apply(self, unicorn: &mut Uc) {
        self.unboxed.into_iter().for_each(|(number, bits)| write(unicorn, number, bits));
        if let Some(number) = self.result {
            write(unicorn, number, read(unicorn, number) | BOX);
        }
    }
}

fn register(number: u32) -> i32 {
    RegisterRISCV::F0 as i32 + number as i32
}

/// The bits of a floating register.
pub fn read(unicorn: &Uc, number: u32) -> u64 {
    unicorn.reg_read(register(number)).expect("riscv has 32 floating registers")
}

fn write(unicorn: &mut Uc, number: u32, bits: u64) {
    unicorn.reg_write(register(number), bits).expect("riscv has 32 floating registers");
}
