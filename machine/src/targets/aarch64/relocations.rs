//! The static relocations of "ELF for the Arm 64-bit Architecture".
//!
//! The tiny code model expects a whole program within 1 MiB, but phidiff keeps the globals and the
//! exits further from the text. An `adr` or a literal load that cannot reach one of those becomes a
//! branch to a veneer, which does the same at any distance and branches back.

use object::elf::*;

use crate::address_space::CODE;
use crate::targets::fixup::FieldRange::{Either, Signed, Unsigned};
use crate::targets::fixup::fitted;
use crate::targets::{Fixup, FixupError};

pub fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
    let (absolute, relative) = (fixup.absolute(), fixup.relative());
    let is_kept_away = fitted(relative, 21).is_err() && fixup.symbol < CODE.start as i64;
    match fixup.kind {
        R_AARCH64_NONE => Ok(()),
        R_AARCH64_ABS64 => fixup.write(8, absolute),
        R_AARCH64_ABS32 => fixup.write_checked(4, Either, absolute),
        R_AARCH64_PREL64 => fixup.write(8, relative),
        R_AARCH64_PREL32 | R_AARCH64_PLT32 => fixup.write_checked(4, Signed, relative),
        R_AARCH64_PREL16 => fixup.write_checked(2, Signed, relative),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => word_offset(fixup, relative, 0, 26),
        R_AARCH64_LD_PREL_LO19 if is_kept_away => far_load(fixup),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => word_offset(fixup, relative, 5, 19),
        R_AARCH64_TSTBR14 => word_offset(fixup, relative, 5, 14),
        R_AARCH64_ADR_PREL_LO21 if is_kept_away => far_address(fixup),
        R_AARCH64_ADR_PREL_LO21 => adr(fixup, relative),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC => adrp(fixup, absolute),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => page_offset(fixup, absolute, 0),
        R_AARCH64_LDST16_ABS_LO12_NC => page_offset(fixup, absolute, 1),
        R_AARCH64_LDST32_ABS_LO12_NC => page_offset(fixup, absolute, 2),
        R_AARCH64_LDST64_ABS_LO12_NC => page_offset(fixup, absolute, 3),
        R_AARCH64_LDST128_ABS_LO12_NC => page_offset(fixup, absolute, 4),
        R_AARCH64_MOVW_UABS_G0 => move_wide(fixup, Unsigned.check(absolute, 16)?, 0),
        R_AARCH64_MOVW_UABS_G1 => move_wide(fixup, Unsigned.check(absolute, 32)?, 16),
        R_AARCH64_MOVW_UABS_G2 => move_wide(fixup, Unsigned.check(absolute, 48)?, 32),
        R_AARCH64_MOVW_UABS_G0_NC => move_wide(fixup, absolute, 0),
        R_AARCH64_MOVW_UABS_G1_NC => move_wide(fixup, absolute, 16),
        R_AARCH64_MOVW_UABS_G2_NC => move_wide(fixup, absolute, 32),
        R_AARCH64_MOVW_UABS_G3 => move_wide(fixup, absolute, 48),
        // In these the addend is part of the entry's contents.
        R_AARCH64_ADR_GOT_PAGE => {
            let entry = fixup.got_entry_for(absolute);
            adrp(fixup, entry)
        }
        R_AARCH64_LD64_GOT_LO12_NC => {
            let entry = fixup.got_entry_for(absolute);
            page_offset(fixup, entry, 3)
        }
        R_AARCH64_GOT_LD_PREL19 => {
            let distance = fixup.got_entry_for(absolute) - fixup.place;
            word_offset(fixup, distance, 5, 19)
        }
        R_AARCH64_LD64_GOTPAGE_LO15 => {
            let offset = fixup.got_entry_for(absolute) - (fixup.tables.got & !0xfff);
            fixup.scatter(4, Unsigned.check(offset, 15)?, &[(3, 10, 12)])
        }
        R_AARCH64_GOTPCREL32 => {
            let distance = fixup.got_entry().wrapping_sub(fixup.place);
            fixup.write_checked(4, Signed, distance)
        }
        _ => Err(FixupError::UnknownType),
    }
}

/// A distance in instructions, in a field of `width` bits from bit `start`.
fn word_offset(fixup: &mut Fixup, bytes: i64, start: u32, width: u32) -> Result<(), FixupError> {
    fixup.scatter(4, fitted(aligned(bytes, 2)?, width + 2)?, &[(2, start, width)])
}

fn adr(fixup: &mut Fixup, distance: i64) -> Result<(), FixupError> {
    fixup.scatter(4, fitted(distance, 21)?, &[(0, 29, 2), (2, 5, 19)])
}

fn adrp(fixup: &mut Fixup, address: i64) -> Result<(), FixupError> {
    adr(fixup, (address >> 12) - (fixup.place >> 12))
}

/// The low 12 bits of an address, in units of the access's size.
fn page_offset(fixup: &mut Fixup, address: i64, scale: u32) -> Result<(), FixupError> {
    fixup.scatter(4, aligned(address, scale)? & 0xfff, &[(scale, 10, 12)])
}

/// `value`, if a field that omits its low `bits` bits can hold it.
fn aligned(value: i64, bits: u32) -> Result<i64, FixupError> {
    if value.trailing_zeros() >= bits { Ok(value) } else { Err(FixupError::Misaligned) }
}

fn move_wide(fixup: &mut Fixup, value: i64, from: u32) -> Result<(), FixupError> {
    fixup.scatter(4, value, &[(from, 5, 16)])
}

fn far_address(fixup: &mut Fixup) -> Result<(), FixupError> {
    let register = fixup.read_instruction(4)? & 31;
    let address = set_register(register, fixup.absolute())?;
    branch_to_veneer(fixup, &address)
}

/// Borrows a register for the address, and keeps its value on the stack meanwhile.
fn far_load(fixup: &mut Fixup) -> Result<(), FixupError> {
    const PUSH: i64 = 0xf81f_0fe0;
    const POP: i64 = 0xf841_07e0;
    /// By the literal load's `V` and `opc` fields, the same load from a base register: `ldr` of
    /// `w` and `x`, `ldrsw`, `prfm`, then `ldr` of `s`, `d` and `q`.
    const LOADS: [i64; 7] =
        [0xb940_0000, 0xf940_0000, 0xb980_0000, 0xf980_0000, 0xbd40_0000, 0xfd40_0000, 0x3dc0_0000];
    let instruction = fixup.read_instruction(4)?;
    let load = LOADS.get((instruction >> 24 & 4 | instruction >> 30) as usize);
    let (load, loaded) = (load.ok_or(FixupError::UnknownType)?, instruction & 31);
    let base = if loaded == 16 { 17 } else { 16 };
    let [low, high] = set_register(base, aligned(fixup.absolute(), 2)?)?;
    branch_to_veneer(fixup, &[PUSH | base, low, high, load | base << 5 | loaded, POP | base])
}

/// A `movz` and a `movk`.
fn set_register(register: i64, address: i64) -> Result<[i64; 2], FixupError> {
    let (low, high) = (Unsigned.check(address, 32)? & 0xffff, address >> 16);
    Ok([0xd280_0000 | low << 5 | register, 0xf2a0_0000 | high << 5 | register])
}

fn branch_to_veneer(fixup: &mut Fixup, instructions: &[i64]) -> Result<(), FixupError> {
    let branch = |from: i64, to: i64| 0x1400_0000 | (to - from) >> 2 & 0x3ff_ffff;
    let start = fixup.tables.veneers_start + fixup.tables.veneers.len() as i64;
    let back = branch(start + 4 * instructions.len() as i64, fixup.place + 4);
    let words = instructions.iter().chain([&back]);
    fixup.tables.veneers.extend(words.flat_map(|word| (*word as u32).to_le_bytes()));
    fixup.write_instruction(4, branch(fixup.place, start))
}
