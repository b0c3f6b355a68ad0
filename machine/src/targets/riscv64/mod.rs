//! riscv64: the LP64D convention. Without the V extension, LLVM passes a vector as its lanes.

mod extensions;
mod nan_boxing;
mod relocations;
mod unicorn;

use object::{Architecture, elf};
use phidiff_ir::{ByteOrder, Extension, Target, Type};

use super::{
    Cursor, ElfModel, ExtensionRules, FloatAbi, InstructionSet, Isa, Modes, Placement, Slot,
    register_set,
};
use crate::exec::Cause;

pub const ISA: Isa = Isa {
    target: Target::Riscv64,
    int_names: &[
        "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4",
        "a5", "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4",
        "t5", "t6",
    ],
    vectors: (32, "f"),
    stack_pointer: 2,
    stack_align: 16,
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
    // C passes one in two registers, and LLVM IR passes each lane on its own.
    passes_vectors_as_c: false,
    boxes_floats: true,
    has_x87: false,
    needs_barriers: false,
    instruction_order: ByteOrder::Little,
    instructions: InstructionSet {
        is_trap: |bytes| TRAPS.iter().any(|trap| bytes.starts_with(trap)),
        show: |code| code.show_word(),
        needs_alignment: |_| false,
        is_beyond_executor: |code, cause| {
            cause == Cause::Instruction && !code.matches(extensions::UNALLOCATED)
        },
        extension: |code| code.look_up(extensions::EXTENSIONS),
    },
    elf: ElfModel {
        architecture: Architecture::Riscv64,
        float_abi: Some(FloatAbi {
            name: "lp64d",
            mask: elf::EF_RISCV_FLOAT_ABI,
            value: elf::EF_RISCV_FLOAT_ABI_DOUBLE.0,
        }),
        relocate: relocations::relocate,
        bias: |_| 0,
    },
    unicorn: unicorn::MODEL,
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
