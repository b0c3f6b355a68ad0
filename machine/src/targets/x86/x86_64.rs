//! x86-64: the System V convention.

use object::Architecture;
use object::elf::*;
use phidiff_ir::{ByteOrder, Extension, Target, Type};

use super::instructions::INSTRUCTION_SET;
use super::{DEFAULT_MXCSR, DEFAULT_X87_CONTROL, unicorn, x86_modes};
use crate::targets::fixup::FieldRange::{Signed, Unsigned};
use crate::targets::{
    Cursor, ElfModel, ExtensionRules, Fixup, FixupError, Isa, Modes, Placement, Slot, register_set,
};

pub const ISA: Isa = Isa {
    target: Target::X86_64,
    int_names: &[
        "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",
        "r13", "r14", "r15",
    ],
    vectors: (16, "xmm"),
    stack_pointer: 4,
    stack_align: 16,
    red_zone: 128,
    return_address: Slot::Stack(0),
    preserved_ints: register_set(&[(3, 3), (5, 5), (12, 15)]),
    preserved_vectors: 0,
    condition_flags: 0x8d5,
    modes: Modes {
        name: "the direction flag, MXCSR and x87 control word",
        default: x86_modes(DEFAULT_X87_CONTROL, DEFAULT_MXCSR, 0),
    },
    result,
    argument,
    // LLVM extends a result only from `i1` to a byte, whatever its attribute says.
    extension: ExtensionRules {
        in_register: 32,
        on_stack: 32,
        of_result: 8,
        given_bool: 1,
        library: Extension::Zero,
    },
    passes_vectors_as_c: true,
    boxes_floats: false,
    has_x87: true,
    needs_barriers: true,
    instruction_order: ByteOrder::Little,
    instructions: INSTRUCTION_SET,
    elf: ElfModel {
        architecture: Architecture::X86_64,
        float_abi: None,
        relocate,
        // An operand counts from the end of its instruction, at least 4 bytes on.
        bias: |kind| if kind == R_X86_64_PC32 { 4 } else { 0 },
    },
    unicorn: unicorn::MODEL_64,
};

fn result(cursor: &mut Cursor, ty: Type) -> Placement {
    cursor.restarted().registers_then_stack(ty, &[0, 2])
}

fn argument(cursor: &mut Cursor, ty: Type) -> Placement {
    cursor.registers_then_stack(ty, &[7, 6, 2, 1, 8, 9])
}

fn relocate(fixup: &mut Fixup) -> Result<(), FixupError> {
    let got = fixup.tables.got;
    let to_got = fixup.addend.wrapping_add(got - fixup.place);
    let (size, value) = match fixup.kind {
        R_X86_64_NONE => return Ok(()),
        R_X86_64_32 => return fixup.write_checked(4, Unsigned, fixup.absolute()),
        R_X86_64_32S => (4, fixup.absolute()),
        R_X86_64_PC8 => (1, fixup.relative()),
        R_X86_64_PC16 => (2, fixup.relative()),
        R_X86_64_PC32 | R_X86_64_PLT32 => (4, fixup.relative()),
        R_X86_64_GOTPC32 => (4, to_got),
        R_X86_64_GOT32 => (4, fixup.got_entry().wrapping_sub(got)),
        R_X86_64_GOTPCREL
        | R_X86_64_GOTPCRELX
        | R_X86_64_REX_GOTPCRELX
        | R_X86_64_CODE_4_GOTPCRELX
        | R_X86_64_CODE_5_GOTPCRELX
        | R_X86_64_CODE_6_GOTPCRELX => (4, fixup.got_entry().wrapping_sub(fixup.place)),
        R_X86_64_64 => (8, fixup.absolute()),
        R_X86_64_PC64 => (8, fixup.relative()),
        R_X86_64_GOTPC64 => (8, to_got),
        R_X86_64_GOTOFF64 | R_X86_64_PLTOFF64 => (8, fixup.absolute().wrapping_sub(got)),
        R_X86_64_GOT64 | R_X86_64_GOTPLT64 => (8, fixup.got_entry().wrapping_sub(got)),
        R_X86_64_GOTPCREL64 => (8, fixup.got_entry().wrapping_sub(fixup.place)),
        _ => return Err(FixupError::UnknownType),
    };
    fixup.write_checked(size, Signed, value)
}
