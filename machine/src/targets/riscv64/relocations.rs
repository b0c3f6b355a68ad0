//! The static relocations of the RISC-V ELF psABI.

use object::elf::*;

use crate::targets::fixup::FieldRange::{Either, Signed};
use crate::targets::fixup::fitted;
use crate::targets::{Fixup, FixupError};

const I_TYPE: &[(u32, u32, u32)] = &[(0, 20, 12)];
const S_TYPE: &[(u32, u32, u32)] = &[(0, 7, 5), (5, 25, 7)];
const B_TYPE: &[(u32, u32, u32)] = &[(11, 7, 1), (1, 8, 4), (5, 25, 6), (12, 31, 1)];
const J_TYPE: &[(u32, u32, u32)] = &[(12, 12, 8), (11, 20, 1), (1, 21, 10), (20, 31, 1)];
const CB_TYPE: &[(u32, u32, u32)] = &[(5, 2, 1), (1, 3, 2), (6, 5, 2), (3, 10, 2), (8, 12, 1)];
const CJ_TYPE: &[(u32, u32, u32)] =
    &[(5, 2, 1), (1, 3, 3), (7, 6, 1), (6, 7, 1), (10, 8, 1), (8, 9, 2), (4, 11, 1), (11, 12, 1)];

pub fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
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
    let sum = fixup.read(size)?.wrapping_add(value);
    fixup.write(size, sum)
}
