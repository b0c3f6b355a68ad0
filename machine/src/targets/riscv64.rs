//! riscv64: the LP64D convention. Without the V extension, LLVM passes a vector as its lanes.

use object::elf::*;
use phidiff_ir::{Extension, Target, Type};
use unicorn_engine::{Arch, Mode, RegisterRISCV};

use super::fixup::FieldRange::{Either, Signed};
use super::fixup::fitted;
use super::{
    Cursor, ExtensionRules, Fixup, FixupError, Isa, Modes, Placement, Slot, UnicornModel,
    register_set,
};

pub const ISA: Isa = Isa {
    target: Target::Riscv64,
    int_names: &[
        "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
        "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
        "t5", "t6",
    ],
    vectors: (32, "f"),
    stack_pointer: 2,
    red_zone: 0,
    return_address: Slot::Int(1),
    preserved_ints: register_set(&[(3, 4), (8, 9), (18, 27)]),
    preserved_vectors: register_set(&[(8, 9), (18, 27)]),
    condition_flags: 0,
    modes: Modes { name: "the rounding mode in frm", default: 0 },
    result,
    argument,
    extension: ExtensionRules {
        in_register: 64,
        on_stack: 64,
        of_result: 64,
        given_bool: 1,
        library: Extension::Sign,
    },
    is_trap: |bytes| TRAPS.iter().any(|trap| bytes.starts_with(trap)),
    relocate,
    unicorn: UnicornModel {
        arch: Arch::RISCV,
        mode: Mode::RISCV64,
        cpu: None,
        int_register: |index| RegisterRISCV::X0 as i32 + i32::from(index),
        first_vector: RegisterRISCV::F0 as i32,
        flags: None,
        modes: Some(RegisterRISCV::FRM as i32),
        program_counter: RegisterRISCV::PC as i32,
        initial_state: &[(RegisterRISCV::MSTATUS as i32, 0x6000)],
    },
};

/// `unimp`, compressed and not.
const TRAPS: [&[u8]; 2] = [&[0, 0], &[0x73, 0x10, 0x00, 0xc0]];

/// A result of more than two registers goes to memory that the caller names.
fn result(cursor: &mut Cursor, ty: Type) -> Placement {
    if ty.lanes() > 2 {
        Placement::Behind { pointer: int(cursor, 8), stride: 16 / ty.lanes() as u32 }
    } else {
        argument(&mut cursor.restarted(), ty)
    }
}

fn argument(cursor: &mut Cursor, ty: Type) -> Placement {
    if ty.is_float() {
        let lane = || cursor.vector(10, 8).unwrap_or_else(|| int(cursor, 8));
        Placement::split(ty.lanes(), lane)
    } else if ty.lanes() > 2 {
        Placement::Behind { pointer: int(cursor, 8), stride: 8 }
    } else if Target::Riscv64.bits(ty) == 128 {
        let mut aligns = [16, 8].into_iter();
        Placement::split(2, || int(cursor, aligns.next().unwrap_or(8)))
    } else {
        Placement::Whole(int(cursor, 8))
    }
}

fn int(cursor: &mut Cursor, stack_align: u32) -> Slot {
    cursor.int(&[10, 11, 12, 13, 14, 15, 16, 17]).unwrap_or_else(|| cursor.stack(8, stack_align))
}

const I_TYPE: &[(u32, u32, u32)] = &[(0, 20, 12)];
const S_TYPE: &[(u32, u32, u32)] = &[(0, 7, 5), (5, 25, 7)];
const B_TYPE: &[(u32, u32, u32)] = &[(11, 7, 1), (1, 8, 4), (5, 25, 6), (12, 31, 1)];
const J_TYPE: &[(u32, u32, u32)] = &[(12, 12, 8), (11, 20, 1), (1, 21, 10), (20, 31, 1)];
const CB_TYPE: &[(u32, u32, u32)] = &[(5, 2, 1), (1, 3, 2), (6, 5, 2), (3, 10, 2), (8, 12, 1)];
const CJ_TYPE: &[(u32, u32, u32)] =
    &[(5, 2, 1), (1, 3, 3), (7, 6, 1), (6, 7, 1), (10, 8, 1), (8, 9, 2), (4, 11, 1), (11, 12, 1)];

fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
    let (absolute, relative) = (fixup.absolute(), fixup.relative());
    match fixup.kind {
        // Code that is not relaxed is still right, and the padding for alignment is `nop`.
        R_RISCV_NONE | R_RISCV_RELAX | R_RISCV_ALIGN => Ok(()),
        R_RISCV_64 => fixup.write(8, absolute),
        R_RISCV_32 => fixup.write_checked(4, Either, absolute),
        R_RISCV_32_PCREL | R_RISCV_PLT32 => fixup.write_checked(4, Signed, relative),
        R_RISCV_GOT32_PCREL => {
            let distance = fixup.got_entry().wrapping_sub(fixup.place);
            fixup.write_checked(4, Signed, distance)
        }
        R_RISCV_BRANCH => fixup.scatter(4, fitted(relative, 13)?, B_TYPE),
        R_RISCV_JAL => fixup.scatter(4, fitted(relative, 21)?, J_TYPE),
        R_RISCV_RVC_BRANCH => fixup.scatter(2, fitted(relative, 9)?, CB_TYPE),
        R_RISCV_RVC_JUMP => fixup.scatter(2, fitted(relative, 12)?, CJ_TYPE),
        R_RISCV_HI20 => upper(fixup, absolute),
        R_RISCV_LO12_I => fixup.scatter(4, absolute, I_TYPE),
        R_RISCV_LO12_S => fixup.scatter(4, absolute, S_TYPE),
        R_RISCV_CALL | R_RISCV_CALL_PLT => {
            upper(fixup, relative)?;
            fixup.offset += 4;
            fixup.scatter(4, relative, I_TYPE)
        }
        R_RISCV_PCREL_HI20 => auipc(fixup, relative),
        R_RISCV_GOT_HI20 => {
            let distance = fixup.got_entry().wrapping_sub(fixup.place);
            auipc(fixup, distance)
        }
        R_RISCV_PCREL_LO12_I => after_auipc(fixup, I_TYPE),
        R_RISCV_PCREL_LO12_S => after_auipc(fixup, S_TYPE),
        R_RISCV_ADD8 => add(fixup, 1, absolute),
        R_RISCV_ADD16 => add(fixup, 2, absolute),
        R_RISCV_ADD32 => add(fixup, 4, absolute),
        R_RISCV_ADD64 => add(fixup, 8, absolute),
        R_RISCV_SUB8 => add(fixup, 1, absolute.wrapping_neg()),
        R_RISCV_SUB16 => add(fixup, 2, absolute.wrapping_neg()),
        R_RISCV_SUB32 => add(fixup, 4, absolute.wrapping_neg()),
        R_RISCV_SUB64 => add(fixup, 8, absolute.wrapping_neg()),
        _ => Err(FixupError::UnknownType),
    }
}

/// The upper 20 bits, rounded because the lower 12 are added as a signed number.
fn upper(fixup: &mut Fixup, value: i64) -> Result<(), FixupError> {
    fixup.scatter(4, fitted(value.wrapping_add(0x800), 32)?, &[(12, 12, 20)])
}

fn auipc(fixup: &mut Fixup, distance: i64) -> Result<(), FixupError> {
    fixup.tables.upper_parts.insert(fixup.place, distance);
    upper(fixup, distance)
}

/// The relocation names the `auipc`, not the address wanted.
fn after_auipc(fixup: &mut Fixup, format: &[(u32, u32, u32)]) -> Result<(), FixupError> {
    let distance = fixup.tables.upper_parts.get(&fixup.absolute()).ok_or(FixupError::Unpaired)?;
    fixup.scatter(4, *distance, format)
}

fn add(fixup: &mut Fixup, size: usize, value: i64) -> Result<(), FixupError> {
    fixup.write(size, fixup.read(size)?.wrapping_add(value))
}
