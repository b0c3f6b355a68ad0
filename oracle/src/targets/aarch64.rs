//! aarch64: the standard procedure call convention, as on Linux.

use object::elf::*;
use phidiff_ir::{Extension, Target, Type};
use unicorn_engine::{Arch, Arm64CpuModel, Mode, RegisterARM64};

use super::fixup::fitted;
use super::{
    Cursor, ExtensionRules, Fixup, FixupError, Isa, Modes, Placement, Slot, UnicornModel,
    register_set,
};

pub const ISA: Isa = Isa {
    target: Target::Aarch64,
    int_names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
        "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
        "x27", "x28", "x29", "x30", "sp",
    ],
    vectors: (32, "d"),
    stack_pointer: 31,
    red_zone: 0,
    return_address: Slot::Int(30),
    preserved_ints: register_set(&[(19, 29)]),
    preserved_vectors: register_set(&[(8, 15)]),
    condition_flags: 0xf000_0000,
    modes: Modes { name: "FPCR", default: 0 },
    result: |cursor, ty| argument(&mut cursor.restarted(), ty),
    argument,
    // A `bool` fills a byte, and a narrow argument on the stack is stored at its own width.
    extension: ExtensionRules {
        in_register: 32,
        on_stack: 8,
        of_result: 32,
        given_bool: 8,
        library: Extension::Zero,
    },
    is_trap,
    relocate,
    unicorn: UnicornModel {
        arch: Arch::ARM64,
        mode: Mode::LITTLE_ENDIAN,
        cpu: Some(Arm64CpuModel::MAX as i32),
        int_register: |index| match index {
            29 => RegisterARM64::X29 as i32,
            30 => RegisterARM64::X30 as i32,
            31 => RegisterARM64::SP as i32,
            _ => RegisterARM64::X0 as i32 + i32::from(index),
        },
        first_vector: RegisterARM64::Q0 as i32,
        flags: Some(RegisterARM64::NZCV as i32),
        modes: Some(RegisterARM64::FPCR as i32),
        program_counter: RegisterARM64::PC as i32,
        initial_state: &[(RegisterARM64::CPACR_EL1 as i32, 3 << 20)],
    },
};

fn argument(cursor: &mut Cursor, ty: Type) -> Placement {
    if ty == Type::I128 {
        cursor.ints = cursor.ints.next_multiple_of(2);
    }
    cursor.registers_then_stack(ty, &[0, 1, 2, 3, 4, 5, 6, 7])
}

/// `brk` or `udf`, with any immediate.
fn is_trap(bytes: &[u8]) -> bool {
    let word = bytes.first_chunk().map(|word| u32::from_le_bytes(*word));
    word.is_some_and(|word| word & 0xffe0_001f == 0xd420_0000 || word >> 16 == 0)
}

fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
    let (absolute, relative) = (fixup.absolute(), fixup.relative());
    match fixup.kind {
        R_AARCH64_NONE => Ok(()),
        R_AARCH64_ABS64 => fixup.write(8, absolute),
        R_AARCH64_ABS32 => fixup.write_signed32(absolute),
        R_AARCH64_PREL64 => fixup.write(8, relative),
        R_AARCH64_PREL32 | R_AARCH64_PLT32 => fixup.write_signed32(relative),
        R_AARCH64_CALL26 | R_AARCH64_JUMP26 => word_offset(fixup, relative, 0, 26),
        R_AARCH64_CONDBR19 | R_AARCH64_LD_PREL_LO19 => word_offset(fixup, relative, 5, 19),
        R_AARCH64_TSTBR14 => word_offset(fixup, relative, 5, 14),
        R_AARCH64_ADR_PREL_LO21 => adr(fixup, relative),
        R_AARCH64_ADR_PREL_PG_HI21 | R_AARCH64_ADR_PREL_PG_HI21_NC => adrp(fixup, absolute),
        R_AARCH64_ADD_ABS_LO12_NC | R_AARCH64_LDST8_ABS_LO12_NC => page_offset(fixup, absolute, 0),
        R_AARCH64_LDST16_ABS_LO12_NC => page_offset(fixup, absolute, 1),
        R_AARCH64_LDST32_ABS_LO12_NC => page_offset(fixup, absolute, 2),
        R_AARCH64_LDST64_ABS_LO12_NC => page_offset(fixup, absolute, 3),
        R_AARCH64_LDST128_ABS_LO12_NC => page_offset(fixup, absolute, 4),
        R_AARCH64_MOVW_UABS_G0 | R_AARCH64_MOVW_UABS_G0_NC => move_wide(fixup, 0),
        R_AARCH64_MOVW_UABS_G1 | R_AARCH64_MOVW_UABS_G1_NC => move_wide(fixup, 16),
        R_AARCH64_MOVW_UABS_G2 | R_AARCH64_MOVW_UABS_G2_NC => move_wide(fixup, 32),
        R_AARCH64_MOVW_UABS_G3 => move_wide(fixup, 48),
        R_AARCH64_ADR_GOT_PAGE => {
            let entry = fixup.got_entry();
            adrp(fixup, entry)
        }
        R_AARCH64_LD64_GOT_LO12_NC => {
            let entry = fixup.got_entry();
            page_offset(fixup, entry, 3)
        }
        _ => Err(FixupError::UnknownType),
    }
}

/// A distance in instructions, in a field of `width` bits from bit `start`.
fn word_offset(fixup: &mut Fixup, bytes: i64, start: u32, width: u32) -> Result<(), FixupError> {
    fixup.scatter(4, fitted(bytes, width + 2)?, &[(2, start, width)])
}

fn adr(fixup: &mut Fixup, distance: i64) -> Result<(), FixupError> {
    fixup.scatter(4, fitted(distance, 21)?, &[(0, 29, 2), (2, 5, 19)])
}

fn adrp(fixup: &mut Fixup, address: i64) -> Result<(), FixupError> {
    adr(fixup, (address >> 12) - (fixup.place >> 12))
}

/// The low 12 bits of an address, in units of the access's size.
fn page_offset(fixup: &mut Fixup, address: i64, scale: u32) -> Result<(), FixupError> {
    if address.trailing_zeros() < scale {
        return Err(FixupError::Overflow);
    }
    fixup.scatter(4, address & 0xfff, &[(scale, 10, 12)])
}

fn move_wide(fixup: &mut Fixup, from: u32) -> Result<(), FixupError> {
    fixup.scatter(4, fixup.absolute(), &[(from, 5, 16)])
}
