//! aarch64: the standard procedure call convention, as on Linux.

mod extensions;
mod relocations;
mod stack_alignment;
mod unicorn;

use object::Architecture;
use phidiff_ir::{ByteOrder, Extension, Target, Type};

use self::relocations::relocate;
use super::{
    Cursor, ElfModel, ExtensionRules, InstructionSet, Isa, Modes, Placement, Slot, register_set,
};
use crate::exec::Cause;

pub const ISA: Isa = Isa {
    target: Target::Aarch64,
    int_names: &[
        "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13",
        "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
        "x27", "x28", "x29", "x30", "sp",
    ],
    vectors: (32, "d"),
    stack_pointer: 31,
    stack_align: 16,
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
    passes_vectors_as_c: true,
    boxes_floats: false,
    has_x87: false,
    needs_barriers: false,
    instruction_order: ByteOrder::Little,
    instructions: InstructionSet {
        is_trap,
        show: |code| code.show_word(),
        needs_alignment: |_| false,
        is_beyond_executor: |code, cause| {
            cause == Cause::Instruction && !code.matches(extensions::UNALLOCATED)
        },
        extension: |code| code.look_up(extensions::EXTENSIONS),
    },
    elf: ElfModel { architecture: Architecture::Aarch64, float_abi: None, relocate, bias: |_| 0 },
    unicorn: unicorn::MODEL,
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
